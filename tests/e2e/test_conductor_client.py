"""conductor-python, unmodified, signed in with a Waitpoint key."""

import pytest
from conductor.client.configuration.configuration import Configuration
from conductor.client.configuration.settings.authentication_settings import AuthenticationSettings
from conductor.client.http.api.event_resource_api import EventResourceApi
from conductor.client.http.api_client import ApiClient
from conductor.client.http.models import (
    Action,
    EventHandler,
    StartWorkflowRequest,
    TaskDetails,
    TaskResult,
    WorkflowDef,
    WorkflowTask,
)
from conductor.client.http.rest import ApiException
from conductor.client.orkes_clients import OrkesClients
from conductor.client.workflow.conductor_workflow import ConductorWorkflow
from conductor.client.workflow.task.event_task import ConductorEventTask
from conductor.client.workflow.task.human_task import HumanTask
from conductor.client.workflow.task.wait_task import WaitTask

from support.common import eventually, unique
from support.conductor import refused

pytestmark = pytest.mark.hosts("local", "stack")


@pytest.fixture
def configuration(api):
    admin = api.account("ADMIN")
    login = AuthenticationSettings(key_id=admin.key_id, key_secret=admin.key)
    return Configuration(server_api_url=f"{api.url}/api", authentication_settings=login)


@pytest.fixture
def clients(configuration):
    return OrkesClients(configuration)


def definition(name, *kinds, version=1):
    tasks = [
        WorkflowTask(name="task", task_reference_name=f"t{number}", type=kind, sink="conductor")
        for number, kind in enumerate(kinds)
    ]
    return WorkflowDef(name=name, version=version, tasks=tasks)


def completed(workflows, workflow):
    eventually(lambda: workflows.get_workflow_status(workflow).status == "COMPLETED", "the workflow to complete")
    return workflows.get_workflow(workflow)


def test_definitions(clients):
    metadata, name = clients.get_metadata_client(), unique("my flow")
    metadata.register_workflow_def(definition(name, "EVENT"), overwrite=False)
    with pytest.raises(ApiException) as conflict:
        metadata.register_workflow_def(definition(name, "WAIT"), overwrite=False)
    assert conflict.value.status == 409
    metadata.update_workflow_def(definition(name, "HUMAN", version=2))
    assert [metadata.get_workflow_def(name, version).tasks[0].type for version in (1, None)] == ["EVENT", "HUMAN"]
    metadata.unregister_workflow_def(name, 2)
    assert [found.version for found in metadata.get_all_workflow_defs() if found.name == name] == [1]


def test_starting_updating_and_terminating(clients):
    workflows, tasks, name = clients.get_workflow_client(), clients.get_task_client(), unique("my flow")
    clients.get_metadata_client().register_workflow_def(definition(name, "WAIT", "HUMAN", "WAIT"))
    workflow = workflows.start_workflow(StartWorkflowRequest(name=name, input={"n": 1}, correlation_id="order 7"))
    (first,) = workflows.get_workflow(workflow).tasks
    result = TaskResult(workflow_instance_id=workflow, task_id=first.task_id, status="COMPLETED", output_data={"a": 1})
    assert tasks.update_task(result) == first.task_id
    assert tasks.get_task(tasks.update_task_by_ref_name(workflow, "t1", "COMPLETED", 2)).status == "COMPLETED"
    ended = tasks.update_task_sync(workflow, "t2", "COMPLETED", {"c": 3})
    assert [task.output_data for task in ended.tasks] == [{"a": 1}, {"result": 2}, {"c": 3}]
    status = workflows.get_workflow_status(workflow, include_output=True)
    assert (status.status, status.output, status.correlation_id) == ("COMPLETED", {"c": 3}, "order 7")

    other = workflows.start_workflow_by_name(name, {"n": 2}, version=1, correlationId="order 7")
    (running,) = workflows.workflowResourceApi.get_workflows2(name, "order 7")
    assert (running.workflow_id, running.input) == (other, {"n": 2})
    workflows.terminate_workflow(other, reason="no longer wanted")
    ended = workflows.get_workflow(other)
    assert (ended.status, ended.reason_for_incompletion) == ("TERMINATED", "no longer wanted")
    assert ended.tasks[0].status == "CANCELED"


def test_the_builder_and_a_handler(clients, configuration):
    events, workflows = EventResourceApi(ApiClient(configuration)), clients.get_workflow_client()
    flow = ConductorWorkflow(clients.get_workflow_executor(), unique("flow"), version=1)
    flow >> ConductorEventTask("ask", "question") >> HumanTask("answer") >> WaitTask("rest", wait_for_seconds=1)
    event = f"conductor:{flow.name}:question"
    reply = TaskDetails(workflow_id="${workflowInstanceId}", task_ref_name="answer", output={"of": "${workflowType}"})
    handler = EventHandler(unique("my handler"), event, "true", [Action("complete_task", complete_task=reply)])
    events.add_event_handler(handler)
    assert events.get_event_handlers_for_event(event) == []
    handler.active = True
    events.update_event_handler(handler)
    assert [found.to_dict() for found in events.get_event_handlers_for_event(event)] == [handler.to_dict()]

    assert completed(workflows, flow.start_workflow_with_input({})).tasks[1].output_data["of"] == flow.name
    flow.register(overwrite=True)
    assert completed(workflows, workflows.start_workflow_by_name(flow.name, {})).workflow_name == flow.name

    assert handler.name in [found.name for found in events.get_event_handlers()]
    events.remove_event_handler_status(handler.name)
    with pytest.raises(ApiException) as missing:
        events.update_event_handler(handler)
    assert missing.value.status == 404


def test_a_token_is_good_only_under_api_and_only_while_its_key_is(host, api):
    admin = api.account("ADMIN")
    signed = {"x-authorization": host.anonymous.post("/api/token", {"keySecret": admin.key}).expect(200)["token"]}
    host.anonymous.send("GET", "/api/event", headers=signed).expect(200)
    host.anonymous.send("GET", "/v1/events", headers=signed).expect(401)
    api.delete(f"/v1/accounts/{admin.name}/keys/{admin.key_id}").expect(204)
    assert host.anonymous.send("GET", "/api/event", headers=signed).json["error"] == "INVALID_TOKEN"
    refused(host.anonymous.post("/api/token", {"keyId": admin.key_id, "keySecret": admin.key}), 401)
