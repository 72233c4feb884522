"""Waits on several sources, and skip events."""

import pytest

from support.common import HOUR, at_once, has
from support.flows import matches


def wait(api, code, sources, skip="", **fields):
    request = {"sources": matches(code, sources), "skipOn": matches(code, skip), **fields}
    return api.post("/v1/waits", request).expect(201)


@pytest.mark.profile("clock")
def test_any_closes_on_the_first_and_leaves_nothing_behind(host, api, code, receiver):
    either = wait(api, code, "done failed", timeoutSeconds=HOUR, notify=[receiver.action()])
    witness = api.wait(f"{code}.never", timeoutSeconds=HOUR)
    has(either, combine="ANY")
    first = api.publish(f"{code}.failed")
    api.publish(f"{code}.done")
    api.delivery(either, "DELIVERED")
    closed = api.read(either)
    has(closed, status="RESUMED", event=first)
    host.clock.advance(HOUR + 1)
    api.listed("/v1/waits", 1, eventCode=witness["eventCode"], status="TIMED_OUT")
    assert api.read(either) == closed
    assert api.items("/v1/waits", eventCode=f"{code}.done", status="WAITING") == []
    assert [request.json["type"] for request in receiver.received()] == ["wait.resumed"]


def test_all_keeps_the_earliest_event_of_each_source_in_order(api, code):
    c = api.publish(f"{code}.c")
    every = wait(api, code, "a b c", combine="ALL", lookbackSeconds=3000)
    has(every, status="WAITING", event=None, events=[None, None, c])
    b, _, a = (api.publish(f"{code}.{name}") for name in "bba")
    has(api.closed(every), status="RESUMED", event=a, events=[a, b, c])


def test_all_of_ten_sources_that_come_at_once(api, code):
    names = "0123456789"
    every = wait(api, code, " ".join(names), combine="ALL")
    events = at_once(*(lambda name=name: api.publish(f"{code}.{name}", payload="x" * 16382) for name in names))
    assert api.closed(every)["events"] == events


def test_one_event_counts_for_every_source_that_it_matches(api, code):
    wanted = [{"businessKey": "b"}, {"sourceType": "Partition", "sourceName": "eu"}, {"sourceName": "us"}]
    request = {"sources": [{"eventCode": code, **match} for match in wanted], "combine": "ALL"}
    every = api.post("/v1/waits", request).expect(201)
    api.publish(code, sourceType="Integration", sourceName="eu")
    both = api.publish(code, businessKey="b", sourceType="Partition", sourceName="eu")
    last = api.publish(code, sourceName="us")
    assert api.closed(every)["events"] == [both, both, last]


def test_a_skip_event_closes_the_wait_and_is_told_as_such(api, code, receiver):
    skip = {"eventCode": f"{code}.off", "sourceName": "eu", "filter": {"parameter": "$.final", "value": True}}
    notify = [receiver.action(on=["RESUMED"]), receiver.action()]
    every = wait(api, code, "a b", combine="ALL", skipOn=[skip], notify=notify)
    api.publish(f"{code}.off", sourceName="us", payload={"final": True})
    api.publish(f"{code}.off", sourceName="eu", payload={"final": False})
    a = api.publish(f"{code}.a")
    off = api.publish(f"{code}.off", sourceName="eu", payload={"final": True})
    api.publish(f"{code}.b")
    has(api.closed(every), status="SKIPPED", event=off, events=[a, None])
    has(receiver.received()[0].json, type="wait.skipped")
    assert len(api.read(every)["deliveries"]) == 1


@pytest.mark.parametrize(
    ("before", "after", "status", "closing"),
    [
        ("", "off a", "SKIPPED", "off"),
        ("", "a off", "RESUMED", "a"),
        ("a", "off", "RESUMED", "a"),
        ("off", "a", "SKIPPED", "off"),
        ("a off", "", "SKIPPED", "off"),
        ("off a", "", "SKIPPED", "off"),
    ],
)
def test_a_skip_wins_unless_it_is_later_than_both_the_sources_and_the_wait(api, code, before, after, status, closing):
    events = {name: api.publish(f"{code}.{name}") for name in before.split()}
    made = wait(api, code, "a", "off", lookbackSeconds=3000)
    assert made["status"] == (status if before else "WAITING")
    events |= {name: api.publish(f"{code}.{name}") for name in after.split()}
    has(api.closed(made), status=status, event=events[closing])


def test_an_event_that_matches_both_skips_and_one_before_the_window_does_not(api, code):
    api.publish(f"{code}.off")
    both, plain = wait(api, code, "a", "a"), wait(api, code, "a", "off")
    api.publish(f"{code}.a")
    assert [api.closed(made)["status"] for made in (both, plain)] == ["SKIPPED", "RESUMED"]


@pytest.mark.hosts("local", "stack")
def test_bad_sources_are_refused(api, code):
    one = {"eventCode": code}
    api.post("/v1/waits", {"sources": [one] * 10, "skipOn": [one] * 10}).expect(201)
    for request, field in (
        ({"sources": [one] * 11}, "sources"),
        ({"sources": []}, "sources"),
        ({"sources": [one], "businessKey": "b"}, "businessKey"),
        ({"sources": [one, one | {"businessKey": ""}]}, "sources[1].businessKey"),
        ({"sources": [one], "combine": "BOTH"}, "combine"),
        (one | {"skipOn": [one] * 11}, "skipOn"),
        (one | {"skipOn": [one | {"correlationKey": None}]}, "skipOn[0].correlationKey"),
    ):
        api.post("/v1/waits", request).refuses(field)


@pytest.mark.hosts("local", "stack")
def test_an_operator_needs_every_code_of_a_wait(api, code):
    operator = api.account("OPERATOR", allow={"eventCodes": [f"{code}.a"]})
    operator.post("/v1/waits", {"sources": matches(code, "a b")}).expect(403)
    operator.post("/v1/waits", {"eventCode": f"{code}.a", "skipOn": matches(code, "b")}).expect(403)
    operator.get(f"/v1/waits/{wait(api, code, 'a', 'b')['id']}").expect(403)
