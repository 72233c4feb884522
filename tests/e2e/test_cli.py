"""`waitpoint publish`, `wait` and `demo`."""

import json
import signal

import pytest

from support.cli import finish
from support.client import Client
from support.common import has

pytestmark = pytest.mark.hosts("local")


@pytest.mark.hosts("local", "stack")
def test_wait_blocks_until_publish(api, terminal, code):
    waiting = terminal.start(api, "wait", code, "--business-key", "b", "--timeout", "10m")
    has(api.listed("/v1/waits", 1, eventCode=code)[0], timeoutSeconds=600, businessKey="b")
    out = terminal.run(api, "publish", code, "--business-key", "b", "--payload", '{"rows":3}')
    closed = json.loads(finish(waiting)[0])
    has(closed, status="RESUMED", event=json.loads(out))
    has(closed["event"], payload={"rows": 3})


def test_flags_fill_the_other_fields(api, terminal, code):
    match = ["--correlation-key", "c", "--source-type", "t", "--source-name", "n"]
    rest = ["--summary", "s", "--idempotency-key", "k", "--occurred-at", "2027-01-02 09:30"]
    first, again = [json.loads(terminal.run(api, "publish", code, *match, *rest)) for _ in range(2)]
    fields = {"correlationKey": "c", "sourceType": "t", "sourceName": "n"}
    has(first, summary="s", occurredAt="2027-01-02T09:30:00", **fields)
    has(again, id=first["id"], duplicate=True)
    closed = json.loads(terminal.run(api, "wait", code, "--lookback", "1h", *match))
    has(closed, lookbackSeconds=3600, event=first, **fields)


def test_a_payload_comes_from_a_file_or_standard_input_unaltered(api, terminal, code, tmp_path):
    payload = '{"z":1.10,"a":123456789012345678901234567890}'
    (tmp_path / "payload.json").write_text(payload + "\n")
    for source in (f"@{tmp_path}/payload.json", "-"):
        out = terminal.run(api, "publish", code, "--payload", source, stdin=payload)
        assert payload in "".join(out.split())
        assert payload in api.get(f"/v1/events/{json.loads(out)['id']}").text


def test_a_timeout_exits_124(api, terminal, code):
    out, _ = finish(terminal.start(api, "wait", code, "--timeout", "1s"), 124)
    has(json.loads(out), status="TIMED_OUT")


def test_a_cancelled_wait_is_neither_success_nor_timeout(api, terminal, code):
    waiting = terminal.start(api, "wait", code)
    api.cancel(api.listed("/v1/waits", 1, eventCode=code)[0]).expect(200)
    has(json.loads(finish(waiting, 5)[0]), status="CANCELLED")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_wait_blocks_through_a_restart(launch, terminal, code, how):
    host = launch()
    waiting = terminal.start(host.api, "wait", code)
    host.api.listed("/v1/waits", 1, eventCode=code)
    host.stop(how)
    host.start()
    event = host.api.publish(code)
    has(json.loads(finish(waiting)[0]), event=event)
    host.api.listed("/v1/waits", 1, eventCode=code)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["publish", "a b"], "eventCode"),
        (["publish", "a", "--payload", "{rows"], "payload"),
        (["publish", "a", "--payload", "@no-such-file.json"], "no-such-file.json"),
        (["wait", "a", "--timeout", "soon"], "timeout"),
        (["wait", "a", "--timeout", "10M"], "minutes or months"),
        (["deliveries", "retry", "--all", "--since", "10M"], "minutes or months"),
        (["wait", "a", "--business-key", ""], "business"),
        (["publish", "a", "--business-key", ""], "is a variable unset"),
        (["ask", "--approver", "a", "--correlation-key", ""], "is a variable unset"),
    ],
)
def test_bad_input_is_named(api, terminal, arguments, cause):
    assert cause in terminal.fails(api, *arguments)


@pytest.mark.parametrize("command", ["publish", "wait"])
def test_a_wrong_key_fails_instead_of_blocking(api, terminal, code, command):
    assert "key" in terminal.fails(Client(api.url, "wrong"), command, code).lower()


def test_demo_runs_the_example_and_leaves_nothing_behind(terminal, tmp_path):
    env = {"XDG_DATA_HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    out, _ = finish(terminal.spawn(["waitpoint", "demo"], env))
    for expected in ("docs.order.ready", "order-001", "RESUMED", '"rows":3'):
        assert expected in "".join(out.split())
    assert list(tmp_path.iterdir()) == []
