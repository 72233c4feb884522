"""What the `publish` function takes besides HTTP."""

import json

import pytest

from support.aws import client
from support.common import has, unique

pytestmark = pytest.mark.hosts("stack")


def bus_event(detail_type, detail):
    return {
        "version": "0",
        "id": unique("id"),
        "detail-type": detail_type,
        "source": "shop",
        "account": "123456789012",
        "time": "2027-01-02T09:30:00Z",
        "region": "us-east-1",
        "resources": [],
        "detail": detail,
    }


def queue_batch(**bodies):
    record = {
        "receiptHandle": "handle",
        "attributes": {"ApproximateReceiveCount": "1", "SentTimestamp": "1798882200000"},
        "messageAttributes": {},
        "eventSource": "aws:sqs",
        "eventSourceARN": "arn:aws:sqs:us-east-1:123456789012:ingest",
        "awsRegion": "us-east-1",
    }
    return {"Records": [record | {"messageId": name, "body": bodies[name]} for name in bodies]}


def test_a_direct_invocation_takes_the_http_body(host, api, code):
    wait = api.wait(code, businessKey="b")
    request = {"eventCode": code, "businessKey": "b", "payload": [1], "idempotencyKey": "k"}
    event = host.invoke("publish", request).expect(200)
    has(event, **request)
    assert api.closed(wait)["event"] == event
    has(host.invoke("publish", request).expect(200), id=event["id"], duplicate=True)


def test_a_direct_invocation_keeps_the_payload_as_sent(host, code):
    payload = '{"z":1.10,"a":123456789012345678901234567890}'
    request = f'{{"eventCode":"{code}","payload":{payload}}}'
    event = host.invoke("publish", request.encode()).expect(200)
    assert payload in host.api.get(f"/v1/events/{event['id']}").text


@pytest.mark.parametrize(
    ("change", "error"),
    [({"paylod": 1}, "Waitpoint.InvalidRequest"), ({"payload": 1}, "Waitpoint.Conflict")],
)
def test_a_refused_invocation_fails_with_a_name_and_the_field(host, code, change, error):
    request = {"eventCode": code, "idempotencyKey": "k"}
    host.invoke("publish", request).expect(200)
    reply = host.invoke("publish", request | change)
    assert (reply.status, reply.json["errorType"]) == (500, error)
    assert next(iter(change)) in reply.json["errorMessage"]


def test_a_bus_event_may_hold_a_request(host, api, code):
    event = bus_event("Anything", {"eventCode": code, "businessKey": "b", "payload": {"rows": 3}})
    first, again = [host.invoke("publish", event).expect(200) for _ in range(2)]
    assert first["id"] == again["id"]
    [stored] = api.listed("/v1/events", 1, eventCode=code)
    has(stored, businessKey="b", payload={"rows": 3})


def test_any_other_bus_event_is_published_under_its_detail_type(host, api, code):
    one, two = [bus_event(code, {"rows": 3}) for _ in range(2)]
    for event in (one, one, two):
        host.invoke("publish", event).expect(200)
    for stored in api.listed("/v1/events", 2, eventCode=code):
        has(stored, payload={"rows": 3})


def test_a_detail_type_with_spaces_becomes_a_valid_code(host, api):
    event = host.invoke("publish", bus_event("Object Created", {"size": 1})).expect(200)
    has(api.wait(event["eventCode"], lookbackSeconds=600), event=event)


def test_a_queue_batch_reports_only_its_bad_records(host, api, code):
    good = json.dumps({"eventCode": code})
    batch = queue_batch(one=good, text="not JSON", two=good, invalid='{"eventCode":"a b"}')
    for _ in range(2):
        failures = host.invoke("publish", batch).expect(200)["batchItemFailures"]
        assert sorted(failure["itemIdentifier"] for failure in failures) == ["invalid", "text"]
    api.listed("/v1/events", 2, eventCode=code)


def test_a_messages_own_idempotency_key_is_kept(host, api, code):
    body = json.dumps({"eventCode": code, "idempotencyKey": "k"})
    has(host.invoke("publish", queue_batch(one=body, two=body)).expect(200), batchItemFailures=[])
    has(api.listed("/v1/events", 1, eventCode=code)[0], idempotencyKey="k")


def test_a_message_on_the_ingest_queue_resumes_a_wait(host, api, code):
    wait = api.wait(code, businessKey="b")
    info = host.info()
    client("sqs", info["awsEndpoint"]).send_message(
        QueueUrl=info["queues"]["IngestQueue"],
        MessageBody=json.dumps({"eventCode": code, "businessKey": "b", "payload": 3}),
    )
    has(api.closed(wait)["event"], payload=3)
