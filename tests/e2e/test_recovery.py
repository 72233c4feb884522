"""The AWS deployment when a function dies, the stream fails or an index lags."""

import pytest

from support.common import HOUR, at_once, eventually, has

pytestmark = [pytest.mark.hosts("stack", "stream"), pytest.mark.profile("clock"), pytest.mark.usefixtures("mended")]


def resumed(api, key):
    [wait] = api.listed("/v1/waits", 1, status="RESUMED", businessKey=key)
    return wait


def publish_and_die(host, code):
    host.control("faults", {"killAfterPut": {"function": "publish", "pkPrefix": "evt_"}})
    request = {"eventCode": code, "businessKey": code, "idempotencyKey": "k"}
    assert host.api.post("/v1/events", request).status >= 500
    host.control("faults", {})
    return request


def test_a_wait_resumes_when_publish_dies_after_its_write(host, api, code):
    api.wait(code, businessKey=code)
    host.control("drain")
    request = publish_and_die(host, code)
    event = resumed(api, code)["event"]
    has(api.post("/v1/events", request).expect(200), id=event["id"], duplicate=True)


def test_a_wait_resumes_when_its_wake_up_is_lost(host, api, code):
    api.wait(code, businessKey=code)
    host.control("drain")
    host.control("stream", {"mode": "drop"})
    host.control("schedules")
    publish_and_die(host, code)
    host.control("drain")
    assert api.items("/v1/waits", status="RESUMED", businessKey=code) == []

    host.clock.advance(25 * HOUR)
    host.control("stream", {"mode": "run"})
    host.control("schedules")
    has(resumed(api, code)["event"], businessKey=code)


def test_an_event_in_time_wins_however_late_the_stream_runs(host, api, code):
    api.wait(code, businessKey=code, timeoutSeconds=1000)
    host.control("drain")
    host.control("stream", {"mode": "pause"})
    publish_and_die(host, code)
    host.clock.advance(1001)
    host.control("schedules")
    host.control("stream", {"mode": "run"})
    has(resumed(api, code)["event"], businessKey=code)


def test_a_wait_times_out_when_its_timer_was_never_set(host, api, code):
    host.control("stream", {"mode": "drop"})
    api.wait(code, businessKey=code, timeoutSeconds=30)
    host.control("drain")
    host.control("stream", {"mode": "run"})
    host.clock.advance(120)
    api.listed("/v1/waits", 1, status="TIMED_OUT", businessKey=code)


def test_resumed_is_never_seen_without_its_event_while_indexes_lag(host, api, code):
    host.control("faults", {"indexLagSeconds": 2})
    wait = api.wait(code, businessKey=code)
    seen = []

    def poll():
        while not seen or seen[-1]["status"] == "WAITING":
            assert len(seen) < 20_000, "the wait never closed"
            seen.append(api.read(wait))

    def publish():
        eventually(lambda: seen, "the first poll")
        return api.publish(code, businessKey=code, payload={"rows": 3})

    _, event = at_once(poll, publish)
    assert all(record == wait for record in seen[:-1])
    has(seen[-1], status="RESUMED", event=event)
    assert resumed(api, code) == seen[-1]
    has(api.wait(code, businessKey=code, lookbackSeconds=600), event=event)
