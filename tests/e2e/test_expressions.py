"""`${…}` in actions, and the `publish` action."""

import json

import pytest

from support.aws import arn
from support.common import has, in_parallel, unique

pytestmark = pytest.mark.hosts("local", "stack")

PAYLOAD = {"rows": 3, "ok": True, "list": [1, {"a": "x"}], "quote": 'a"b\n', "trap": "${id}"}


def test_an_expression_keeps_its_type_alone_and_is_text_inside_text(api, receiver):
    rendered = {
        "${event.payload.rows}": 3,
        "${event.payload.ok}": True,
        "${event.payload}": PAYLOAD,
        "${event.payload.list[1].a}": "x",
        "${status}": "RESUMED",
        "${event.payload.missing}": None,
        "${event.payload.rows} rows, ${event.payload.ok}": "3 rows, true",
        "<${event.payload.quote}>": '<a"b\n>',
        "${event.payload.trap}": "${id}",
        "and ${event.payload.trap}": "and ${id}",
        "costs $5 {net}": "costs $5 {net}",
    }
    api.trigger(receiver.action(body={"nested": list(rendered), "blank": ""}), payload=PAYLOAD)
    assert receiver.received()[0].json == {"nested": list(rendered.values()), "blank": ""}


def test_an_expression_that_no_message_could_fill_is_refused_when_saved(api, receiver, code):
    for field, bad in [
        ("body", receiver.action(body={"a": ["${payload.rows}"]})),
        ("body", receiver.action(body="${notify}")),
        ("url", receiver.action(url=receiver.url + "/${evnt.id}")),
        ("headers", receiver.action(headers={"x-a": "${link}"})),
        ("summary", {"type": "publish", "eventCode": code, "summary": "${input.${id}}"}),
        ("input", {"type": "runTask", "task": "a", "input": "${steps}"}),
    ]:
        api.post("/v1/waits", {"eventCode": code, "notify": [bad]}).refuses(f"notify[0].{field}")
    first = {"name": "a", "sources": [{"eventCode": code}]}
    for step in ({"task": "a", "input": "${status}"}, first | {"actions": [receiver.action(body="${status}")]}):
        api.put(f"/v1/workflows/{code}", {"steps": [first, step | {"name": "b"}]}).refuses("steps[1].")
    notify = [receiver.action(body="${event.id}")]
    api.put(f"/v1/tasks/{code}", {"config": {"eventCode": code}, "notify": notify}).refuses("notify[0].body")


def test_an_expression_may_begin_with_any_field_of_its_message(api, receiver, linked, code):
    """The fields that are taken at save are a list of their own, which must keep up with the messages."""
    keys = {"businessKey": "b", "correlationKey": "c"}
    shared = {"idempotencyKey": code, "notify": [receiver.action()]}
    match = keys | {"sourceType": "t", "sourceName": "n", "filter": []}
    api.cancel(api.wait(code, **match, **shared, skipOn=[{"eventCode": code}], timeoutSeconds=600))
    api.cancel(api.post("/v1/waits", {"sources": [{"eventCode": code}], "notify": shared["notify"]}).expect(201))
    asked = api.ask(linked, **keys, **shared)
    receiver.received(3)
    api.cancel(asked)
    api.put(f"/v1/tasks/{code}", {"config": {"eventCode": f"{code}.ran"}}).expect(201)
    api.post(f"/v1/tasks/{code}/publish").expect(200)
    api.post(f"/v1/tasks/{code}/runs", shared | {"inboundEventId": api.publish(code)["id"]}).expect(201)
    places = {
        "wait.cancelled": ("POST", "/v1/waits", {"eventCode": f"{code}.never"}),
        "approval.cancelled": ("POST", "/v1/approvals", {"allowedOperatorIds": [linked.name]}),
        "approval.requested": ("PUT", f"/v1/accounts/{code}?dryRun=true", {"role": "APPROVER"}),
        "run.succeeded": ("PUT", f"/v1/tasks/{code}?dryRun=true", {"config": {"eventCode": code}}),
    }
    for message in [request.json for request in receiver.received(5)]:
        method, path, body = places[message["type"]]
        notify = [receiver.action(body=[f"${{{field}}}" for field in message["data"]])]
        api.send(method, path, body | {"notify": notify}).expect(200, 201)


def test_numbers_keep_every_digit_on_their_way(api, receiver, code):
    payload = '{"z":1.10,"a":123456789012345678901234567890}'
    api.wait(code, notify=[receiver.action(), receiver.action(body={"p": "${event.payload}"})])
    api.post("/v1/events", f'{{"eventCode":"{code}","payload":{payload}}}'.encode()).expect(201)
    assert all(payload in request.body.decode() for request in receiver.received(2))


def test_a_value_in_a_url_or_header_stays_a_value(api, receiver):
    url = receiver.url + "/orders/${event.businessKey}?again=${event.businessKey}"
    action = receiver.action(url=url, headers={"x-rows": "${event.payload.rows}"})
    api.trigger(action, businessKey="../a b?c&d#e", payload=PAYLOAD)
    [request] = receiver.received()
    encoded = "..%2Fa%20b%3Fc%26d%23e"
    assert request.path.replace("%2E", ".") == f"/orders/{encoded}?again={encoded}"
    assert request.headers["x-rows"] == "3"


def test_a_value_cannot_add_a_header(api, receiver):
    action = receiver.action(headers={"x-key": "${event.businessKey}"})
    api.delivery(api.trigger(action, businessKey="a\r\nx-added: b"), "DELIVERED")
    assert "x-added" not in receiver.received()[0].headers


@pytest.mark.parametrize(
    ("action_type", "field", "value"),
    [
        ("webhook", "url", "${event.payload.url}"),
        ("webhook", "url", "${event.payload.scheme}://127.0.0.1:PORT/"),
        ("webhook", "url", "http://${event.payload.host}:PORT/"),
        ("webhook", "url", "http://127.0.0.1:PORT${event.payload.rest}"),
        ("sink", "sink", "sqs:${event.businessKey}"),
        ("eventBridge", "bus", "${event.businessKey}"),
        ("email", "to", "${event.businessKey}@example.com"),
        ("lambda", "functionArn", arn("lambda", "function:${event.businessKey}")),
        ("startExecution", "stateMachineArn", arn("states", "stateMachine:${event.businessKey}")),
    ],
)
def test_an_expression_may_not_choose_a_destination(api, receiver, code, action_type, field, value):
    action = {"type": action_type, field: value.replace("PORT", str(receiver.server_port))}
    api.post("/v1/waits", {"eventCode": code, "notify": [action]}).refuses(field)


@pytest.mark.hosts("local", "stack", "stream")
def test_a_publish_action_makes_an_event_caused_by_the_first(api, code):
    downstream = api.wait(code, businessKey="3")
    action = {
        "type": "publish",
        "eventCode": code,
        "businessKey": "${event.payload.rows}",
        "summary": "After ${event.businessKey}",
        "payload": {"from": "${event.payload}"},
    }
    wait = api.trigger(action, businessKey="b", payload=PAYLOAD)
    event = api.closed(downstream)["event"]
    has(event, summary="After b", payload={"from": PAYLOAD})
    has(event, inboundEventId=api.read(wait)["event"]["id"])
    api.delivery(wait, "DELIVERED")
    api.listed("/v1/events", 1, eventCode=code)


@pytest.mark.parametrize("payload", [{}, {"key": None}, {"key": ""}])
def test_a_key_that_comes_out_empty_is_an_error(api, code, payload):
    action = {"type": "publish", "eventCode": code, "businessKey": "${event.payload.key}"}
    delivery = api.delivery(api.trigger(action, payload=payload), "DEAD")
    assert "businessKey" in delivery["lastError"]
    assert api.items("/v1/events", eventCode=code) == []


def test_an_expression_does_not_get_round_the_allow_list(api, code):
    operator = api.account("OPERATOR", allow={"eventCodes": [code]})
    action = {"type": "publish", "eventCode": "${event.payload}"}
    wait = operator.wait(code, notify=[action])
    operator.publish(code, payload=f"{code}.forbidden")
    assert "allow.eventCodes" in api.delivery(wait, "DEAD")["lastError"]
    assert api.items("/v1/events", eventCode=f"{code}.forbidden") == []


def test_a_chain_is_cut_past_depth_32(api, code):
    def link(step):
        action = {"type": "publish", "eventCode": code, "businessKey": str(step + 1)}
        return api.wait(code, businessKey=step, notify=[action])

    waits = in_parallel(link, range(34))
    api.publish(code, businessKey=0)
    api.delivery(waits[31], "DELIVERED")
    assert "LOOP_LIMIT" in json.dumps(api.delivery(waits[32], "DEAD"))
    has(api.read(waits[33]), status="WAITING")


def test_a_publish_action_is_checked_when_it_is_created(api, code):
    for bad in ({"eventCode": "conductor.message"}, {"eventCode": unique("a"), "paylod": 1}):
        request = {"eventCode": code, "notify": [{"type": "publish", **bad}]}
        api.post("/v1/waits", request).refuses(list(bad)[-1])


def test_an_action_that_is_longer_once_stored_can_still_be_read(api, code):
    payload = ",".join(["1e5"] * 4000)
    body = f'{{"eventCode":"{code}","notify":[{{"type":"publish","eventCode":"b","payload":[{payload}]}}]}}'
    wait = api.post("/v1/waits", body.encode()).expect(201)
    has(api.read(wait), status="WAITING")
