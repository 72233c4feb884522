"""Backup and restore of one server, and what follows a restore on AWS."""

import shutil
import threading

import pytest

from support.aws import arn, client
from support.cli import finish
from support.client import Client
from support.common import HOUR, eventually, has, ids
from support.hosts import Local, Settings
from support.pages import blocks
from support.profiles import loopback_allowed

local = pytest.mark.hosts("local")


@pytest.fixture
def waitpoint(terminal, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and returns what it said on standard error."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, code=0: finish(terminal.spawn(["waitpoint", *map(str, arguments)], {}), code)[1]


@pytest.fixture
def serve_restored(request, tmp_path):
    def serve(seconds_later=0):
        host = Local(tmp_path, loopback_allowed())
        (tmp_path / "restored").rename(host.data)
        host.clock.advance(seconds_later)
        host.start()
        request.addfinalizer(host.close)
        return host

    return serve


@local
def test_a_running_server_comes_back_as_it_was(launch, terminal, waitpoint, serve_restored, tmp_path, receiver, code):
    host = launch(loopback_allowed())
    operator = host.api.account("OPERATOR")
    event, wait = operator.publish(code, payload={"n": 12345678901234567890}), operator.wait(f"{code}.next")
    receiver.answer_with(503)
    pending = host.api.delivery(owing := host.api.trigger(receiver.action()), "PENDING")

    script = blocks("backup.md", "sh")[0]
    finish(terminal.spawn(["sh", "-euc", script], {"WAITPOINT_DATA_DIR": str(host.data)}))
    assert (tmp_path / "waitpoint.backup").stat().st_mode & 0o777 == 0o600
    late = host.api.publish(code)
    host.stop()

    receiver.answer_with(200)
    restored = serve_restored(seconds_later=HOUR)
    operator = Client(restored.url, operator.key)
    assert operator.items("/v1/events", eventCode=code) == [event]
    operator.get(f"/v1/events/{late['id']}").expect(404)
    operator.publish(f"{code}.next")
    has(operator.closed(wait), status="RESUMED")
    restored.api.delivery(owing, "DELIVERED")
    assert {request.headers["webhook-id"] for request in receiver.requests} == {pending["id"]}


@local
def test_a_backup_among_writes_is_one_moment(launch, waitpoint, serve_restored, code):
    host, published, done = launch(), [], threading.Event()

    def publish():
        while not done.is_set():
            published.append(host.api.publish(code))

    writer = threading.Thread(target=publish)
    writer.start()
    try:
        before = eventually(lambda: len(published) >= 50 and len(published), "some events")
        waitpoint("backup", "file", "--data-dir", host.data)
    finally:
        done.set()
        writer.join()
    waitpoint("restore", "file", "--data-dir", "restored")
    kept = ids(serve_restored().api.items("/v1/events", eventCode=code))[::-1]
    assert len(kept) >= before
    assert kept == ids(published)[: len(kept)]


@local
def test_a_stopped_server_is_saved_without_its_admin_key(launch, waitpoint, serve_restored, tmp_path, code):
    host = launch()
    event = host.api.publish(code)
    host.stop()
    (host.data / "admin.key").write_text("the-key-that-the-server-made")
    waitpoint("backup", "file", "--data-dir", host.data)
    shutil.rmtree(host.data)
    waitpoint("restore", "file", "--data-dir", "restored")
    assert b"the-key-that-the-server-made" not in (tmp_path / "file").read_bytes()
    assert not (tmp_path / "restored/admin.key").exists()
    assert serve_restored().api.items("/v1/events") == [event]


@local
def test_nothing_is_restored_from_a_bad_file_or_over_data(host, api, waitpoint, tmp_path, code):
    event = api.publish(code)
    waitpoint("backup", "file", "--data-dir", host.data)
    whole = (tmp_path / "file").read_bytes()
    for content, complaint in [
        (whole[:-1], "cut short"),
        (whole[: len(whole) // 2], "cut short"),
        (whole.replace(code.encode(), code.upper().encode()), "damaged"),
        (b"", "not a Waitpoint backup"),
    ]:
        (tmp_path / "bad").write_bytes(content)
        assert complaint in waitpoint("restore", "bad", "--data-dir", "restored", code=1)
        assert not (tmp_path / "restored").exists()

    assert "already holds data" in waitpoint("restore", "file", "--data-dir", host.data, code=1)
    assert api.items("/v1/events", eventCode=code) == [event]
    assert "holds no data" in waitpoint("backup", "file", "--data-dir", "misspelt", code=1)
    assert (tmp_path / "file").read_bytes() == whole


@pytest.mark.hosts("stream")
def test_a_replay_resumes_a_wait_whose_wake_up_a_restored_table_lacks(launch, code):
    old = launch()
    wait = old.api.wait(code)
    old.control("drain")
    old.control("stream", {"mode": "pause"})
    event = old.api.publish(code)

    stream = arn("dynamodb", "table/restored-table/stream/2027-01-02T09:30:00.000")
    new = launch(Settings(parameters={"ExistingTableName": "restored-table", "ExistingStreamArn": stream}))
    new.control("schedules", {"paused": True})
    new.control("stream", {"mode": "drop"})
    source, target = (client("dynamodb", host.info()["awsEndpoint"]) for host in (old, new))
    for item in source.scan(TableName=old.info()["table"])["Items"]:
        target.put_item(TableName="restored-table", Item=item)
    new.control("drain")
    new.control("stream", {"mode": "run"})
    new.control("drain")
    has(new.api.read(wait), status="WAITING")

    new.invoke("wait-resume", {"replay": f"{new.clock.now(plus=-12 * HOUR):%Y-%m-%dT%H:%M:%SZ}"}).expect(200)
    # Reading a wait with a long poll could settle it, so only the list is watched.
    [resumed] = new.api.listed("/v1/waits", 1, status="RESUMED")
    assert (resumed["id"], resumed["event"]["id"]) == (wait["id"], event["id"])
