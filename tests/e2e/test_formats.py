"""A store that any released version wrote opens whole, and the work in it goes on."""

import json
import tarfile

import pytest

from support import flows
from support.aws import client
from support.client import Client
from support.common import eventually, has
from support.conductor import Conductor
from support.formats import (
    CROWD,
    CROWD_SIZE,
    FOLDER,
    FORMAT,
    KINDS,
    SLOWEST_RETRY_SECONDS,
    answer,
    kinds_in,
    read_export,
    shop,
    within,
)
from support.hosts import Settings

FORMATS = sorted({archive.name.split("-")[0] for archive in FOLDER.iterdir()})


def unpack(version, kind, directory):
    with tarfile.open(FOLDER / f"{version}-{kind}.tar.xz") as archive:
        archive.extractall(directory, filter="tar")


@pytest.mark.hosts("local", "stack")
def test_this_formats_sample_holds_every_kind_of_record_that_the_source_names(kind, tmp_path):
    unpack(FORMAT, kind, tmp_path)
    assert kinds_in(kind, tmp_path) == KINDS


@pytest.fixture(params=FORMATS)
def opened(request, kind, tmp_path):
    """Loopback is not allowed, so the webhooks in the store reach nobody."""
    unpack(request.param, kind, tmp_path)
    notes = json.loads((tmp_path / "notes.json").read_text())
    with shop(kind, tmp_path, Settings()) as (host, endpoint):
        host.clock.advance_to(notes["time"], 1)
        if kind == "local":
            host.start()
        else:
            # A restored table's stream is empty.
            host.control("stream", {"mode": "drop"})
            for item in read_export(tmp_path / "table.json"):
                client("dynamodb", endpoint).put_item(TableName=host.info()["table"], Item=item)
            host.control("drain")
            host.control("stream", {"mode": "run"})
        yield host, notes


@pytest.mark.hosts("local", "stack")
def test_a_released_store_reads_as_it_did_and_its_work_goes_on(opened, kind):
    host, notes = opened
    api, conductor = host.api, Conductor(host.api)
    for path, recorded in notes["answers"].items():
        assert recorded and within(recorded, answer(api, path)) == recorded, path

    assert api.get("/v1/status").expect(200)["setAsideRecords"] == 1
    host.clock.advance(SLOWEST_RETRY_SECONDS)
    if kind == "stack":
        host.control("schedules", {})
        has(flows.ended(api, notes["scan"]), status="SUCCEEDED")
    else:
        # A list settles no wait, so these are the work of the job and of the note that set a wait aside.
        api.listed("/v1/waits", CROWD_SIZE, eventCode=CROWD, status="RESUMED", limit=200)
        has(api.listed("/v1/waits", 1, eventCode="missed", status="RESUMED")[0], id=notes["aside"]["id"])

    operator, both = Client(host.url, notes["operator"]), api.wait("both")
    operator.publish("right")
    assert [event["eventCode"] for event in api.closed(notes["half"])["events"]] == ["left", "right"]
    has(api.closed(both), status="RESUMED")
    operator.publish("order.shipped", businessKey="order-812")
    has(flows.ended(api, flows.runs(api, "fulfilment", 1)[0]), status="SUCCEEDED")
    [approval] = api.items("/v1/approvals", status="WAITING")
    has(Client(host.url, notes["approver"]).decide(approval, "APPROVE").expect(200), status="APPROVED")
    has(operator.post("/v1/waits", {"eventSource": "returns"}).expect(201)["event"], eventCode="parcel.returned")
    api.post("/v1/events", {"eventCode": "invoice.sent", "idempotencyKey": "1"}).expect(409)
    conductor.update(notes["workflow"], "review")
    has(conductor.ended(notes["workflow"]), status="COMPLETED")
    has(flows.run_task(api, notes["probe"]), status="SUCCEEDED")

    eventually(lambda: api.get("/v1/status").expect(200)["setAsideRecords"] == 0, "nothing to be set aside")
    assert '"ERROR"' not in host.log.read_text()


@pytest.mark.hosts("stack")
def test_a_row_from_a_newer_version_is_refused_untouched(launch, code):
    host = launch()
    wait, info = host.api.wait(code), host.info()
    dynamodb, key = client("dynamodb", info["awsEndpoint"]), {"pk": {"S": wait["id"]}, "sk": {"S": "#"}}
    host.control("drain")
    newer = dynamodb.get_item(TableName=info["table"], Key=key)["Item"] | {"f": {"N": "99"}}
    dynamodb.put_item(TableName=info["table"], Item=newer)
    host.api.publish(code)
    host.api.cancel(wait).expect(500)
    host.control("drain")
    [aside] = host.api.get("/v1/status").expect(200)["setAside"]
    assert "format 99; upgrade" in aside["error"]
    assert dynamodb.get_item(TableName=info["table"], Key=key)["Item"] == newer
