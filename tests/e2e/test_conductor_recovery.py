"""Conductor workflows and handlers on AWS, when a function dies or the stream loses a change."""

import pytest

from support.common import HOUR, has
from support.conductor import action, event_task, started_by, task

pytestmark = [pytest.mark.hosts("stack"), pytest.mark.profile("clock"), pytest.mark.usefixtures("mended")]


def test_a_task_completes_although_its_delivery_woke_nothing(host, conductor):
    host.control("stream", {"mode": "drop"})
    workflow = conductor.run(event_task())
    host.control("schedules")
    conductor.delivery(workflow, "DELIVERED")
    has(conductor.read(workflow), status="RUNNING")
    host.clock.advance(HOUR)
    has(conductor.ended(workflow), status="COMPLETED")


def test_a_handler_that_dies_after_its_action_starts_one_workflow(host, api, conductor, code):
    name = conductor.register(task("rest", "WAIT"))
    handler = conductor.handler(f"waitpoint:{code}", action("start_workflow", name=name))
    host.control("faults", {"killAfterPut": {"function": "deliver", "pkPrefix": "run_"}})
    api.publish(code)
    (run,) = api.listed("/v1/runs", 1, name=name)
    host.control("faults", {})
    host.control("schedules")
    assert started_by(conductor.executions(handler)[0]) == run["id"]
    assert len(api.items("/v1/runs", name=name)) == 1
