"""Held events, and the waits that claim them."""

import pytest

from support.common import at_once, eventually, has, ids, in_parallel
from support.sources import Source


def test_each_wait_claims_the_oldest_held_event(api):
    source = Source(api)
    events = [source.send() for _ in range(3)]
    assert source.events("HELD", 3) == events
    claims = [source.claim() for _ in range(2)]
    assert [(wait["status"], wait["event"]) for wait in claims] == [("RESUMED", event) for event in events[:2]]
    assert [hold["waitId"] for hold in source.holds("CLAIMED", 2)] == ids(claims)
    assert source.events("HELD", 1) == events[2:]


def test_the_oldest_open_wait_is_served_first(api):
    source = Source(api)
    cancelled, keyed, first, second, third = (source.claim(**key) for key in ({}, {"businessKey": "b"}, {}, {}, {}))
    api.cancel(cancelled).expect(200)
    events = [source.send(), source.send(businessKey="b"), source.send(businessKey="b")]
    assert [api.closed(wait)["event"] for wait in (first, keyed, second)] == events
    has(api.cancel(third).expect(200), event=None)


def test_a_wait_claims_only_an_event_with_its_keys(api):
    source = Source(api)
    events = [source.send(businessKey=business, correlationKey=other) for business, other in ("ax", "bx", "ay", "by")]
    assert source.claim(businessKey="b", correlationKey="y")["event"] == events[3]
    assert source.claim(correlationKey="y")["event"] == events[2]
    assert source.claim(businessKey="b")["event"] == events[1]
    has(source.claim(businessKey="b"), status="WAITING")
    assert source.claim()["event"] == events[0]


def test_claims_at_the_same_moment_take_each_event_once_and_the_oldest_first(api):
    source = Source(api)
    events = [source.send() for _ in range(16)]
    waits = in_parallel(lambda _: api.closed(source.claim()), range(12), workers=6)
    assert sorted(ids(wait["event"] for wait in waits)) == sorted(ids(events[:12]))
    assert source.events("HELD", 4) == events[12:]


def test_waits_and_events_that_race_pair_off_exactly(api):
    source = Source(api)
    waits, events = at_once(
        lambda: in_parallel(lambda _: source.claim(), range(12), workers=3),
        lambda: in_parallel(lambda _: source.send(), range(12), workers=3),
    )
    pairs = {wait["id"]: api.closed(wait)["event"]["id"] for wait in waits}
    assert sorted(pairs.values()) == sorted(ids(events))
    assert {hold["waitId"]: hold["eventId"] for hold in source.holds("CLAIMED", 12)} == pairs


def test_ordinary_waits_and_other_sources_still_get_a_claimed_event(api):
    source = Source(api)
    twin = Source(api, eventCode=source.code)
    waits = [source.claim(), api.wait(source.code), twin.claim()]
    event = source.send()
    waits.append(api.wait(source.code, lookbackSeconds=3000))
    assert [api.closed(wait)["event"] for wait in waits] == [event] * 4


def test_a_source_holds_only_new_events_that_pass_its_filter(api, code):
    api.publish(code, payload=9)
    source = Source(api, eventCode=code, filter={"parameter": "$", "operator": "gt", "value": 5})
    api.publish(code, payload=1)
    event = api.publish(code, payload=7, idempotencyKey="k")
    api.post("/v1/events", {"eventCode": code, "payload": 7, "idempotencyKey": "k"}).expect(200)
    assert [source.claim()["event"] for _ in range(2)] == [event, None]


def test_with_a_timeout_of_0_only_a_wait_that_is_there_gets_the_event(api):
    source = Source(api, eventTimeoutSeconds=0)
    early = source.claim()
    taken, unwanted = source.send(), source.send()
    late = source.claim()
    assert api.closed(early)["event"] == taken
    assert source.events("DISCARDED", 1) == [unwanted]
    has(api.read(late), status="WAITING")


@pytest.mark.hosts("local", "stack")
def test_a_source_is_saved_with_its_defaults_and_may_be_changed_or_deleted(api):
    source = Source(api)
    has(api.get(source.path).expect(200), process=source.name, activity=source.name, eventTimeoutSeconds=None)
    old = source.send()
    api.put(source.path, {"eventCode": f"{source.code}.new"}).expect(200)
    source.send()
    new = api.publish(f"{source.code}.new")
    assert [source.claim()["event"] for _ in range(3)] == [old, new, None]
    api.delete(source.path).expect(204)
    api.get(f"{source.path}/events").expect(404)
    api.post("/v1/waits", {"eventSource": source.name}).refuses("eventSource")


@pytest.mark.hosts("local", "stack")
def test_a_claim_takes_no_fields_of_a_match_but_its_keys(api):
    source = Source(api)
    for field, value in (("eventCode", "a"), ("lookbackSeconds", 5), ("businessKey", ""), ("filter", [])):
        api.post("/v1/waits", {"eventSource": source.name, field: value}).refuses(field)


@pytest.mark.hosts("local", "stack")
def test_an_operator_needs_the_sources_code(api):
    source = Source(api)
    event = source.send()
    outsider, insider = (api.account("OPERATOR", allow={"eventCodes": [code]}) for code in ("other", source.code))
    outsider.post("/v1/waits", {"eventSource": source.name}).expect(403)
    outsider.get(f"{source.path}/events").expect(403)
    eventually(lambda: insider.items(f"{source.path}/events"), "the held event")
    has(insider.post("/v1/waits", {"eventSource": source.name}).expect(201), event=event)
