"""Skip events in a workflow."""

import pytest

from support.common import has
from support.flows import Flow, child, statuses, task

DONE, SKIP = "SUCCEEDED", "SKIPPED"

# Each step is (sources, skipOn, onSkip). Then come the events in order, and how the steps end.
CASES = {
    "no skip event": ([("a", "x", None), ("b", "x", None)], "a b", [DONE, DONE]),
    "starts a run": ([("a", "x", None), ("x", "", None)], "x", [SKIP, DONE]),
    "joins a run that is gathering": ([("a b", "x", "NEXT"), ("c", "", None)], "a x c", [SKIP, DONE]),
    "beats a source": ([("a", "", None), ("x", "x", None)], "a x", [DONE, SKIP]),
    "comes too late": ([("a", "", None), ("b", "x", None), ("c", "", None)], "a b x c", [DONE, DONE, DONE]),
    "passes to a step that takes it": (
        [("a", "", None), ("b", "x", None), ("c", "", None), ("x", "", None), ("d", "", None)],
        "a x d",
        [DONE, SKIP, SKIP, DONE, DONE],
    ),
    "skips a step that both takes and skips it": (
        [("a", "x", None), ("x", "x", None), ("x c", "", None)],
        "x c",
        [SKIP, SKIP, DONE],
    ),
    "passes every step": ([("a", "", None), ("b", "x", None), ("c", "", None)], "a x", [DONE, SKIP, SKIP]),
    "next": ([("a", "", None), ("b", "x", "NEXT"), ("c", "", None)], "a x c", [DONE, SKIP, DONE]),
    "next does not reuse it": ([("a", "", None), ("b", "x", "NEXT"), ("c", "x", None)], "a x c", [DONE, SKIP, DONE]),
    "finish": ([("a", "", None), ("b", "x", "FINISH"), ("x", "", None)], "a x", [DONE, SKIP, SKIP]),
    "finish at the start": ([("a", "x", "FINISH"), ("x", "", None)], "x", [SKIP, SKIP]),
}


@pytest.mark.parametrize(("steps", "events", "expected"), CASES.values(), ids=CASES)
def test_a_skip_event(api, receiver, steps, events, expected):
    flow = Flow(api)
    flow.save(
        *(
            flow.step(sources, skip, name=f"step {number}", onSkip=mode, actions=[receiver.action(body=[number])])
            for number, (sources, skip, mode) in enumerate(steps)
        )
    )
    for name in events.split():
        flow.send(name)
    run = flow.outcome()
    assert (run["status"], statuses(run)) == ("SUCCEEDED", expected)
    acted = [[number] for number, status in enumerate(expected) if status == DONE]
    assert len(run["deliveries"]) == len(acted)
    if acted:
        assert sorted(request.json for request in receiver.received(len(acted))) == acted


def test_a_skip_event_is_matched_like_a_source_and_needs_the_runs_key(api):
    flow = Flow(api)
    origin = {"sourceType": "Partition", "sourceName": "eu"}
    skip = {"eventCode": f"{flow.name}.x", **origin, "filter": [{"parameter": "$.status", "value": "FAILED"}]}
    flow.save(flow.step("a"), flow.step("b", skipOn=[skip]))
    flow.send("a")
    fitting = origin | {"payload": {"status": "FAILED"}}
    for miss in ({"sourceType": "Integration"}, {"sourceName": "us"}, {"payload": {"status": "OK"}}, {"key": "other"}):
        flow.send("x", **fitting | miss)
    event = flow.send("x", **fitting)
    run = flow.outcome()
    assert (statuses(run), run["output"]["event"]) == ([DONE, SKIP], event)


def test_a_skip_event_never_passes_over_a_task_step(api, approver):
    flow = Flow(api)
    ask = task(api, "WAIT_APPROVAL", {"allowedOperatorIds": [approver.name]})
    flow.save(flow.step("a", "x"), {"name": "ask", "task": ask}, flow.step("b", "x"))
    flow.send("x")
    approver.decide(child(api, flow.only_run(), 1), "APPROVE").expect(200)
    has(child(api, flow.only_run(), 2), status="WAITING")
    flow.send("b")
    assert statuses(flow.outcome()) == [SKIP, DONE, DONE]


def test_finish_skips_a_task_step_too(api, code):
    flow = Flow(api)
    name = task(api, "PUBLISH", {"eventCode": code})
    flow.save(flow.step("a", "x", onSkip="FINISH"), {"name": "announce", "task": name})
    flow.send("x")
    assert statuses(flow.outcome()) == [SKIP, SKIP]
    assert api.items("/v1/runs", name=name) == []
