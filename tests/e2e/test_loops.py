"""Definitions that feed themselves are cut short, and those that only fan out are not."""

import pytest

from support.common import eventually
from support.flows import Flow, define, task

pytestmark = [pytest.mark.hosts("local", "stack"), pytest.mark.profile("load")]


def test_a_workflow_that_starts_itself_is_cut_past_depth_32(api):
    flow = Flow(api)
    again = {"type": "publish", "eventCode": f"{flow.name}.a", "suppressSameInbound": False}
    flow.save(flow.step("a", actions=[again]))
    flow.send("a")

    def dead():
        latest = api.get("/v1/runs", name=flow.name, limit=1).expect(200)["items"]
        return [delivery for run in latest for delivery in run["deliveries"] if delivery["status"] == "DEAD"]

    assert "LOOP_LIMIT" in eventually(dead, "the loop to be cut")[0]["lastError"]
    flow.runs(33)


def test_a_loop_through_a_task_step_is_cut_too(api):
    flow = Flow(api)
    again = task(api, "PUBLISH", {"eventCode": f"{flow.name}.a", "suppressSameInbound": False})
    flow.save(flow.step("a"), {"name": "again", "task": again})
    flow.send("a")
    assert "LOOP_LIMIT" in flow.runs(1, status="FAILED")[0]["error"]
    flow.runs(33)


@pytest.mark.hosts("local")
def test_a_loop_through_a_timeout_handler_is_cut_too(api, code):
    source = define(api, "event-sources", {"eventCode": code, "eventTimeoutSeconds": 0})
    again = {"type": "publish", "eventCode": code, "suppressSameInbound": False}
    define(api, "timeout-handlers", {"eventSource": source, "actions": [again]})
    api.publish(code)

    def dead():
        holds = api.items(f"/v1/event-sources/{source}/events")
        return [delivery for hold in holds for delivery in hold["deliveries"] if delivery["status"] == "DEAD"]

    assert "LOOP_LIMIT" in eventually(dead, "the loop to be cut")[0]["lastError"]
    api.listed("/v1/events", 33, eventCode=code)


def test_by_default_a_workflow_does_not_echo_its_own_event(api):
    flow = Flow(api)
    flow.save(flow.step("a", actions=[{"type": "publish", "eventCode": f"{flow.name}.a", "correlationKey": "k"}]))
    flow.send("a")
    eventually(lambda: flow.outcome()["deliveries"][0]["status"] == "DELIVERED", "the action")
    api.listed("/v1/events", 1, eventCode=f"{flow.name}.a")


def test_many_runs_of_one_workflow_from_one_event_are_no_loop(api, code):
    for layer, width in enumerate((10, 5)):
        action = {"type": "publish", "eventCode": f"{code}.{layer + 1}", "suppressSameInbound": False}
        step = {"name": "spread", "sources": [{"eventCode": f"{code}.{layer}"}], "actions": [action] * width}
        define(api, "workflows", {"steps": [step]})
    api.publish(f"{code}.0")
    api.listed("/v1/events", 50, eventCode=f"{code}.2")
