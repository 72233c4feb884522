"""What a webhook is sent, and what stays secret."""

import threading

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from support.client import path_of
from support.clock import stamp
from support.common import PATIENCE_SECONDS, eventually, has, in_parallel, unique
from support.receiver import Answer, Receiver
from support.signing import new_secret

pytestmark = pytest.mark.hosts("local", "stack")


@pytest.mark.hosts("local", "stack", "stream")
def test_a_closed_wait_is_posted_with_a_standard_signature(api, receiver):
    secret = new_secret()
    action = receiver.action(secret=secret, headers={"X-Team": "orders"})
    wait = api.trigger(action, payload={"text": "é"})
    [request] = receiver.received()
    message = Webhook(secret).verify(request.body, request.headers)
    with pytest.raises(WebhookVerificationError):
        Webhook(new_secret()).verify(request.body, request.headers)

    assert (request.method, receiver.url + request.path) == ("POST", action["url"])
    has(request.headers, **{"content-type": "application/json", "x-team": "orders"})
    has(message, type="wait.resumed")
    assert stamp(message["timestamp"]) >= stamp(wait["createdAt"])
    has(message["data"], id=wait["id"], status="RESUMED", event=api.read(wait)["event"])
    assert "notify" not in message["data"]
    delivery = api.delivery(wait, "DELIVERED")
    has(delivery, id=request.headers["webhook-id"], type="webhook", attempts=1)
    has(delivery, lastError=None, nextAttemptAt=None)


def test_without_a_secret_there_is_no_signature(api, receiver):
    api.trigger(receiver.action())
    headers = receiver.received()[0].headers
    assert headers["webhook-timestamp"].isdigit() and "webhook-signature" not in headers


def test_every_outcome_has_its_message(api, approver, receiver, code):
    notify = [receiver.action()]
    api.publish(code)
    api.wait(code, lookbackSeconds=600, notify=notify)
    api.wait(code, timeoutSeconds=1, notify=notify)
    api.cancel(api.wait(code, notify=notify)).expect(200)
    api.ask(approver, timeoutSeconds=1, notify=notify)
    api.cancel(api.ask(approver, notify=notify)).expect(200)
    for decision in ("APPROVE", "REJECT"):
        approver.decide(api.ask(approver, notify=notify), decision).expect(200)
    assert {request.json["type"] for request in receiver.received(7)} == {
        *(f"wait.{status}" for status in ("resumed", "timed_out", "cancelled")),
        *(f"approval.{status}" for status in ("approved", "rejected", "timed_out", "cancelled")),
    }


def test_on_limits_an_action_to_its_outcomes(api, receiver):
    unwanted = receiver.action(on=["TIMED_OUT", "CANCELLED"], body="unwanted")
    wait = api.trigger(unwanted, receiver.action(on=["resumed"], body={"wanted": True}))
    api.delivery(wait, "DELIVERED")
    assert len(api.read(wait)["deliveries"]) == 1
    assert [request.json for request in receiver.received()] == [{"wanted": True}]


def test_ten_actions_are_ten_deliveries(api, receiver, code):
    api.trigger(*[receiver.action()] * 10)
    receiver.received(10)
    api.post("/v1/waits", {"eventCode": code, "notify": [receiver.action()] * 11}).refuses("notify")


def test_a_repeated_create_delivers_once(api, receiver, code):
    request = {"eventCode": code, "idempotencyKey": code, "notify": [receiver.action()]}
    wait = api.post("/v1/waits", request).expect(201)
    api.publish(code)
    api.delivery(wait, "DELIVERED")
    assert len(api.post("/v1/waits", request).expect(200)["deliveries"]) == 1
    conflict = api.post("/v1/waits", request | {"notify": [receiver.action()]})
    conflict.expect(409)
    assert "notify" in conflict.text


def test_a_redirect_is_not_followed(api, receiver):
    receiver.answer = lambda _: Answer(307, headers={"location": f"{receiver.url}/elsewhere"})
    wait = api.trigger(receiver.action())
    [delivery] = eventually(
        lambda: [tried for tried in api.read(wait).get("deliveries", []) if tried["lastError"]],
        "a failed attempt",
    )
    assert "307" in delivery["lastError"] and delivery["status"] != "DELIVERED"
    assert "/elsewhere" not in [request.path for request in receiver.requests]


def test_a_slow_target_does_not_delay_another(api, receiver, code):
    released = threading.Event()
    with Receiver() as slow:
        slow.answer = lambda _: Answer(200 if released.wait(PATIENCE_SECONDS) else 500)
        try:
            stuck = in_parallel(lambda _: api.wait(code, notify=[slow.action()]), range(12))
            api.publish(code)
            slow.received()
            wait = api.trigger(slow.action(), receiver.action())
            api.delivery(wait, "DELIVERED", index=1)
            # A sender that waited for the slow target would first have given up on an attempt.
            held = [delivery for one in (*stuck, wait) for delivery in api.read(one)["deliveries"]]
            assert [delivery["lastError"] for delivery in held] == [None] * 14
        finally:
            released.set()
        api.delivery(wait, "DELIVERED")


def test_secrets_are_neither_returned_nor_logged(host, api, receiver, code):
    secret, header, path, query = new_secret(), unique("header"), unique("path"), unique("query")
    with Receiver() as gone:
        fields = {"secret": secret, "headers": {"authorization": header}}
        actions = [
            {"type": "webhook", "url": f"{server.url}/{path}?q={query}", **fields} for server in (receiver, gone)
        ]
    receiver.answer = lambda request: Answer(410, f"{request.path} {request.headers}".encode())
    request = {"eventCode": code, "idempotencyKey": code, "notify": actions}
    created = api.post("/v1/waits", request)
    wait = created.expect(201)
    api.publish(code)
    api.delivery(wait, "DEAD")
    api.delivery(wait, "PENDING", index=1)
    account = f"/v1/accounts/{unique('approver')}"
    replies = [
        created,
        api.get(path_of(wait)),
        api.get("/v1/waits", eventCode=code),
        api.get("/v1/deliveries"),
        api.post("/v1/waits", request | {"notify": actions[:1]}),
        api.post("/v1/waits", request | {"notify": [actions[0] | {"on": ["NEVER"]}]}),
        api.put(account, {"role": "APPROVER", "notify": actions}),
        api.get(account),
    ]
    assert [reply.status for reply in replies] == [201, 200, 200, 200, 409, 400, 201, 200]
    texts = [host.log.read_text(), receiver.received()[0].body.decode(), *(r.text for r in replies)]
    for hidden in (secret.removeprefix("whsec_"), header, path, query):
        assert not [text for text in texts if hidden in text]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("type", "pigeon"),
        ("type", None),
        ("url", None),
        ("url", "not a URL"),
        ("secret", "whsec_not base64"),
        ("headers", {"x-team": "a\r\nx-other: b"}),
        ("headers", {"bad name": "a"}),
        ("on", ["APPROVED"]),
        ("secrets", "typo"),
    ],
)
def test_a_bad_action_is_refused(api, receiver, code, field, value):
    request = {"eventCode": code, "notify": [receiver.action(**{field: value})]}
    api.post("/v1/waits", request).refuses(field)
