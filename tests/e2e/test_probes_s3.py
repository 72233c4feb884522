"""Probes of an S3 that is played by the test, for what no emulator does."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from support.common import has
from support.flows import run_task, save_probe
from support.gauges import memory_megabytes
from support.hosts import Settings
from support.receiver import Answer, Receiver

pytestmark = pytest.mark.hosts("local")

OBJECT = "<Contents><Key>{}</Key><LastModified>2020-01-02T09:30:00Z</LastModified><Size>1</Size></Contents>"


@pytest.fixture
def s3():
    with Receiver(root="") as s3:
        yield s3


@pytest.fixture
def host(launch, s3):
    host = launch(Settings(env={"AWS_ENDPOINT_URL_S3": s3.url}))
    host.api.put("/v1/file-resources/inbox", {"kind": "S3", "bucket": "uploads"}).expect(201)
    return host


def probe(host, **config):
    return run_task(host.api, save_probe(host.api, fileResourceId="inbox", eventCode="landed", **config))


def page(keys, token=None):
    more = f"<NextContinuationToken>{token}</NextContinuationToken>" if token else ""
    objects = "".join(map(OBJECT.format, keys))
    return Answer(body=f"<ListBucketResult>{more}{objects}</ListBucketResult>".encode())


def token_of(request):
    return int(dict(parse_qsl(urlsplit(request.path).query)).get("continuation-token", 0))


def test_a_listing_of_a_million_keys_stops_at_the_limit_in_flat_memory(host, s3):
    def thousand(request):
        first = token_of(request)
        return page((f"{number:0200}" for number in range(first, first + 1000)), (first + 1000) % 1_000_000)

    s3.answer = thousand
    peaks = []
    for limit in (10_000, 100_000):
        output = probe(host, filePattern="*.csv", maxScannedEntries=limit, scanTimeoutSeconds=600)["output"]
        has(output, scannedEntries=limit, stoppedBy="maxScannedEntries")
        peaks.append(memory_megabytes(host, "VmHWM"))
    assert len(s3.requests) < 120
    # The keys alone are 18 MB more.
    assert peaks[1] - peaks[0] < 10 and peaks[1] < 128, peaks


def test_an_empty_page_does_not_end_a_listing(host, s3):
    s3.answer = lambda request: [page(["a%20b"], 1), page([], 2), page(["c+d"])][token_of(request)]
    has(probe(host)["output"], createdEvents=2, stoppedBy=None)
    # This store did not say that it encodes its keys.
    assert {event["payload"]["name"] for event in host.api.items("/v1/events")} == {"a%20b", "c+d"}


def test_a_bucket_in_another_region_is_found(host, s3):
    moved = Answer(301, b"<Error><Code>PermanentRedirect</Code></Error>", {"x-amz-bucket-region": "eu-west-1"})
    s3.answer = lambda request: page(["a"]) if "/eu-west-1/" in request.headers["authorization"] else moved
    has(probe(host)["output"], createdEvents=1)


def test_a_listing_that_cannot_be_trusted_fails_the_run(host, s3):
    for answer, complaint in [
        (lambda request: [page(["b"], 1), page(["a"])][token_of(request)], "out of order"),
        (lambda _: Answer(403, b"<Error><Code>AccessDenied</Code></Error>"), "s3:ListBucket"),
        (lambda _: Answer(body=b"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"), "more keys"),
    ]:
        s3.answer = answer
        run = probe(host)
        assert run["status"] == "FAILED" and complaint in str(run["error"]), run
