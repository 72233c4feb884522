"""Publishing one event: its fields and their limits."""

import re
from datetime import datetime

import pytest

from support.clock import stamp
from support.common import has

pytestmark = pytest.mark.hosts("local", "stack")


def publish_raw(api, code, payload):
    return api.post("/v1/events", f'{{"eventCode":"{code}","payload":{payload}}}'.encode())


def test_an_event_comes_back_with_what_the_service_adds(host, api, code):
    fields = {
        "businessKey": "order-001",
        "correlationKey": "basket 7",
        "idempotencyKey": "once/é?",
        "summary": "Three rows",
        "payload": {"rows": 3},
        "occurredAt": "2027-01-02T09:30:00",
        "sourceType": "job",
        "sourceName": "nightly",
    }
    before = host.clock.now()
    event = api.publish(code, **fields)
    has(event, eventCode=code, publishedBy="admin", **fields)
    assert before <= stamp(event["receivedAt"]) <= host.clock.now()
    assert re.fullmatch(r"[A-Za-z0-9_-]+", event["id"])
    assert api.get(f"/v1/events/{event['id']}").expect(200) == event


@pytest.mark.parametrize(
    ("field", "limit", "character"),
    [
        ("eventCode", 128, "a"),
        ("businessKey", 256, "😀"),
        ("correlationKey", 256, "😀"),
        ("idempotencyKey", 256, "😀"),
        ("summary", 1024, "😀"),
        ("sourceType", 128, "😀"),
        ("sourceName", 128, "😀"),
    ],
)
def test_a_text_is_limited_in_characters(api, code, field, limit, character):
    longest = api.post("/v1/events", {"eventCode": code, field: character * limit}).expect(201)
    assert longest[field] == character * limit
    api.post("/v1/events", {"eventCode": code, field: character * (limit + 1)}).refuses(field)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("eventCode", bad) for bad in (None, "", "a b", "a/b", "a@b", "é", "a\n", ["a"])],
        ("eventCode", "conductor.message"),
        *[("businessKey", bad) for bad in (1.5, True, {}, ["k"])],
        ("summary", {}),
        *[("occurredAt", bad) for bad in ("noon", "2027-02-30T09:30", "2027-01-02T25:00", 17)],
        ("suppressSameInbound", "perhaps"),
    ],
)
def test_a_bad_field_is_refused(api, code, field, value):
    api.post("/v1/events", {"eventCode": code, field: value}).refuses(field)


@pytest.mark.parametrize("event_code", ["AZaz09._:-", "conductor", "conductors.meet", "."])
def test_a_code_may_use_its_whole_alphabet(api, event_code):
    has(api.publish(event_code), eventCode=event_code)


@pytest.mark.parametrize(
    "payload",
    [
        '{"z":1,"a":{"y":2,"b":3}}',
        "[1.10,1e400,0.1234567890123456789012345678901234567890123,-0,1E+2]",
        "123456789012345678901234567890123456789012345678901234567890",
        '{"":"","blank":null,"number":"30","text":"  ${event.id}  "}',
        '""',
        "false",
    ],
)
def test_a_payload_comes_back_as_sent(api, code, payload):
    wait = api.wait(code)
    published = publish_raw(api, code, payload)
    event = published.expect(201)
    api.closed(wait)
    for reply in (published, api.get(f"/v1/events/{event['id']}"), api.get(f"/v1/waits/{wait['id']}")):
        assert f'"payload":{payload}' in reply.text


@pytest.mark.parametrize("character", ["a", "é", " "])
def test_a_payload_is_limited_in_bytes_without_its_white_space(api, code, character):
    text = character * ((16384 - len('[""]')) // len(character.encode()))
    has(publish_raw(api, code, f'[ \n\t "{text}" \r\n ]').expect(201), payload=[text])
    publish_raw(api, code, f'["{text}a"]').refuses("payload")


def test_a_payload_may_nest_64_deep(api, code):
    wait = api.wait(code)
    event = publish_raw(api, code, "[" * 64 + "]" * 64).expect(201)
    assert api.closed(wait)["event"] == event
    publish_raw(api, code, "[" * 65 + "]" * 65).refuses("payload")
    publish_raw(api, code, "[" * 30000 + "]" * 30000).expect(400)


@pytest.mark.parametrize(
    ("sent", "returned"),
    [
        ("2027-01-02 09:30:00", "2027-01-02T09:30:00"),
        ("2027-01-02T09:30", "2027-01-02T09:30:00"),
        ("2027-01-02T09:30:00.000", "2027-01-02T09:30:00"),
        ("2027-01-02T09:30:00.125", "2027-01-02T09:30:00.125"),
        ("2027-01-02T09:30:00.123456", "2027-01-02T09:30:00.123456"),
        ("2027-01-02T09:30:00Z", "2027-01-02T09:30:00"),
        ("2027-01-02T08:30:00+09:00", "2027-01-01T23:30:00"),
        ("2027-01-02T09:30-05:30", "2027-01-02T15:00:00"),
    ],
)
def test_the_occurrence_is_returned_as_local_utc(api, code, sent, returned):
    has(api.publish(code, occurredAt=sent), occurredAt=returned)


def test_the_occurrence_defaults_to_the_receive_time(api, code):
    event = api.publish(code)
    assert datetime.fromisoformat(event["occurredAt"] + "Z") == stamp(event["receivedAt"])
