"""`idempotencyKey` on events and waits."""

import pytest

from support.common import at_once, has, unique

pytestmark = pytest.mark.hosts("local", "stack")


@pytest.fixture
def request_body(code):
    return {"eventCode": code, "businessKey": "b", "idempotencyKey": unique("key")}


@pytest.mark.parametrize(("path", "fields"), [("/v1/events", {"payload": 1}), ("/v1/waits", {"timeoutSeconds": 3000})])
def test_a_repeat_answers_with_the_first_record(api, request_body, path, fields):
    first = api.post(path, request_body | fields).expect(201)
    assert api.post(path, fields | request_body).expect(200) == first | {"duplicate": True}


@pytest.mark.parametrize(
    ("first", "again", "status"),
    [
        ('{"a":1,"b":2}', '{ "b":2, "a":1 }', 200),
        ('{"a":1,"b":2}', '{"a":1,"b":3}', 409),
        ('"é"', r'"\u00e9"', 200),
        ("[100]", "[1.0e2]", 200),
        ("[1,2]", "[2,1]", 409),
        ("42", '"42"', 409),
        ("9007199254740992", "9007199254740993", 409),
        ('{"a":null}', "{}", 409),
    ],
)
def test_payloads_are_compared_by_value(api, code, first, again, status):
    def send(payload):
        body = f'{{"eventCode":"{code}","idempotencyKey":"k","payload":{payload}}}'
        return api.post("/v1/events", body.encode())

    send(first).expect(201)
    reply = send(again)
    reply.expect(status)
    assert "payload" in reply.text


@pytest.mark.parametrize(
    ("path", "field", "value"),
    [
        ("/v1/events", "businessKey", "other"),
        ("/v1/events", "correlationKey", "other"),
        ("/v1/events", "summary", "other"),
        ("/v1/events", "sourceName", "other"),
        ("/v1/events", "occurredAt", "2027-01-02T09:30:00"),
        ("/v1/waits", "eventCode", "other"),
        ("/v1/waits", "businessKey", "other"),
        ("/v1/waits", "timeoutSeconds", 3000),
        ("/v1/waits", "lookbackSeconds", 5),
    ],
)
def test_other_content_is_a_conflict_that_names_the_field(api, request_body, path, field, value):
    first = api.post(path, request_body).expect(201)
    reply = api.post(path, request_body | {field: value})
    reply.expect(409)
    assert field in reply.text
    assert api.get(f"{path}/{first['id']}").expect(200) == first


def test_another_spelling_of_one_request_is_a_repeat(api, request_body):
    first = api.post("/v1/waits", request_body | {"timeoutSeconds": 3000}).expect(201)
    again = request_body | {"timeoutSeconds": "3000", "lookbackSeconds": 0, "deadlineAt": None}
    has(api.post("/v1/waits", again).expect(200), id=first["id"])


def test_a_key_is_scoped_by_event_code_and_by_route(api, request_body):
    api.post("/v1/events", request_body).expect(201)
    api.post("/v1/events", request_body | {"eventCode": unique("other")}).expect(201)
    api.post("/v1/waits", request_body).expect(201)


@pytest.mark.parametrize("path", ["/v1/events", "/v1/waits"])
def test_simultaneous_repeats_make_one_record(api, request_body, path):
    replies = at_once(*[lambda: api.post(path, request_body)] * 6)
    assert sorted(reply.status for reply in replies) == [200] * 5 + [201]
    assert len({reply.json["id"] for reply in replies}) == 1


@pytest.mark.hosts("local", "stack", "stream")
def test_a_repeated_or_refused_event_wakes_nobody(api, code, request_body):
    api.post("/v1/events", request_body).expect(201)
    wait = api.wait(code)
    api.post("/v1/events", request_body).expect(200)
    api.post("/v1/events", request_body | {"payload": 1}).expect(409)
    event = api.publish(code)
    assert api.closed(wait)["event"] == event


def test_a_repeated_wait_shows_how_it_ended(api, code, request_body):
    wait = api.post("/v1/waits", request_body).expect(201)
    api.publish(code, businessKey="b")
    closed = api.closed(wait)
    assert api.post("/v1/waits", request_body).expect(200) == closed | {"duplicate": True}
