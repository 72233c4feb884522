"""Stores as released versions wrote them: for each format, a data directory and a table export."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.aws import Moto, arn, client
from support.backups import record_ids
from support.client import Client
from support.common import ROOT, Json
from support.hosts import Host, Local, Settings, Stack

FOLDER = ROOT / "tests/e2e/formats"
BUCKET, QUEUE = "shop-uploads", "shop-orders"
ENGINE = ROOT / "shared/engine/src"
FORMAT = re.search(r"FORMAT: u32 = (\d+)", (ENGINE / "storage/records.rs").read_text())[1]
# `step` only names a part of a run.
KINDS = set(re.findall(r'^ +\w+ = "(\w+)",$', (ENGINE / "id.rs").read_text(), re.MULTILINE)) - {"step"}
# A data directory's job is halfway through resuming these waits, so they never read the same twice.
CROWD, CROWD_SIZE = "crowd", 1000
# The pause after which a record that was set aside is sure to be tried again.
SLOWEST_RETRY_SECONDS = 900


@contextmanager
def shop(kind: str, directory: Path, settings: Settings) -> Iterator[tuple[Host, str]]:
    """A host and its AWS endpoint. `serve` is not yet started, and the stack's table is empty and unswept."""
    with ExitStack() as running:
        if kind == "local":
            (directory / "moto").mkdir()
            moto = Moto(directory / "moto")
            moto.start()
            running.callback(moto.stop)
            settings.env["AWS_ENDPOINT_URL"] = f"http://localhost:{moto.port}"
            host, endpoint = Local(directory, settings), moto.url
            running.callback(lambda: hasattr(host, "process") and host.close())
        else:
            settings.parameters |= {"ProbeBucketArns": f"arn:aws:s3:::{BUCKET}", "HandlerQueueArns": arn("sqs", QUEUE)}
            host = Stack(directory, settings)
            host.start()
            running.callback(host.close)
            host.control("schedules", {"paused": True})
            host.control("drain")
            endpoint = host.info()["awsEndpoint"]
        client("sqs", endpoint).create_queue(QueueName=QUEUE)
        client("s3", endpoint).create_bucket(Bucket=BUCKET)
        client("s3", endpoint).put_object(Bucket=BUCKET, Key="in/sales.csv", Body=b"1")
        yield host, endpoint


def answer(api: Client, path: str) -> Json:
    """A list is followed to its end, and given without the crowd."""
    first = api.get(path).expect(200)
    items, page = first.get("items") if isinstance(first, dict) else None, first
    while items is not None and page.get("nextCursor"):
        page = api.get(f"{path}{'&' if '?' in path else '?'}cursor={page['nextCursor']}").expect(200)
        items += page["items"]
    return first if items is None else [item for item in items if item.get("eventCode") != CROWD]


def within(recorded: Json, current: Json) -> Json:
    """`current` without the fields that have been added since `recorded`."""
    if isinstance(recorded, dict) and isinstance(current, dict):
        return {name: within(recorded[name], value) for name, value in current.items() if name in recorded}
    if isinstance(recorded, list) and isinstance(current, list) and len(recorded) == len(current):
        return [within(*pair) for pair in zip(recorded, current, strict=True)]
    return current


def read_export(path: Path) -> list[Json]:
    """DynamoDB's export to S3 has one `{"Item": …}` on each line."""
    return [json.loads(line)["Item"] for line in path.read_text().splitlines()]


def kinds_in(kind: str, directory: Path) -> set[str]:
    """The kinds of record in a sample. It opens a data directory, and so may change it."""
    if kind == "local":
        found = record_ids(directory / "waitpoint")
    else:
        found = [item["pk"]["S"] for item in read_export(directory / "table.json") if item["sk"]["S"] == "#"]
    return {record_id.partition("_")[0] for record_id in found}
