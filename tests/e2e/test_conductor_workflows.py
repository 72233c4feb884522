"""Conductor workflows: the EVENT task, WAIT and HUMAN, and task updates."""

import json
from pathlib import Path
from urllib.parse import quote

import pytest

from support.common import DAY, HOUR, at_once, eventually, has, unique
from support.conductor import Conductor, event_task, refused, statuses, task

pytestmark = pytest.mark.hosts("local", "stack")

CASES = json.loads(Path(__file__).with_name("conductor_event_task.json").read_text())


def messages(api, workflow):
    return api.items("/v1/events", eventCode="conductor.message", correlationKey=workflow)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_event_task(api, conductor, case):
    given, error = case["workflow"], case["expect"].get("error", "")
    definition = {"name": given["name"], "version": given["version"], "tasks": [case["task"]]}
    registered = api.put("/api/metadata/workflow", [definition])
    if error.startswith("register"):
        refused(registered, 400, "tasks[0]")
        return
    registered.expect(200)
    fields = {name: given[name] for name in ("version", "correlationId", "taskToDomain")}
    workflow = conductor.start(given["name"], given["input"], **fields)
    if error:
        ended = conductor.ended(workflow)
        assert (ended["status"], statuses(ended), messages(api, workflow)) == ("FAILED", ["FAILED"], [])
        assert "sink" in ended["reasonForIncompletion"]
        return

    expected = json.loads(json.dumps(case["expect"]).replace(given["workflowId"], workflow))
    conductor.delivery(workflow, "DELIVERED")
    (sent,) = (conductor.ended if expected["status"] == "COMPLETED" else conductor.read)(workflow)["tasks"]
    has(sent, status=expected["status"], outputData=expected["output"])
    (message,) = messages(api, workflow)
    has(message, payload=expected["published"], businessKey=expected["queue"], idempotencyKey=sent["taskId"])


def test_tasks_pass_data_along_and_the_run_reads_under_v1(api, conductor):
    parameters = {"by": "${ask.output.by}", "line": "to ${workflow.input.to}", "own": "${CPEWF_TASK_ID}"}
    name = unique("flow")
    conductor.register(
        task("ask", "HUMAN"),
        event_task(sink=f"conductor:{name}:done", inputParameters=parameters),
        name=name,
        inputTemplate={"to": [{"a": 1}]},
        outputParameters={"said": "${send.output.line}", "asked": "${ask.status}"},
    )
    workflow = conductor.start(name)
    assert statuses(conductor.read(workflow)) == ["IN_PROGRESS"]
    conductor.update(workflow, "ask", by="Zoë")

    ended, output = conductor.ended(workflow), {"said": 'to [{"a":1}]', "asked": "COMPLETED"}
    has(ended, status="COMPLETED", output=output)
    sent = ended["tasks"][1]
    has(sent["outputData"], by="Zoë", own=sent["taskId"], event_produced=f"conductor:{name}:done")
    assert api.get(f"/api/tasks/{sent['taskId']}").expect(200) == sent
    run = api.get(f"/v1/runs/{workflow}").expect(200)
    has(run, name=name, status="SUCCEEDED", output=output)
    assert [delivery["id"] for delivery in run["deliveries"]] == [sent["taskId"]]


@pytest.mark.profile("clock")
def test_an_async_task_publishes_once_however_often_and_late_it_is_looked_at(host, api, conductor):
    workflow = conductor.run(event_task(asyncComplete=True))
    delivery = conductor.delivery(workflow, "DELIVERED")
    for progress in range(3):
        conductor.update(workflow, "send", "IN_PROGRESS", progress=progress)
        host.clock.advance(HOUR)
        assert statuses(conductor.read(workflow)) == ["IN_PROGRESS"]
    assert len(messages(api, workflow)) == 1
    assert conductor.delivery(workflow, "DELIVERED") == delivery

    host.clock.advance(31 * DAY)
    assert conductor.update(workflow, "send", done=True) == delivery["id"]
    ended = conductor.read(workflow)
    has(ended, status="COMPLETED")
    has(ended["output"], progress=2, done=True, sink="conductor")
    assert messages(api, workflow) == []


def test_an_update_by_id_replaces_the_output_and_the_first_ending_is_final(api, conductor):
    workflow = conductor.run(event_task(asyncComplete=True), task("rest", "WAIT"))
    result = {"taskId": conductor.read(workflow)["tasks"][0]["taskId"], "workflowInstanceId": workflow}
    large = {"text": "é" * 20_000}
    assert api.post("/api/tasks", result | {"status": "COMPLETED", "outputData": large}).text == result["taskId"]
    assert api.post("/api/tasks", result | {"status": "FAILED"}).status == 200
    assert conductor.update(workflow, "send", "FAILED") == ""
    eventually(lambda: statuses(conductor.read(workflow)) == ["COMPLETED", "IN_PROGRESS"], "the next task")
    assert conductor.read(workflow)["tasks"][0]["outputData"] == large
    refused(api.post("/api/tasks", {"taskId": "nothing", "status": "COMPLETED"}), 404)
    refused(api.post(f"/api/tasks/{workflow}/nothing/COMPLETED"), 404, "nothing")
    refused(api.post(f"/api/tasks/{workflow}/send/COMPLETED/sync"), 404, "ended")


def test_of_two_updates_at_once_exactly_one_is_taken(conductor):
    workflow = conductor.run(task("ask", "HUMAN"))
    completed, failed = at_once(
        lambda: conductor.update(workflow, "ask"), lambda: conductor.update(workflow, "ask", "FAILED")
    )
    assert bool(completed) != bool(failed)
    has(conductor.ended(workflow), status="COMPLETED" if completed else "FAILED")


def test_an_update_for_a_task_that_has_not_begun_is_kept(api, conductor):
    workflow = conductor.run(task("first", "WAIT"), task("second", "WAIT"))
    conductor.update(workflow, "second", early=True)
    assert statuses(conductor.read(workflow)) == ["IN_PROGRESS"]
    api.post(f"/api/tasks/{workflow}/COMPLETED/signal", {}).expect(200)
    has(conductor.ended(workflow), status="COMPLETED", output={"early": True})


def test_an_optional_task_that_fails_lets_the_workflow_go_on(conductor):
    too_large = event_task("large", optional=True, inputParameters={"text": "${workflow.input.text}"})
    unknown = event_task("unknown", "redis:orders", optional=True)
    ended = conductor.ended(conductor.run(too_large, unknown, event_task(), given={"text": "x" * 20_000}))
    assert (ended["status"], statuses(ended)) == ("COMPLETED", ["COMPLETED_WITH_ERRORS"] * 2 + ["COMPLETED"])
    assert "the limit is 16384" in ended["tasks"][0]["reasonForIncompletion"]
    assert "the providers are" in ended["tasks"][1]["reasonForIncompletion"]


@pytest.mark.profile("clock")
def test_time_ends_a_wait_and_a_workflow(host, conductor):
    until = host.clock.now(plus=2 * HOUR).strftime("%Y-%m-%d %H:%M UTC")
    by_duration = conductor.run(task("rest", "WAIT", inputParameters={"duration": "1 hour"}), timeoutSeconds=60)
    by_date = conductor.run(task("rest", "WAIT", inputParameters={"until": until}))
    limited = conductor.run(task("rest", "WAIT"), timeoutSeconds=60, timeoutPolicy="TIME_OUT_WF")
    both = conductor.run(task("rest", "WAIT", inputParameters={"until": until, "duration": "1s"}))
    assert statuses(conductor.ended(both)) == ["FAILED_WITH_TERMINAL_ERROR"]
    has(conductor.read(by_duration), status="RUNNING")

    host.clock.advance(HOUR + 1)
    has(conductor.ended(by_duration), status="COMPLETED")
    has(conductor.ended(limited), status="TIMED_OUT")
    has(conductor.read(by_date), status="RUNNING")
    host.clock.advance(HOUR)
    has(conductor.ended(by_date), status="COMPLETED")


def test_a_running_workflow_keeps_its_definition(api, conductor):
    name = conductor.register(task("ask", "HUMAN"), event_task(inputParameters={"from": "first"}))
    workflow = conductor.start(name)
    refused(api.post("/api/metadata/workflow", {"name": name, "tasks": [event_task()]}), 409, "overwrite")
    conductor.register(event_task(), name=name)
    api.delete(f"/api/metadata/workflow/{quote(name)}/1").expect(200)
    refused(api.post("/api/workflow", {"name": name}), 404, name)
    conductor.update(workflow, "ask")
    assert conductor.ended(workflow)["output"]["from"] == "first"
    audited = [entry["action"] for entry in api.items("/v1/audit") if entry["target"] in (name, workflow)]
    assert audited == ["TASK_UPDATED", "DELETED", "SAVED", "SAVED"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"tasks": [task("call", "HTTP")]}, "tasks[0].type is HTTP"),
        ({"tasks": [{"name": "work", "taskReferenceName": "work"}]}, "SIMPLE"),
        ({"tasks": []}, "tasks has 0"),
        ({"tasks": [event_task(), event_task()]}, "repeats the name send"),
        ({"tasks": [event_task(inputParameters={"key": "${AWS_SECRET_ACCESS_KEY}"})]}, "AWS_SECRET_ACCESS_KEY"),
        ({"tasks": [event_task()], "failureWorkflow": "undo"}, "failureWorkflow"),
    ],
)
def test_a_definition_is_refused_with_its_cause(api, fields, words):
    reply = api.post("/api/metadata/workflow", {"name": "refused", **fields})
    refused(reply, 400, words)
    assert reply.json["validationErrors"][0]["path"]


def test_no_expression_reads_the_environment(conductor):
    parameters = {"env": "${workflow.env.PATH}", "secret": "${workflow.secrets.PATH}"}
    ended = conductor.ended(conductor.run(event_task(sink="conductor:${PATH}", inputParameters=parameters)))
    has(ended["output"], env=None, secret=None, sink="conductor:null")


def test_a_start_with_an_idempotency_key_is_made_once(api, conductor):
    name, key = conductor.register(task("rest", "WAIT")), unique("key")
    assert conductor.start(name, idempotencyKey=key) == conductor.start(name, idempotencyKey=key)
    refused(api.post("/api/workflow", {"name": name, "idempotencyKey": key, "idempotencyStrategy": "FAIL"}), 409)


def test_an_operator_starts_what_it_may_and_reads_only_the_status(api, conductor):
    name = conductor.register(event_task(sink="${workflow.input.to}"))
    later = conductor.register(task("ask", "HUMAN"), event_task(sink="${ask.output.to}"))
    operator = api.account("OPERATOR", allow={"tasks": [name, later], "targets": [f"conductor:{name}:ours"]})
    workflow = Conductor(operator).start(name, {"to": "conductor:ours"})
    has(conductor.ended(workflow), status="COMPLETED", createdBy=operator.name)
    status = operator.get(f"/api/workflow/{workflow}/status", includeOutput="true").expect(200)
    assert status == {"workflowId": workflow, "correlationId": None, "status": "COMPLETED"}

    refused(operator.post("/api/workflow", {"name": name, "input": {"to": "sqs:payroll"}}), 403, "allow.targets")
    refused(operator.post("/api/workflow", {"workflowDef": {"name": name, "tasks": [event_task()]}}), 403, "ADMIN")
    other = conductor.register(event_task())
    refused(operator.post("/api/workflow", {"name": other}), 403, "allow.tasks")
    refused(operator.get(f"/api/workflow/{conductor.start(other)}/status"), 403, "allow.tasks")
    workflow = Conductor(operator).start(later)
    conductor.update(workflow, "ask", to="sqs:payroll")
    assert "allow.targets" in conductor.ended(workflow)["reasonForIncompletion"]


def test_the_sink_action_publishes_to_a_conductor_sink(api):
    sink = f"conductor:{unique('orders')}"
    delivery = api.delivery(api.trigger({"type": "sink", "sink": sink}), "DELIVERED")
    (message,) = api.items("/v1/events", eventCode="conductor.message", businessKey=sink)
    assert (message["idempotencyKey"], message["payload"]["type"]) == (delivery["id"], "wait.resumed")
