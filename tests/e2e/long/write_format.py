"""Writes this version's stores into tests/e2e/formats. Run it once for a new format, and never for a released one."""

import json
import shutil
import tarfile

import pytest

from support import backups, flows
from support.aws import client
from support.common import eventually, in_parallel
from support.conductor import Conductor, action, started_by, task
from support.formats import CROWD, CROWD_SIZE, FOLDER, FORMAT, KINDS, QUEUE, answer, kinds_in, shop
from support.hosts import Local
from support.profiles import loopback_allowed
from support.story import DEFINITIONS, tell

# The test clock cannot go back, so the stores are written in the future, and nothing in them has expired.
WRITTEN_AT = "2090-01-01T00:00:00.000000Z"
LISTS = [*DEFINITIONS, "events", "waits", "approvals", "runs", "deliveries", "audit", "event-sources/returns/events"]


def set_a_wait_aside(host):
    """`serve` sets aside only what it fails on, so a wait is damaged for as long as it takes to miss its event.

    Once it is mended, nothing but the note that it was set aside will resume it.
    """
    whole, damaged = b'"to be damaged"', b'"to be damaged?'

    def restart_with(old, new):
        host.stop()
        backups.overwrite(host.data, old, new)
        host.start()

    def is_at_its_slowest():
        host.clock.advance(60)
        return host.api.get("/v1/status").expect(200)["setAside"][0]["attempts"] >= 10

    wait = host.api.wait("missed", idempotencyKey=json.loads(whole))
    restart_with(whole, damaged)
    host.api.publish("missed")
    eventually(is_at_its_slowest, "the retries to slow down")
    restart_with(damaged, whole)
    return wait


def fill(host, endpoint, receiver):
    """Gives what the test needs to carry on where this stops."""
    api, conductor = host.api, Conductor(host.api)
    story = tell(host, receiver)
    aside = set_a_wait_aside(host) if isinstance(host, Local) else None
    # Enough for the embedded store to write a table file, beside its journal.
    for _ in range(3 if isinstance(host, Local) else 0):
        api.post("/v1/events/batch", {"events": [{"eventCode": "filler", "payload": "x" * 16_000}] * 100}).expect(200)
    api.wait("invoice.sent", businessKey="invoice-1", timeoutSeconds=600)
    sent = api.publish("invoice.sent", businessKey="invoice-1", idempotencyKey="1", payload={"lines": "y" * 2000})
    api.publish("invoice.filed", inboundEventId=sent["id"])
    api.cancel(api.wait("invoice.sent", businessKey="invoice-1", timeoutSeconds=600)).expect(200)
    sources = [{"eventCode": "left", "filter": {"parameter": "$.ok", "value": True}}, {"eventCode": "right"}]
    notify = [{"type": "publish", "eventCode": "both"}]
    half = api.post("/v1/waits", {"sources": sources, "combine": "ALL", "notify": notify}).expect(201)
    api.publish("left", payload={"ok": True})

    large = flows.task(api, "PUBLISH", {"eventCode": "large.output", "payload": ["z" * 3000]})
    flows.run_task(api, large)
    probe = flows.save_probe(api, fileResourceId="uploads", eventCode="file.landed")
    assert flows.run_task(api, probe)["output"]["createdEvents"] == 1

    flow = conductor.register(task("review", "HUMAN"))
    handler = conductor.handler(f"sqs:{QUEUE}", action("start_workflow", name=flow))
    sqs = client("sqs", endpoint)
    sqs.send_message(QueueUrl=sqs.get_queue_url(QueueName=QUEUE)["QueueUrl"], MessageBody="{}")
    workflow = started_by(conductor.executions(handler)[0])

    paths = [f"/v1/{name}" for name in LISTS] + ["/v1/timeline?key=order-812", "/v1/waits?businessKey=invoice-1"]
    paths += [f"/v1/runs/{run['id']}" for run in api.items("/v1/runs")]
    paths += [f"/api/workflow/{workflow}", "/api/event", "/api/metadata/workflow"]
    clerk = api.account("OPERATOR", "clerk")
    return {
        "approver": story.user.key,
        "operator": clerk.key,
        "aside": aside,
        "half": half,
        "probe": probe,
        "workflow": workflow,
    }, paths


def strand_work(host, endpoint, notes):
    """Leaves the table with the records that live only while work is under way."""
    dynamodb, table = client("dynamodb", endpoint), host.info()["table"]
    key = {"pk": {"S": "evt_damaged"}, "sk": {"S": "#"}}
    rest = {"b": {"S": "{"}, "t": {"S": "1"}, "w": {"S": "1"}, "f": {"N": FORMAT}}
    dynamodb.put_item(TableName=table, Item=key | rest)
    host.invoke("wait-resume", {"replay": WRITTEN_AT}).expect(200)
    host.control("schedules", {})
    host.control("drain")
    host.control("stream", {"mode": "drop"})
    notes["scan"] = flows.start(host.api, notes["probe"])


def export(host, endpoint, file):
    pages = client("dynamodb", endpoint).get_paginator("scan").paginate(TableName=host.info()["table"])
    items = [item for page in pages for item in page["Items"] if item["pk"]["S"] != "evt_damaged"]
    file.write_text("".join(json.dumps({"Item": item}) + "\n" for item in items))


def stop_during_a_job(host):
    """A job takes an event to its waits a hundred at a time, and the server stops between two such slices."""
    in_parallel(lambda _: host.api.wait(CROWD), range(CROWD_SIZE))
    host.api.publish(CROWD)
    host.stop()


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


@pytest.mark.hosts("local", "stack")
def test_write_format(kind, tmp_path, receiver):
    with shop(kind, tmp_path, loopback_allowed()) as (host, endpoint):
        host.clock.advance_to(WRITTEN_AT)
        if kind == "local":
            host.start()
        notes, paths = fill(host, endpoint, receiver)
        if kind == "stack":
            strand_work(host, endpoint, notes)
        eventually(lambda: not host.api.items("/v1/deliveries", status="PENDING"), "the deliveries")
        notes["answers"] = {path: answer(host.api, path) for path in paths}
        if kind == "local":
            stop_during_a_job(host)
        else:
            export(host, endpoint, tmp_path / "table.json")
        notes["time"] = host.clock.now().strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    (tmp_path / "notes.json").write_text(json.dumps(notes))
    sample = tmp_path / f"{FORMAT}-{kind}.tar.xz"
    with tarfile.open(sample, "w:xz") as archive:
        for name in ("notes.json", "waitpoint" if kind == "local" else "table.json"):
            archive.add(tmp_path / name, name, filter=anonymous)
    assert kinds_in(kind, tmp_path) == KINDS
    shutil.copy(sample, FOLDER)
