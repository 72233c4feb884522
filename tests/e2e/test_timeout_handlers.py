"""What becomes of an event that nobody claims."""

import pytest

from support.common import DAY, HOUR, at_once, has, ids, in_parallel, unique
from support.sources import Source

pytestmark = [pytest.mark.hosts("local", "stack"), pytest.mark.profile("clock")]

ANY = {"anyEventSource": True}


@pytest.fixture
def handle(api, receiver):
    """Saves handlers, and deletes them afterwards: there is room for only one that takes any source."""
    names = set()

    def save(scope, name=None, **action):
        names.add(name := name or unique("handler"))
        return api.put(f"/v1/timeout-handlers/{name}", {"actions": [receiver.action(**action)], **scope})

    yield save
    for name in names:
        api.delete(f"/v1/timeout-handlers/{name}").expect(204, 404)


def test_with_no_handler_the_event_is_visibly_discarded(host, api):
    source = Source(api, eventTimeoutSeconds=HOUR)
    old = source.send()
    host.clock.advance(HOUR // 2)
    new = source.send()
    assert source.events("HELD", 2) == [old, new]
    host.clock.advance_to(old["receivedAt"], plus=HOUR + 1)
    assert source.events("DISCARDED", 1) == [old]
    assert source.claim()["event"] == new
    assert api.get(f"/v1/events/{old['id']}").expect(200) == old


def test_with_no_timeout_an_event_is_held_past_the_retention(host, api):
    source = Source(api)
    event = source.send(payload={"rows": 3})
    source.holds("HELD", 1)
    host.clock.advance(400 * DAY)
    assert source.events("HELD", 1) == [event]
    assert source.claim()["event"] == event


def test_a_handler_is_told_the_process_the_activity_and_the_event(host, api, handle, receiver):
    source = Source(api, eventTimeoutSeconds=HOUR, process="Orders", activity="Wait for payment")
    handler = handle({"eventSource": source.name, "description": "Refunds"}).expect(201)
    has(handler, description="Refunds", anyEventSource=False)
    claimed, event = source.send(), source.send(payload={"sum": 42})
    assert source.claim()["event"] == claimed
    host.clock.advance(HOUR + 1)
    has(source.holds("HANDLED", 1)[0], event=event, handler=handler["name"])
    [message] = (request.json for request in receiver.received())
    data = {"originatingProcess": "Orders", "originatingActivity": "Wait for payment", "event": event}
    has(message, type="event.timed_out", data=data)
    has(source.claim(), status="WAITING")


def test_the_specific_handler_comes_first_then_the_one_for_any_source(api, handle, receiver):
    own, other = Source(api, eventTimeoutSeconds=0), Source(api, eventTimeoutSeconds=0)
    general = handle(ANY, body="any ${originatingProcess} ${event.payload}").expect(201)
    specific = handle({"eventSource": own.name}, body="own ${originatingActivity} ${event.payload}").expect(201)
    own.send(payload=1)
    other.send(payload=2)
    receiver.received(2)
    api.delete(f"/v1/timeout-handlers/{specific['name']}").expect(204)
    own.send(payload=3)
    receiver.received(3)
    api.delete(f"/v1/timeout-handlers/{general['name']}").expect(204)
    last = own.send(payload=4)
    assert own.events("DISCARDED", 1) == [last]
    bodies = sorted(request.json for request in receiver.received(3))
    assert bodies == sorted([f"own {own.name} 1", f"any {other.name} 2", f"any {own.name} 3"])


@pytest.mark.parametrize("general", [True, False], ids=["any", "specific"])
def test_a_source_has_one_handler(api, handle, general):
    scope = ANY if general else {"eventSource": Source(api).name}
    replies = at_once(*[lambda: handle(scope)] * 3)
    assert sorted(reply.status for reply in replies) == [201, 409, 409]
    [name] = (reply.json["name"] for reply in replies if reply.status == 201)
    assert name in handle(scope).expect(409)["detail"]
    handle(scope, name).expect(200)
    handle({"eventSource": Source(api).name}, name).expect(200)
    handle(scope).expect(201)
    handle(scope, name).expect(409)


def test_a_handler_names_one_source_or_any_and_has_actions(handle):
    for scope in ({}, {"anyEventSource": False}, ANY | {"eventSource": "a"}):
        handle(scope).refuses("eventSource")
    handle(ANY | {"actions": None}).refuses("actions")


def test_a_wait_that_has_timed_out_claims_nothing(host, api):
    source = Source(api)
    gone = source.claim(timeoutSeconds=HOUR)
    host.clock.advance(HOUR + 1)
    event = source.send()
    has(api.closed(gone), status="TIMED_OUT")
    assert source.claim()["event"] == event


def test_at_its_timeout_an_event_is_claimed_or_handled_and_never_both(host, api, handle, receiver):
    source = Source(api, eventTimeoutSeconds=HOUR)
    handle({"eventSource": source.name}, body="${event.id}").expect(201)
    events = [source.send() for _ in range(12)]
    waits = [source.claim()]
    racing, _ = at_once(
        lambda: in_parallel(lambda _: source.claim(), range(10), workers=2), lambda: host.clock.advance(HOUR + 1)
    )
    waits = [api.cancel(wait).status == 409 and api.read(wait) for wait in waits + racing]
    claimed = ids(wait["event"] for wait in waits if wait)
    handled = [request.json for request in receiver.received(12 - len(claimed))]
    assert sorted(claimed + handled) == sorted(ids(events))
    assert sorted(ids(source.events("HANDLED", len(handled)))) == sorted(handled)
