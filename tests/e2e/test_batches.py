"""POST /v1/events/batch."""

import json

import pytest

from support.common import has

pytestmark = pytest.mark.hosts("local", "stack")


def batch(api, events):
    return api.post("/v1/events/batch", {"events": events})


def test_each_event_has_its_own_result_in_order(api, code):
    keyed = {"eventCode": code, "idempotencyKey": "k", "payload": 1}
    events = [keyed, {"eventCode": "a b"}, keyed, keyed | {"payload": 2}, 7, {"eventCode": code}]
    results = batch(api, events).expect(200)["results"]
    assert [result["status"] for result in results] == [201, 400, 200, 409, 400, 201]
    has(results[2]["event"], id=results[0]["event"]["id"], duplicate=True)
    assert "eventCode" in json.dumps(results[1]["error"])
    assert "payload" in json.dumps(results[3]["error"])
    assert all(("event" in result) != ("error" in result) for result in results)


@pytest.mark.hosts("local", "stack", "stream")
def test_a_wait_takes_the_first_of_a_full_batch(api, code):
    wait = api.wait(code)
    events = [{"eventCode": code, "payload": number} for number in range(100)]
    results = batch(api, events).expect(200)["results"]
    assert [result["event"]["payload"] for result in results] == list(range(100))
    assert api.closed(wait)["event"] == results[0]["event"]


@pytest.mark.parametrize("events", [[], [{"eventCode": "a"}] * 101, None, {"eventCode": "a"}])
def test_a_batch_holds_1_to_100_events(api, events):
    batch(api, events).refuses("events")


def test_a_batch_may_be_2_mib_and_no_more(api, code):
    body = json.dumps({"events": [{"eventCode": code}]}).encode()
    api.post("/v1/events/batch", body.ljust(2 << 20)).expect(200)
    api.post("/v1/events/batch", body.ljust((2 << 20) + 1)).expect(413)
