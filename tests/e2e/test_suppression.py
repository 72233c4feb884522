"""A publication that echoes the event that caused it."""

import pytest

from support.common import at_once, has, ids

pytestmark = pytest.mark.hosts("local", "stack")

KEYS = {"businessKey": "b", "correlationKey": "c"}


@pytest.fixture
def inbound(api, code):
    return api.publish(code, **KEYS)


def caused(api, inbound, **changes):
    request = {"eventCode": inbound["eventCode"], "inboundEventId": inbound["id"], **KEYS}
    return api.post("/v1/events", request | changes)


def test_an_echo_stores_nothing_and_wakes_nobody(api, code, inbound):
    wait = api.wait(code, **KEYS)
    assert caused(api, inbound, payload="other").expect(200) == inbound | {"suppressed": True}
    later = api.publish(code, **KEYS)
    assert api.closed(wait)["event"] == later
    assert ids(api.listed("/v1/events", 2, eventCode=code)) == ids([later, inbound])


@pytest.mark.parametrize(
    "change",
    [{"eventCode": "other"}, {"businessKey": "x"}, {"correlationKey": "x"}, {"businessKey": None}],
)
def test_another_code_or_key_is_published_once(api, inbound, change):
    first = caused(api, inbound, **change).expect(201)
    has(first, inboundEventId=inbound["id"])
    has(caused(api, inbound, payload=2, **change).expect(200), id=first["id"], suppressed=True)


def test_each_inbound_event_counts_separately(api, code, inbound):
    caused(api, inbound, businessKey="x").expect(201)
    caused(api, api.publish(code, **KEYS), businessKey="x").expect(201)


@pytest.mark.parametrize("off", [False, "false"])
def test_suppression_can_be_turned_off(api, inbound, off):
    events = [caused(api, inbound, suppressSameInbound=off).expect(201) for _ in range(2)]
    assert len(set(ids([inbound, *events]))) == 3


def test_of_simultaneous_publications_one_is_stored(api, inbound):
    replies = at_once(*[lambda: caused(api, inbound, businessKey="x")] * 6)
    assert sorted(reply.status for reply in replies) == [200] * 5 + [201]
    assert len({reply.json["id"] for reply in replies}) == 1
