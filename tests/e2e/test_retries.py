"""Deliveries that fail: backing off, dying and being retried."""

import signal
import threading
from datetime import timedelta

import pytest

from support.clock import stamp
from support.common import DAY, HOUR, PATIENCE_SECONDS, eventually, has, ids
from support.profiles import loopback_allowed
from support.receiver import Answer

pytestmark = [pytest.mark.hosts("local", "stack"), pytest.mark.profile("clock")]


def attempt_after(api, wait, attempts):
    def look():
        found = api.read(wait).get("deliveries")
        return found and found[0]["attempts"] > attempts and found[0]

    return eventually(look, "the next attempt")


def dead(api, receiver):
    receiver.answer_with(410)
    wait = api.trigger(receiver.action())
    has(api.delivery(wait, "DEAD"), attempts=1, nextAttemptAt=None)
    return wait


def test_a_target_that_fails_twice_gets_the_third_attempt(api, receiver):
    receiver.answer = lambda _: Answer(503 if len(receiver.requests) <= 2 else 204)
    delivery = api.delivery(api.trigger(receiver.action()), "DELIVERED")
    has(delivery, attempts=3)
    assert [request.headers["webhook-id"] for request in receiver.requests] == [delivery["id"]] * 3
    assert len({request.body for request in receiver.requests}) == 1


def test_a_target_that_always_fails_is_dead_after_three_days(host, api, receiver):
    receiver.answer_with(500)
    wait = api.trigger(receiver.action())
    tried = attempt_after(api, wait, 0)
    assert stamp(tried["nextAttemptAt"]) - stamp(wait["createdAt"]) >= timedelta(seconds=1)
    while tried["attempts"] < 9:
        host.clock.advance_to(tried["nextAttemptAt"])
        tried = attempt_after(api, wait, tried["attempts"])
    assert stamp(tried["nextAttemptAt"]) - stamp(wait["createdAt"]) > timedelta(minutes=5)

    host.clock.advance_to(wait["createdAt"], plus=3 * DAY - 2 * HOUR)
    tried = attempt_after(api, wait, tried["attempts"])
    has(tried, status="PENDING")
    host.clock.advance(4 * HOUR)
    last = api.delivery(wait, "DEAD")
    assert "500" in last["lastError"] and last["nextAttemptAt"] is None
    eventually(lambda: last["id"] in ids(api.items("/v1/deliveries", status="DEAD")), "its listing")

    receiver.answer_with(200)
    api.post(f"/v1/deliveries/{last['id']}/retry").expect(200)
    api.delivery(wait, "DELIVERED")
    assert {request.headers["webhook-id"] for request in receiver.requests} == {last["id"]}
    assert last["id"] not in ids(api.items("/v1/deliveries", status="DEAD"))


def test_dead_deliveries_of_a_period_are_retried_at_once(host, api, receiver):
    before = dead(api, receiver)
    since = host.clock.now().isoformat()
    during = [dead(api, receiver) for _ in range(3)]
    until = host.clock.now().isoformat()
    after = dead(api, receiver)
    last = api.delivery(after, "DEAD")["id"]
    eventually(lambda: last in ids(api.items("/v1/deliveries", status="DEAD")), "the listing")

    receiver.answer_with(200)
    period = {"status": "DEAD", "since": since, "until": until}
    api.post("/v1/deliveries/retry", period).expect(200, 202)
    for wait in during:
        eventually(lambda w=wait: api.read(w)["deliveries"][0]["status"] == "DELIVERED", "a retry")
    for wait in (before, after):
        has(api.delivery(wait, "DEAD"), attempts=1)


def test_a_bad_retry_is_refused(api):
    api.post("/v1/deliveries/unknown/retry").expect(404)
    api.post("/v1/deliveries/retry", {}).refuses("status")
    api.post("/v1/deliveries/retry", {"status": "DEAD", "since": "then"}).refuses("since")
    api.get("/v1/deliveries", status="LOST").refuses("status")


@pytest.mark.hosts("local")
def test_a_delivery_that_was_in_flight_at_kill_9_is_sent_again(launch, receiver):
    host = launch(loopback_allowed())
    killed = threading.Event()
    receiver.answer = lambda _: Answer(200 if killed.wait(PATIENCE_SECONDS) else 500)
    wait = host.api.trigger(receiver.action())
    receiver.received()
    host.stop(signal.SIGKILL)
    killed.set()
    host.start()
    host.clock.advance(600)
    delivery = host.api.delivery(wait, "DELIVERED")
    assert [request.headers["webhook-id"] for request in receiver.requests] == [delivery["id"]] * 2


@pytest.mark.hosts("stack")
def test_a_delivery_whose_wake_up_is_lost_is_still_made(host, api, receiver, code):
    wait = api.wait(code, notify=[receiver.action()])
    host.control("drain")
    host.control("stream", {"mode": "drop"})
    try:
        host.control("schedules")
        api.cancel(wait).expect(200)
        host.control("drain")
        host.clock.advance(25 * HOUR)
    finally:
        host.control("stream", {"mode": "run"})
    host.control("schedules")
    has(receiver.received()[0].json, type="wait.cancelled")
