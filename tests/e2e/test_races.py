"""Requests that arrive at the same moment."""

import random
import time

import pytest

from support.clock import stamp
from support.common import at_once, has, in_parallel

pytestmark = pytest.mark.profile("load")


def test_a_wait_and_its_event_sent_together_always_meet(api, code):
    def race(key):
        wait, event = at_once(
            lambda: api.wait(code, businessKey=key, lookbackSeconds=600),
            lambda: api.publish(code, businessKey=key),
        )
        return wait["id"], event

    expected = dict(in_parallel(race, range(1000)))
    resumed = api.listed("/v1/waits", 1000, eventCode=code, status="RESUMED", limit=200)
    assert {wait["id"]: wait["event"] for wait in resumed} == expected


def test_a_publish_at_the_deadline_has_one_outcome(host, api, code):
    def sleep_until(deadline, plus):
        time.sleep(max((deadline - host.clock.now()).total_seconds() + plus, 0))

    def race(key):
        chance = random.Random(key)
        time.sleep(chance.uniform(0, 0.2))
        wait = api.wait(code, businessKey=key, timeoutSeconds=1)
        deadline = stamp(wait["deadline"])

        def publish():
            sleep_until(deadline, chance.uniform(-0.05, 0.05))
            return api.publish(code, businessKey=key), host.clock.now()

        def watch():
            sleep_until(deadline, 0)
            return api.closed(wait)

        (event, acknowledged), closed = at_once(publish, watch)
        if acknowledged < deadline:
            has(closed, status="RESUMED", event=event)
        if stamp(event["receivedAt"]) > deadline:
            has(closed, status="TIMED_OUT", event=None)
        return closed

    first_seen = {wait["id"]: wait for wait in in_parallel(race, range(200), workers=20)}
    at_the_end = api.listed("/v1/waits", 200, eventCode=code, limit=200)
    assert {wait["id"]: wait for wait in at_the_end} == first_seen


def test_a_cancel_and_an_event_have_one_outcome(api, code):
    def race(key):
        wait = api.wait(code, businessKey=key)
        reply, _ = at_once(lambda: api.cancel(wait), lambda: api.publish(code, businessKey=key))
        assert (reply.status, api.closed(wait)["status"]) in [(200, "CANCELLED"), (409, "RESUMED")]

    in_parallel(race, range(30))
