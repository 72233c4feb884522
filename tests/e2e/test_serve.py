"""The life of `waitpoint serve`: its key, its directory, and how it ends."""

import json
import signal
import socket
import stat

import pytest

from support.cli import finish
from support.client import Client
from support.common import DAY, PATIENCE_SECONDS, eventually, free_port, has
from support.hosts import Local, Settings
from support.pests import long_poll
from support.profiles import loopback_allowed
from support.traffic import ROUND, Traffic

pytestmark = pytest.mark.hosts("local")


@pytest.fixture
def keyless(tmp_path):
    """A server that was given no key, in the default directory under XDG_DATA_HOME."""
    server = Local(tmp_path, Settings(env={"XDG_DATA_HOME": str(tmp_path)}))
    del server.env["WAITPOINT_ADMIN_KEY"]
    server.command = server.command[: server.command.index("--data-dir")]
    server.start()
    yield server
    server.close()


def test_with_no_key_it_makes_one_and_keeps_it(keyless, code):
    file = keyless.data / "admin.key"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    key = file.read_text().strip()
    assert len(key) >= 32
    keyless.anonymous.get("/v1/events").expect(401)
    keyless.stop()
    keyless.start()
    has(Client(keyless.url, key).publish(code), publishedBy="admin")
    assert key not in keyless.log.read_text()


def test_the_cli_finds_the_default_server_with_no_variables(keyless, terminal, code):
    assert (keyless.data / "url").read_text().strip() == keyless.url
    env = {"XDG_DATA_HOME": str(keyless.directory)}
    finish(terminal.spawn(["waitpoint", "publish", code], env))
    out, _ = finish(terminal.spawn(["waitpoint", "wait", code, "--lookback", "1h"], env))
    has(json.loads(out), status="RESUMED")


def test_a_second_server_on_one_directory_is_refused(launch, terminal, code):
    first = launch()
    listen = f"127.0.0.1:{free_port()}"
    complaint = terminal.fails(first.api, "serve", "--data-dir", str(first.data), "--listen", listen)
    assert str(first.data) in complaint
    assert (first.data / "url").read_text().strip() == first.url
    first.api.publish(code)


def test_sigterm_answers_an_open_long_poll_and_exits_cleanly(launch, code):
    host = launch()
    wait = host.api.wait(code)
    with socket.create_connection(("127.0.0.1", host.port), PATIENCE_SECONDS) as poll:
        poll.sendall(long_poll(wait))
        # These round trips give the server time to take up the poll, which was sent first.
        for _ in range(20):
            host.api.publish("unrelated")
        assert host.stop() == 0
        answer = poll.makefile().read()
    assert answer.startswith("HTTP/1.1 200")
    assert '"WAITING"' in answer


def test_timers_and_subscriptions_outlive_a_restart(launch, code):
    host = launch()
    host.api.wait(code, businessKey="late", timeoutSeconds=600)
    patient = host.api.wait(code, businessKey="patient")
    host.stop(signal.SIGKILL)
    host.clock.advance(601)
    host.start()
    host.api.listed("/v1/waits", 1, status="TIMED_OUT", businessKey="late")
    event = host.api.publish(code, businessKey="patient")
    assert host.api.closed(patient)["event"] == event


def test_data_is_removed_after_the_retention_that_is_set(launch, code):
    host = launch(Settings(env={"WAITPOINT_RETENTION": "2d"}))
    event = host.api.publish(code)
    too_far = {"eventCode": code, "lookbackSeconds": 2 * DAY + 1}
    host.api.post("/v1/waits", too_far).refuses("lookbackSeconds")
    host.clock.advance(2 * DAY + 60)
    host.api.get(f"/v1/events/{event['id']}").expect(404)
    eventually(lambda: "removed expired data" in host.log.read_text(), "the removal")


def test_traffic_leaves_nothing_behind_once_it_has_expired(launch, receiver, terminal, tmp_path):
    host = launch(loopback_allowed())
    traffic = Traffic(host.api, receiver)

    def entries():
        host.clock.advance(4 * DAY)
        _, said = finish(terminal.spawn(["waitpoint", "backup", "--data-dir", str(host.data), str(tmp_path / "b")], {}))
        return int(said.split()[1])

    definitions = entries()
    for number in range(10 * ROUND):
        for path, body in traffic.requests(number):
            host.api.post(path, body).expect(201)
    # Each sort of cycle has run ten times, so whatever one of them leaks is more than this.
    eventually(lambda: entries() < definitions + 10, "the store to shrink to its definitions")
