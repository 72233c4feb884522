"""Starting, repeating and cancelling runs, their messages, and who may see what."""

import json

import pytest

from support.common import at_once, has, ids, unique
from support.flows import Flow, child, define, ended, runs, start, statuses, task

pytestmark = pytest.mark.hosts("local", "stack")

PRIVATE = {"input", "output", "log"}


def test_one_idempotency_key_gives_one_run(api, code):
    name = task(api, "PUBLISH", {"eventCode": code})
    path, request = f"/v1/tasks/{name}/runs", {"idempotencyKey": "k", "input": {"a": 1, "b": 2}}
    replies = at_once(*[lambda: api.post(path, request)] * 4)
    assert sorted(reply.status for reply in replies) == [200, 200, 200, 201]
    [run] = runs(api, name, 1)
    assert set(ids(reply.json for reply in replies)) == {run["id"]}
    has(api.post(path, request | {"input": {"b": 2, "a": 1}}).expect(200), id=run["id"], duplicate=True)
    assert "input" in json.dumps(api.post(path, request | {"input": {"a": 2}}).expect(409))
    api.listed("/v1/events", 1, eventCode=code)
    assert start(api.account("OPERATOR"), name, **request)["id"] != run["id"]
    assert start(api, task(api, "PUBLISH", {"eventCode": code}), **request)["id"] != run["id"]


def test_a_bad_request_starts_nothing(api, code):
    name = task(api, "PUBLISH", {"eventCode": code})
    for field, value in (("inputs", 1), ("inboundEventId", "evt_none"), ("input", "x" * 16384), ("notify", [{}])):
        api.post(f"/v1/tasks/{name}/runs", {field: value}).refuses(field)
    assert api.items("/v1/runs", name=name) == []


def test_runs_are_listed_newest_first_by_name_and_status(api, code):
    name = task(api, "WAIT_EVENT", {"eventCode": code, "businessKey": "${input}"})
    waiting, done, failed = start(api, name, input="a"), start(api, name, input="b"), start(api, name)
    api.publish(code, businessKey="b")
    for status, run in (("SUCCEEDED", done), ("RUNNING", waiting), ("FAILED", failed)):
        assert ids(runs(api, name, 1, status=status)) == [run["id"]]
    assert ids(runs(api, name, 3, limit=1)) == ids([failed, done, waiting])


@pytest.mark.parametrize("action", ["WAIT_EVENT", "WAIT_APPROVAL"])
@pytest.mark.parametrize("through", ["run", "record"])
def test_a_run_and_its_record_are_cancelled_together(api, approver, code, action, through):
    config = {"eventCode": code, "allowedOperatorIds": [approver.name]}
    run = start(api, task(api, action, config, retries=2, retryDelaySeconds=0))
    record = child(api, run)
    (api.cancel(run) if through == "run" else api.cancel(record)).expect(200)
    cancelled = ended(api, run)
    assert (cancelled["status"], statuses(cancelled)) == ("CANCELLED", ["CANCELLED"])
    has(api.read(record), status="CANCELLED")
    assert api.cancel(run).expect(200) == cancelled


@pytest.mark.hosts("local", "stack", "stream")
def test_a_run_that_an_event_has_won_cannot_be_cancelled(api, code):
    run = start(api, task(api, "WAIT_EVENT", {"eventCode": code}))
    api.publish(code)
    api.cancel(run).expect(409)
    has(api.read(run), status="SUCCEEDED")


def test_the_tasks_and_the_requests_actions_are_told_the_outcome(api, code, receiver):
    notify = [receiver.action(body="task ${status}"), receiver.action(on=["FAILED"], body="never")]
    name = task(api, "WAIT_EVENT", {"eventCode": code, "notify": [receiver.action(body="wait")]}, notify=notify)
    run = start(api, name, input=7, notify=[receiver.action()])
    event = api.publish(code)
    bodies = sorted((request.json for request in receiver.received(3)), key=str)
    assert bodies[:2] == ["task SUCCEEDED", "wait"]
    has(bodies[2], type="run.succeeded")
    has(bodies[2]["data"], id=run["id"], name=name, input=7, output={"event": event, "events": None})
    assert len(api.read(run)["deliveries"]) == 2
    assert receiver.root not in api.get(f"/v1/tasks/{name}").text + api.get(f"/v1/tasks/{name}/versions").text


def test_run_task_starts_one_run_with_its_input_and_event(api, code):
    name = task(api, "PUBLISH", {"eventCode": code, "payload": ["${input.rows}", "${event.businessKey}"]})
    action = {"type": "runTask", "task": name, "input": {"rows": "${event.payload.rows}"}}
    wait = api.trigger(action, businessKey="b", payload={"rows": 3})
    api.delivery(wait, "DELIVERED")
    [run] = runs(api, name, 1, status="SUCCEEDED")
    has(run, input={"rows": 3}, inboundEventId=api.read(wait)["event"]["id"])
    has(run["output"]["event"], payload=[3, "b"])


def test_run_task_of_an_unpublished_task_is_dead_until_it_is_retried(api, code):
    name = define(api, "tasks", {"config": {"eventCode": code}})
    delivery = api.delivery(api.trigger({"type": "runTask", "task": name}), "DEAD")
    assert name in delivery["lastError"]
    api.post(f"/v1/tasks/{name}/publish").expect(200)
    api.post(f"/v1/deliveries/{delivery['id']}/retry").expect(200)
    runs(api, name, 1, status="SUCCEEDED")


def test_an_expression_may_not_choose_the_task(api, code):
    action = {"type": "runTask", "task": "${event.payload}"}
    api.post("/v1/waits", {"eventCode": code, "notify": [action]}).refuses("task")


def test_an_operator_sees_no_input_output_or_log_anywhere(api, code, receiver):
    operator = api.account("OPERATOR")
    name = task(api, "WAIT_EVENT", {"eventCode": code, "businessKey": code})
    request = {"input": "private-input", "idempotencyKey": "k", "notify": [receiver.action()]}
    run = start(operator, name, **request)
    api.publish(code, businessKey=code)
    seen = [run, ended(operator, run), *runs(operator, name, 1), receiver.received()[0].json["data"]]
    seen.append(operator.post(f"/v1/tasks/{name}/runs", request).expect(200))
    seen.append(operator.cancel(start(operator, name, input="private-input")).expect(200))
    seen += [item["record"] for item in operator.listed("/v1/timeline", 5, key=code) if item["kind"] == "run"]
    assert len(seen) == 8 and not any(PRIVATE & set(view) for view in seen)
    assert "private-input" not in json.dumps(seen)
    assert all(api.read(run)[field] for field in PRIVATE)


def test_an_operator_uses_only_its_tasks_and_cancels_only_its_runs(api, code):
    allowed, other = (task(api, "WAIT_EVENT", {"eventCode": code}) for _ in range(2))
    operator = api.account("OPERATOR", allow={"tasks": [allowed], "eventCodes": ["own.*"]})
    visible, hidden = start(api, allowed), start(api, other)
    operator.post(f"/v1/tasks/{other}/runs").expect(403)
    operator.get(f"/v1/runs/{hidden['id']}").expect(403)
    operator.post("/v1/waits", {"eventCode": "own.a", "notify": [{"type": "runTask", "task": other}]}).expect(403)
    assert ids(operator.listed("/v1/runs", 1, status="RUNNING")) == [visible["id"]]
    operator.cancel(visible).expect(403)
    operator.cancel(start(operator, allowed)).expect(200)
    unreadable = api.publish(unique("private"))
    operator.post(f"/v1/tasks/{allowed}/runs", {"inboundEventId": unreadable["id"]}).expect(400, 403)


@pytest.mark.parametrize("route", ["run", "runTask", "workflow", "onBehalfOf"])
def test_the_requester_is_excluded_however_the_run_began(api, approver, route):
    requester = api.account("OPERATOR", canApprove=True)
    config = {"allowedOperatorIds": [requester.name, approver.name], "excludeRequester": True}
    name = task(api, "WAIT_APPROVAL", config | ({"onBehalfOf": ["${input}"]} if route == "onBehalfOf" else {}))
    if route == "run":
        start(requester, name)
    elif route == "runTask":
        requester.trigger({"type": "runTask", "task": name})
    elif route == "workflow":
        flow = Flow(api)
        flow.save(flow.step("a"), {"name": "ask", "task": name})
        requester.publish(f"{flow.name}.a")
    else:
        start(api, name, input=requester.name)
    [approval] = approver.listed("/v1/approvals", 1)
    requester.decide(approval, "APPROVE").expect(403)
    approver.decide(approval, "APPROVE").expect(200)
    runs(api, name, 1, status="SUCCEEDED")
