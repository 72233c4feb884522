"""The stack's HTTP API sends the events, and reads the replies, that API Gateway does."""

import base64
import http.client
import json

import pytest
import requests


def event_for(stack, method, path, headers=(), body=b""):
    # requests would normalise the path and merge repeated headers.
    connection = http.client.HTTPConnection(stack.url.removeprefix("http://"))
    connection.putrequest(method, path)
    for name, value in [*headers, ("Content-Length", len(body))]:
        connection.putheader(name, value)
    connection.endheaders(body)
    return json.load(connection.getresponse())["event"]


@pytest.mark.parametrize(
    ("method", "path", "route", "parameters"),
    [
        ("GET", "/things/7", "GET /things/{id}", {"id": "7"}),
        ("POST", "/things/7", "ANY /things/{rest+}", {"rest": "7"}),
        ("GET", "/things/7/parts", "ANY /things/{rest+}", {"rest": "7/parts"}),
        ("GET", "/elsewhere", "$default", None),
    ],
)
def test_the_most_specific_route_wins(stack, method, path, route, parameters):
    event = event_for(stack, method, path)
    assert (event["routeKey"], event.get("pathParameters")) == (route, parameters)
    assert event["requestContext"]["http"]["method"] == method


def test_the_path_is_decoded_and_cut_but_the_query_is_not(stack):
    event = event_for(stack, "GET", "/a%20b%2Fc%3Fd?k=x%26y&k=z&empty=")
    assert event["rawPath"] == "/a b/c"
    assert event["rawQueryString"] == "k=x%26y&k=z&empty="
    assert event["queryStringParameters"] == {"k": "x&y,z", "empty": ""}


def test_repeated_headers_are_joined_and_cookies_move_out(stack):
    event = event_for(stack, "GET", "/", [("X-Tag", "a"), ("x-tag", "b"), ("Cookie", "one=1; two=2")])
    assert event["headers"]["x-tag"] == "a,b"
    assert event["cookies"] == ["one=1", "two=2"]
    assert "cookie" not in event["headers"]


@pytest.mark.parametrize(
    ("content_type", "body", "encoded"),
    [
        ("application/json; charset=utf-8", "é".encode(), False),
        ("text/plain", b"text", False),
        ("application/x-www-form-urlencoded", b"a=1", True),
        ("application/json", b"\xff", True),
    ],
)
def test_only_text_arrives_without_base64(stack, content_type, body, encoded):
    event = event_for(stack, "POST", "/", [("Content-Type", content_type)], body)
    assert event["isBase64Encoded"] is encoded
    assert (base64.b64decode(event["body"]) if encoded else event["body"].encode()) == body


def test_a_reply_carries_status_headers_cookies_and_bytes(stack):
    reply = {"statusCode": 418, "headers": {"x-a": "1"}, "cookies": ["a=1", "b=2"], "body": "/wA="}
    response = requests.post(f"{stack.url}/do", json={"reply": reply | {"isBase64Encoded": True}})
    assert (response.status_code, response.headers["x-a"], response.content) == (418, "1", b"\xff\x00")
    assert response.cookies.get_dict() == {"a": "1", "b": "2"}


@pytest.mark.parametrize("command", [{"fail": "secret"}, {"exit": 1}, {"reply": {"statusCode": 200, "body": {"a": 1}}}])
def test_a_failed_function_is_a_bare_500(stack, command):
    response = requests.post(f"{stack.url}/do", json=command)
    assert (response.status_code, response.json()) == (500, {"message": "Internal Server Error"})


def test_the_size_limit_counts_the_base64(stack):
    assert requests.post(f"{stack.url}/", data=b"x" * 5_000_000).status_code == 413
    assert requests.get(f"{stack.url}/", headers={"x-long": "x" * 11_000}).status_code == 431
    assert stack.events("web") == []


def test_a_route_is_throttled_beyond_its_burst(stack):
    assert [requests.get(f"{stack.url}/scarce").status_code for _ in range(3)] == [200, 200, 429]
