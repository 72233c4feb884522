"""Conductor's event handlers on `conductor:` and `waitpoint:` names."""

import json

import pytest

from support.common import eventually, has, unique
from support.conductor import action, event_task, refused, started_by, statuses, task

pytestmark = pytest.mark.hosts("local", "stack")


def test_a_message_starts_a_workflow(conductor):
    sender = conductor.register(event_task(inputParameters={"order": "${workflow.input.order}"}))
    follower, event = conductor.register(task("rest", "WAIT")), f"conductor:{sender}:send"
    details = {"name": follower, "correlationId": "${order.id}", "input": {"id": "${$.order.id}", "no": "${nothing}"}}
    handler = conductor.handler(event, action("start_workflow", **details))
    sent = conductor.ended(conductor.start(sender, {"order": {"id": 7}}, taskToDomain={"*": "north"}))["tasks"][0]

    (execution,) = conductor.executions(handler)
    has(execution, status="COMPLETED", messageId=sent["taskId"])
    given = {"id": 7, "no": None, "conductor.event.messageId": sent["taskId"], "conductor.event.name": event}
    has(conductor.read(started_by(execution)), input=given, correlationId="7", event=event, taskToDomain={"*": "north"})


def test_a_handler_completes_the_task_that_sent_its_message(conductor):
    name = conductor.register(event_task(asyncComplete=True, inputParameters={"task": "${CPEWF_TASK_ID}"}))
    conductor.handler(f"conductor:{name}:send", action("complete_task", taskId="${task}", output={"of": "${sink}"}))
    ended = conductor.ended(conductor.start(name))
    has(ended, status="COMPLETED")
    has(ended["output"], of="conductor", taskId=ended["tasks"][0]["taskId"], event_produced=None)


def test_a_reply_that_comes_before_its_task_has_begun_is_kept(api, conductor, code):
    workflow = conductor.run(task("first", "HUMAN"), task("paid", "WAIT"))
    reply = action("complete_task", workflowId="${workflow}", taskRefName="paid", output={"cents": "${cents}"})
    handler = conductor.handler(f"waitpoint:{code}", reply)
    for count, effect in enumerate(("KEPT_UNTIL_IT_BEGINS", "ALREADY_ENDED"), 1):
        api.publish(code, payload={"workflow": workflow, "cents": count})
        assert conductor.executions(handler, count)[-1]["actions"][0]["output"]["effect"] == effect
    assert statuses(conductor.read(workflow)) == ["IN_PROGRESS"]

    conductor.update(workflow, "first")
    ended = conductor.ended(workflow)
    assert (statuses(ended), ended["output"]["cents"]) == (["COMPLETED", "COMPLETED"], 1)


def test_each_action_shows_its_target_and_outcome(api, conductor, code):
    workflow = conductor.run(task("paid", "WAIT"))
    lost = action("complete_task", workflowId="${wrong.path}", taskRefName="paid")
    details = {"workflowId": "${text.workflow}", "taskRefName": "paid", "reasonForIncompletion": "card ${text.card}"}
    handler = conductor.handler(f"waitpoint:{code}", lost, action("fail_task", **details) | {"expandInlineJSON": True})
    api.publish(code, payload={"text": json.dumps({"workflow": workflow, "card": "declined"})})

    (execution,) = conductor.executions(handler)
    has(execution, status="FAILED")
    first, second = execution["actions"]
    has(first, status="FAILED", target={"workflowId": None, "taskId": None, "taskRefName": "paid"})
    has(second, status="COMPLETED", target={"workflowId": workflow, "taskId": None, "taskRefName": "paid"})
    has(conductor.ended(workflow), status="FAILED", reasonForIncompletion="card declined")


def test_only_true_and_positive_numbers_pass_a_condition(api, conductor, code, starting):
    expected = [
        ({"condition": "$.status == 'PAID' && $.text.inner.length == 2"}, "COMPLETED"),
        ({"condition": "$.cents", "evaluatorType": "graaljs"}, "COMPLETED"),
        ({"condition": True, "active": "true"}, "COMPLETED"),
        ({"condition": "cents", "evaluatorType": "value-param"}, "COMPLETED"),
        ({"condition": "status", "evaluatorType": "value-param"}, "SKIPPED"),
        ({"condition": "$.status"}, "SKIPPED"),
        ({"condition": "-$.cents"}, "SKIPPED"),
        ({"condition": "typeof process != 'undefined' || typeof require != 'undefined'"}, "SKIPPED"),
        ({"condition": "$.no.such.member"}, "FAILED"),
        ({"condition": "while ($.cents);"}, "FAILED"),
        ({"condition": "for (var all = []; $.cents; ) all.push('x'.repeat(1e6) + all.length)"}, "FAILED"),
    ]
    handlers = [conductor.handler(f"waitpoint:{code}", starting, **fields) for fields, _ in expected]
    api.publish(code, payload={"status": "PAID", "cents": 5, "text": '{"inner": [1, 2]}'})
    for handler, (_, status) in zip(handlers, expected, strict=True):
        (execution,) = conductor.executions(handler)
        assert (execution["status"], len(execution["actions"])) == (status, status == "COMPLETED"), execution
        assert bool(execution["error"]) == (status == "FAILED")


def test_a_change_applies_to_the_next_message(api, conductor, code, starting):
    event = f"waitpoint:{code}"
    handler, witness = conductor.handler(event, starting, active=None), conductor.handler(event, starting)
    api.publish(code, payload="inactive")
    api.put("/api/event", handler | {"active": True}).expect(200)
    api.publish(code, payload="active")
    api.put("/api/event", handler | {"active": True, "description": "saved again"}).expect(200)
    api.publish(code, payload="saved again")
    conductor.remove(handler)
    api.publish(code, payload="deleted")
    conductor.executions(witness, 4)
    assert {execution["payload"] for execution in conductor.executions(handler, 2)} == {"active", "saved again"}


def test_a_workflow_that_starts_itself_is_stopped(api, conductor):
    name = unique("loop")
    conductor.register(event_task(), name=name)
    conductor.handler(f"conductor:{name}:send", action("start_workflow", name=name))
    conductor.start(name)
    (last,) = eventually(lambda: api.items("/v1/runs", name=name, status="FAILED"), "the loop to be cut")
    assert "LOOP_LIMIT" in last["error"]
    api.listed("/v1/runs", 33, name=name)


def test_a_publisher_cannot_choose_a_sink_through_a_handler(api, conductor, code):
    name = conductor.register(event_task(sink="${workflow.input.to}"))
    handler = conductor.handler(f"waitpoint:{code}", action("start_workflow", name=name, input={"to": "${to}"}))
    api.account("OPERATOR").publish(code, payload={"to": "sqs:payroll"})
    assert "allow.targets" in conductor.ended(started_by(conductor.executions(handler)[0]))["reasonForIncompletion"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"event": "kafka:orders"}, "does not listen"),
        ({"event": "amqp:orders"}, "amqp_queue"),
        ({"event": "orders"}, "conductor:<workflow>:<name>"),
        ({"condition": "$.a =="}, "SyntaxError"),
        ({"condition": "True"}, "True is not defined"),
        ({"condition": "True", "evaluatorType": "python"}, "JavaScript"),
        ({"actions": []}, "actions has 0"),
        ({"actions": [action("terminate_workflow", workflowId="x")]}, "terminate_workflow"),
        ({"actions": [action("complete_task", workflowId="x")]}, "taskRefName"),
    ],
)
def test_a_handler_is_refused_with_its_cause(api, fields, words):
    handler = {"name": "refused", "event": "conductor:a:b", "actions": [action("start_workflow", name="x")]}
    refused(api.post("/api/event", handler | fields), 400, words)
