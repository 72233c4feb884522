"""Which event a wait takes, and how it is read and cancelled."""

from datetime import timedelta

import pytest

from support.client import path_of
from support.clock import stamp
from support.common import at_once, has, in_parallel, unique

MATCH = {"businessKey": "b", "correlationKey": "c", "sourceType": "t", "sourceName": "n"}


def test_a_wait_resumes_with_the_event(api, code):
    wait = api.wait(code, businessKey="order-001", timeoutSeconds=3000)
    has(wait, eventCode=code, businessKey="order-001", timeoutSeconds=3000, lookbackSeconds=0)
    assert (wait["status"], wait["event"], wait["resolvedAt"]) == ("WAITING", None, None)
    assert stamp(wait["deadline"]) - stamp(wait["createdAt"]) == timedelta(seconds=3000)
    assert "correlationKey" not in wait
    assert api.read(wait) == wait

    event = api.publish(code, businessKey="order-001", payload={"rows": 3})
    closed = api.closed(wait)
    has(closed, status="RESUMED", event=event, createdAt=wait["createdAt"])
    assert stamp(closed["resolvedAt"]) >= stamp(event["receivedAt"])


@pytest.mark.parametrize("field", MATCH)
@pytest.mark.parametrize("alone", [True, False])
def test_a_field_that_is_there_must_equal_the_events(api, code, field, alone):
    wait = api.wait(code, **({field: MATCH[field]} if alone else MATCH))
    api.publish(unique("other"), **MATCH)
    api.publish(code, **MATCH | {field: "other"})
    api.publish(code, **MATCH | {field: None})
    event = api.publish(code, **MATCH)
    assert api.closed(wait)["event"] == event


@pytest.mark.parametrize(
    ("wanted", "similar"),
    [
        ("order", "Order"),
        ("order", "order "),
        ("7", "007"),
        ("\u00e9", "e\u0301"),
        ("a", "a#b"),
        ("a\x00b", "a\x00c"),
        ("😀" * 256, "😀" * 255 + "😁"),
    ],
    ids=["case", "space", "zeros", "accent", "separator", "null", "longest"],
)
def test_keys_are_compared_exactly(api, code, wanted, similar):
    wait = api.wait(code, businessKey=wanted)
    api.publish(code, businessKey=similar)
    api.publish(code, correlationKey=wanted)
    api.publish(f"{code}.more", businessKey=wanted)
    event = api.publish(code, businessKey=wanted)
    assert api.closed(wait)["event"] == event


def test_an_event_resumes_every_wait_that_it_matches(api, code):
    matches = [{}, MATCH, MATCH, *({field: value} for field, value in MATCH.items())]
    waits = [api.wait(code, **match) for match in matches]
    event = api.publish(code, **MATCH)
    assert [api.closed(wait)["event"] for wait in waits] == [event] * len(waits)


@pytest.mark.parametrize("match", [{}, {"businessKey": "b"}], ids=["unkeyed", "keyed"])
def test_an_event_resumes_more_than_a_page_of_waits(api, code, match):
    in_parallel(lambda _: api.wait(code, **match), range(130))
    event = api.publish(code, businessKey="b")
    resumed = api.listed("/v1/waits", 130, eventCode=code, status="RESUMED", limit=200)
    assert all(wait["event"] == event for wait in resumed)


def test_the_first_event_wins_whenever_it_occurred(api, code):
    wait = api.wait(code)
    first = api.publish(code, occurredAt="2099-01-01T00:00")
    api.publish(code, occurredAt="1999-01-01T00:00")
    closed = api.closed(wait)
    assert closed["event"] == first
    api.publish(code)
    assert api.read(wait) == closed


@pytest.mark.parametrize("match", [{}, {"businessKey": "b"}, {"correlationKey": "c"}])
def test_lookback_takes_the_earliest_event_in_the_create_call(api, code, match):
    first, *_ = [api.publish(code, **MATCH, occurredAt="1999-01-01T00:00") for _ in range(3)]
    has(api.wait(code, lookbackSeconds=3000, **match), status="RESUMED", event=first)


def test_without_lookback_an_earlier_event_does_not_count(api, code):
    api.publish(code, businessKey="b")
    wait = api.wait(code, businessKey="b", lookbackSeconds=0)
    has(wait, status="WAITING")
    later = api.publish(code, businessKey="b")
    assert api.closed(wait)["event"] == later


def test_a_long_poll_answers_with_the_closed_wait(api, code):
    wait = api.wait(code)
    polled, event = at_once(lambda: api.get(path_of(wait), waitSeconds=25).expect(200), lambda: api.publish(code))
    has(polled, status="RESUMED", event=event)


def test_a_long_poll_answers_with_the_open_wait_when_its_time_is_up(host, api, code):
    wait = api.wait(code)
    not_before = host.clock.now(plus=1)
    assert api.get(path_of(wait), waitSeconds=1).expect(200) == wait
    assert host.clock.now() >= not_before


def test_cancelling_closes_a_wait_for_good(api, code):
    wait, witness = api.wait(code), api.wait(code)
    cancelled = api.cancel(wait).expect(200)
    has(cancelled, status="CANCELLED", event=None)
    assert stamp(cancelled["resolvedAt"]) >= stamp(wait["createdAt"])
    api.publish(code)
    api.closed(witness)
    assert api.cancel(wait).expect(200) == api.read(wait) == cancelled


def test_a_wait_that_an_event_has_won_cannot_be_cancelled(api, code):
    wait = api.wait(code)
    event = api.publish(code)
    api.cancel(wait).expect(409)
    has(api.read(wait), status="RESUMED", event=event)
    api.cancel(wait).expect(409)
