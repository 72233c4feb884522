"""What every route has in common: keys, JSON, errors and lenient reading."""

import pytest

from support.client import Http
from support.common import has, ids

pytestmark = pytest.mark.hosts("local", "stack")

CREATES = ["/v1/events", "/v1/waits"]
ROUTES = [
    ("POST", "/v1/events"),
    ("POST", "/v1/events/batch"),
    ("GET", "/v1/events"),
    ("GET", "/v1/events/unknown"),
    ("POST", "/v1/waits"),
    ("GET", "/v1/waits"),
    ("GET", "/v1/waits/unknown"),
    ("POST", "/v1/waits/unknown/cancel"),
]


def test_health_needs_no_key(host):
    assert host.anonymous.get("/healthz").status == 200


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_a_route_needs_a_valid_key(host, api, code, method, path):
    body = {"eventCode": code} if method == "POST" else None
    host.anonymous.send(method, path, body).expect(401)
    for key in ("wrong", api.key[:-1], api.key + "x"):
        Http(host.url, key).send(method, path, body).expect(401)
    host.anonymous.send(method, path, body, {"authorization": f"Basic {api.key}"}).expect(401)


@pytest.mark.parametrize("path", CREATES)
@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "text/plain"])
def test_a_body_is_json_whatever_its_content_type(api, code, path, content_type):
    reply = api.post(path, {"eventCode": code, "businessKey": "é&=+"}, {"content-type": content_type})
    has(reply.expect(201), businessKey="é&=+")
    assert reply.headers["content-type"].startswith("application/json")


MALFORMED = {
    "empty": b"",
    "cut short": b'{"eventCode":"a"',
    "trailing text": b'{"eventCode":"a"} x',
    "a list": b'[{"eventCode":"a"}]',
    "not UTF-8": b'{"eventCode":"a","businessKey":"\xff"}',
    "lone surrogate": rb'{"eventCode":"a","businessKey":"\ud800"}',
    "repeated field": b'{"eventCode":"a","businessKey":"1","businessKey":"2"}',
    "repeated field, escaped": rb'{"eventCode":"a","\u0065ventCode":"b"}',
}


@pytest.mark.parametrize("path", CREATES)
@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_body_is_refused(api, path, name):
    api.post(path, MALFORMED[name], {"content-type": "application/octet-stream"}).expect(400)


@pytest.mark.parametrize("payload", [rb'"\udc00"', b'{"a":{"b":1,"b":2}}'])
def test_a_payload_is_held_to_the_same_rules(api, payload):
    api.post("/v1/events", b'{"eventCode":"a","payload":%s}' % payload).expect(400)


@pytest.mark.parametrize("path", CREATES)
def test_a_body_may_be_64_kib_and_no_more(api, code, path):
    body = b'{"eventCode":"%s"}' % code.encode()
    api.post(path, body.ljust(65536)).expect(201)
    api.post(path, body.ljust(65537)).expect(413)


def test_every_bad_field_is_listed_at_once(api):
    request = {"eventCode": "a b", "summary": "s" * 1025, "occurredAt": "noon", "colour": 1}
    api.post("/v1/events", request).refuses(*request)


@pytest.mark.parametrize("path", CREATES)
def test_an_unknown_field_is_named_with_the_nearest_known_one(api, code, path):
    reply = api.post(path, {"eventCode": code, "businesKey": "k"})
    reply.refuses("businesKey")
    assert "businessKey" in reply.text


@pytest.mark.parametrize(
    ("path", "typed", "meant"),
    [
        ("/v1/events", "eventcode", "eventCode"),
        ("/v1/waits", "businesKey", "businessKey"),
        ("/v1/waits/any", "waitSecond", "waitSeconds"),
    ],
)
def test_an_unknown_parameter_is_named_with_the_nearest_known_one(api, path, typed, meant):
    reply = api.get(path, **{typed: "1"})
    reply.refuses(typed)
    assert meant in reply.text


@pytest.mark.parametrize("path", ["/v1/events", "/v1/events/batch", "/v1/waits"])
def test_a_create_takes_no_query_parameters(api, code, path):
    event = {"eventCode": code}
    body = {"events": [event]} if "batch" in path else event
    api.post(f"{path}?businessKey=k", body).refuses("businessKey")


def test_a_misspelt_payload_wakes_nobody(api, code):
    wait = api.wait(code)
    reply = api.post("/v1/events", {"eventCode": code, "paylod": 1, "idempotencyKey": "k"})
    reply.refuses("paylod")
    event = api.publish(code, payload=2, idempotencyKey="k")
    assert api.closed(wait)["event"] == event
    assert ids(api.listed("/v1/events", 1, eventCode=code)) == [event["id"]]


@pytest.mark.parametrize("blank", [None, ""])
def test_a_blank_means_not_filled_in(api, code, blank):
    texts = ["businessKey", "correlationKey", "idempotencyKey", "summary", "sourceType"]
    others = ["sourceName", "inboundEventId", "suppressSameInbound", "occurredAt"]
    event = api.publish(code, **dict.fromkeys(texts + others, blank))
    has(event, **dict.fromkeys(texts))
    settings = ["timeoutSeconds", "deadlineAt", "lookbackSeconds", "idempotencyKey"]
    wait = api.wait(code, **dict.fromkeys(settings, blank))
    has(wait, status="WAITING", deadline=None, lookbackSeconds=0)


@pytest.mark.parametrize("number", [42, -7, 123456789012345678901234567890])
def test_an_integer_key_is_its_decimal_text(api, code, number):
    wait = api.wait(code, businessKey=str(number), correlationKey=number)
    event = api.publish(code, businessKey=number, correlationKey=str(number), idempotencyKey=number)
    has(event, businessKey=str(number), idempotencyKey=str(number))
    has(api.closed(wait), event=event, correlationKey=str(number))


def test_settings_may_be_text_and_enums_any_case(api, code):
    wait = api.wait(code, timeoutSeconds="3000", lookbackSeconds="30")
    has(wait, timeoutSeconds=3000, lookbackSeconds=30)
    assert ids(api.listed("/v1/waits", 1, eventCode=code, status="wAiTiNg")) == [wait["id"]]


@pytest.mark.parametrize("path", ["/v1/events/unknown", "/v1/waits/unknown", "/v1/nothing"])
def test_what_does_not_exist_is_a_404(api, path):
    api.get(path).expect(404)


def test_an_id_is_found_only_under_its_own_kind(api, code):
    api.get(f"/v1/waits/{api.publish(code)['id']}").expect(404)
    api.get(f"/v1/events/{api.wait(code)['id']}").expect(404)


def test_an_error_has_one_code_for_each_cause(api):
    missing = {api.get(f"/v1/waits/{name}").expect(404)["code"] for name in "ab"}
    invalid = {api.post(path, {}).expect(400)["code"] for path in CREATES}
    assert len(missing) == len(invalid) == 1
    assert missing != invalid
