"""Deadlines and windows, by the test clock."""

from datetime import timedelta

import pytest

from support.clock import stamp
from support.common import DAY, HOUR, has

pytestmark = pytest.mark.profile("clock")


def timed_out(api, key):
    """Reading an overdue wait settles it, so only a list shows that its timer fired."""
    [wait] = api.listed("/v1/waits", 1, status="TIMED_OUT", businessKey=key)
    assert wait["event"] is None
    assert stamp(wait["resolvedAt"]) >= stamp(wait["deadline"])
    return wait


def test_a_near_deadline_fires_by_itself(api, code):
    wait = api.wait(code, businessKey=code, timeoutSeconds=1)
    closed = timed_out(api, code)
    api.publish(code, businessKey=code)
    api.cancel(wait).expect(409)
    assert api.read(wait) == closed


def test_a_long_poll_answers_with_the_timeout(api, code):
    has(api.closed(api.wait(code, timeoutSeconds=1)), status="TIMED_OUT")


@pytest.mark.parametrize("seconds", [901, 25 * DAY, 364 * DAY])
def test_a_far_deadline_is_neither_early_nor_forgotten(host, api, code, seconds):
    wait = api.wait(code, businessKey=code, timeoutSeconds=seconds)
    host.clock.advance_to(wait["deadline"], plus=-60)
    has(api.read(wait), status="WAITING")
    host.clock.advance_to(wait["deadline"], plus=-2)
    # The clock keeps running, so a slow machine may pass the deadline before this is answered.
    status = api.read(wait)["status"]
    assert status == "WAITING" or host.clock.now() >= stamp(wait["deadline"])
    host.clock.advance(3)
    timed_out(api, code)


def test_a_deadline_given_as_a_time_fires(host, api, code):
    api.wait(code, businessKey=code, deadlineAt=host.clock.now(plus=HOUR).isoformat())
    host.clock.advance(HOUR + 1)
    timed_out(api, code)


def test_an_event_in_time_beats_the_timeout(host, api, code):
    wait = api.wait(code, timeoutSeconds=600)
    event = api.publish(code)
    host.clock.advance(601)
    has(api.closed(wait), status="RESUMED", event=event)


def test_an_event_after_the_deadline_is_too_late(host, api, code):
    wait = api.wait(code, timeoutSeconds=600)
    host.clock.advance(601)
    api.publish(code, occurredAt=wait["createdAt"])
    has(api.closed(wait), status="TIMED_OUT", event=None)


def test_lookback_reaches_exactly_as_far_as_it_says(host, api, code):
    old = api.publish(code)
    host.clock.advance(HOUR)
    recent = api.publish(code)
    host.clock.advance(1)
    for seconds in (0, 60, HOUR, HOUR + 600):
        wait = api.wait(code, lookbackSeconds=seconds)
        opens = stamp(wait["createdAt"]) - timedelta(seconds=seconds)
        inside = [event for event in (old, recent) if stamp(event["receivedAt"]) >= opens]
        assert wait["event"] == next(iter(inside), None)
    assert wait["event"] == old


def test_a_create_can_be_repeated_after_its_deadline(host, api, code):
    deadline = host.clock.now(plus=600).isoformat()
    request = {"eventCode": code, "idempotencyKey": code, "deadlineAt": deadline}
    wait = api.post("/v1/waits", request).expect(201)
    host.clock.advance(601)
    has(api.post("/v1/waits", request).expect(200), id=wait["id"], duplicate=True)
