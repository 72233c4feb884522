"""Which run an event starts, joins or moves on, and what a step's actions are told."""

import pytest

from support.common import at_once, has, ids
from support.flows import Flow, child, define, ended, runs, statuses, task


@pytest.fixture
def flow(api):
    return Flow(api)


def taken(api, run, step=0):
    return child(api, run, step)["events"]


def test_steps_run_in_order_and_their_actions_see_the_earlier_events(api, flow, receiver):
    last = flow.step("c d", actions=[receiver.action()])
    flow.save(flow.step("a"), flow.step("b"), last, notify=[receiver.action()])
    flow.send("b")
    a = flow.send("a")
    run = flow.only_run()
    child(api, run, 1)
    assert statuses(api.read(run)) == ["SUCCEEDED", "WAITING", "PENDING"]
    _, b, d, c = (flow.send(name) for name in "cbdc")
    has(ended(api, run), status="SUCCEEDED", name=flow.name, version=1)
    messages = {request.json["type"]: request.json["data"] for request in receiver.received(2)}
    steps = {"a": {"event": a}, "b": {"event": b}, "cd": {"event": c}}
    assert messages["step.succeeded"] == {"runId": run["id"], "event": c, "events": [c, d], "steps": steps}
    has(messages["run.succeeded"], id=run["id"])


def test_nothing_falls_between_steps(api, flow):
    names = "abcdef"
    flow.save(*map(flow.step, names))
    for name in names:
        flow.send(name)
    assert statuses(flow.outcome()) == ["SUCCEEDED"] * 6


@pytest.mark.parametrize("by", ["correlationKey", "businessKey"])
def test_a_run_takes_only_events_with_its_key_and_an_empty_key_equals_only_itself(api, flow, by):
    flow.save(flow.step("a"), flow.step("b"), correlateBy=by)
    other = "businessKey" if by == "correlationKey" else "correlationKey"
    for key in ("x", None, "y"):
        api.publish(f"{flow.name}.a", **{by: key, other: "y"})
    last = {key: api.publish(f"{flow.name}.b", **{by: key, other: "x"}) for key in ("z", "y", None, "x")}
    closing = {next(iter(run["keys"]), None): run["output"]["event"] for run in flow.runs(3, status="SUCCEEDED")}
    assert closing == {key: last[key] for key in ("x", None, "y")}


def test_without_correlation_keys_do_not_matter(flow):
    flow.save(flow.step("a b"), flow.step("c"), correlateBy="none")
    for name, key in (("a", "x"), ("b", None), ("c", "y")):
        flow.send(name, key)
    has(flow.outcome(), status="SUCCEEDED")


def test_an_event_joins_the_oldest_run_that_is_missing_it(api, flow):
    flow.save(flow.step("a b"))
    a1, a2, elsewhere = flow.send("a"), flow.send("a"), flow.send("b", "other")
    b1, b2, b3 = (flow.send("b") for _ in range(3))
    flow.runs(2, status="SUCCEEDED")
    gathered = [taken(api, run) for run in flow.runs(4)]
    assert sorted(gathered, key=str) == sorted([[a1, b1], [a2, b2], [None, elsewhere], [None, b3]], key=str)


def test_two_sources_that_come_at_once_and_twice_give_one_run_and_one_action(api, flow, receiver):
    flow.save(flow.step("a b", actions=[receiver.action(body="${event.correlationKey}")]))
    keys = [str(key) for key in range(5)]
    for key in keys:
        sent = [{"eventCode": f"{flow.name}.{name}", "correlationKey": key, "idempotencyKey": key} for name in "abab"]
        at_once(*(lambda event=event: api.post("/v1/events", event).expect(200, 201) for event in sent))
    assert [len(run["deliveries"]) for run in flow.runs(5, status="SUCCEEDED")] == [1] * 5
    flow.runs(5)
    assert sorted(request.json for request in receiver.received(5)) == keys


@pytest.mark.parametrize("payload", [{"kind": "x"}, {"kind": "x", "urgent": True}], ids=["one", "both"])
def test_two_sources_of_one_code_give_one_action(api, flow, receiver, payload):
    filters = [{"parameter": "$.kind", "value": "x"}, {"parameter": "$.urgent", "value": True}]
    sources = [{"eventCode": f"{flow.name}.a", "filter": chosen} for chosen in filters]
    flow.save(flow.step("a", sources=sources, actions=[receiver.action(body="${event.id}")]))
    flow.send("a", payload={"kind": "y"})
    event = flow.send("a", payload=payload)
    assert len(flow.outcome()["deliveries"]) == 1
    assert [request.json for request in receiver.received()] == [event["id"]]


def test_lookback_takes_an_early_event_but_none_that_the_run_has_taken(api, flow, receiver):
    again = flow.step("b", name="again", lookbackSeconds=3000, actions=[receiver.action(body="${steps}")])
    flow.save(flow.step("a"), flow.step("b", lookbackSeconds=3000), again)
    early, first = flow.send("b"), flow.send("a")
    has(child(api, flow.only_run(), 2), status="WAITING")
    late = flow.send("b")
    assert receiver.received()[0].json == {"a": {"event": first}, "b": {"event": early}, "again": {"event": late}}


def test_the_event_that_ends_a_step_does_not_end_the_next(api, flow):
    flow.save(flow.step("a"), flow.step("b"), flow.step("b", name="again"))
    _, _, last = (flow.send(name) for name in "abb")
    assert flow.outcome()["output"]["event"] == last


def test_a_task_step_gets_its_input_and_events_count_from_its_start(api, flow, approver, receiver):
    ask = task(api, "WAIT_APPROVAL", {"allowedOperatorIds": [approver.name], "summary": "${input} ${event.payload}"})
    steps = [{"name": "ask", "task": ask, "input": "${steps.a.event.correlationKey}"}]
    flow.save(flow.step("a"), *steps, flow.step("b", actions=[receiver.action()]))
    flow.send("a", payload=7)
    approval = child(api, flow.only_run(), 1)
    has(approval, summary="k 7")
    meanwhile = flow.send("b")
    assert statuses(flow.only_run()) == ["SUCCEEDED", "WAITING", "PENDING"]
    approver.decide(approval, "APPROVE").expect(200)
    data = receiver.received()[0].json["data"]
    assert data["event"] == meanwhile
    has(data["steps"]["ask"]["output"]["approval"], status="APPROVED")
    has(runs(api, ask, 1)[0], parentRunId=data["runId"])


@pytest.mark.parametrize("cause", ["rejected", "unpublished"])
def test_a_task_step_that_fails_ends_the_run(api, flow, approver, cause):
    ask = define(api, "tasks", {"config": {"action": "WAIT_APPROVAL", "allowedOperatorIds": [approver.name]}})
    if cause == "rejected":
        api.post(f"/v1/tasks/{ask}/publish").expect(200)
    flow.save(flow.step("a"), {"name": "ask", "task": ask}, flow.step("b"))
    flow.send("a")
    if cause == "rejected":
        approver.decide(child(api, flow.only_run(), 1), "REJECT").expect(200)
    run = flow.outcome()
    assert (run["status"], statuses(run)) == ("FAILED", ["SUCCEEDED", "FAILED", "PENDING"])
    assert ask in run["error"]


def test_cancelling_a_run_cancels_its_task_and_that_tasks_approval(api, flow, approver):
    ask = task(api, "WAIT_APPROVAL", {"allowedOperatorIds": [approver.name]})
    flow.save(flow.step("a"), {"name": "ask", "task": ask})
    operator = api.account("OPERATOR")
    operator.publish(f"{flow.name}.a")
    run = flow.only_run()
    approval = child(api, run, 1)
    operator.cancel(run).expect(403)
    assert statuses(api.cancel(run).expect(200)) == ["SUCCEEDED", "CANCELLED"]
    approver.decide(approval, "APPROVE").expect(409)
    runs(api, ask, 1, status="CANCELLED")


def test_a_cancelled_run_gathers_no_more(api, flow):
    flow.save(flow.step("a b"))
    flow.send("a")
    api.cancel(flow.only_run()).expect(200)
    b = flow.send("b")
    assert taken(api, flow.runs(1, status="RUNNING")[0]) == [None, b]


@pytest.mark.parametrize("change", ["edit", "disable", "delete"])
def test_open_runs_keep_their_version_even_while_they_gather(api, flow, change):
    steps = [flow.step("a b"), flow.step("c")]
    flow.save(*steps)
    for name, key in (("a", "gathering"), ("a", "further"), ("b", "further")):
        flow.send(name, key)
    if change == "edit":
        flow.save(flow.step("x"))
        has(flow.save(flow.step("y")), version=3)
    elif change == "disable":
        flow.save(*steps, enabled=False)
    else:
        api.delete(flow.path).expect(204)
    for name, key in (("a", "new"), ("b", "new"), ("b", "gathering"), ("c", "gathering"), ("c", "further")):
        flow.send(name, key)
    finished = flow.runs(2, status="SUCCEEDED")
    assert [(run["version"], statuses(run)) for run in finished] == [(1, ["SUCCEEDED"] * 2)] * 2
    assert ids(flow.runs(2)) == ids(finished)


def test_after_an_edit_an_event_joins_an_old_run_before_it_starts_a_new_one(api, flow):
    flow.save(flow.step("a b"))
    a = flow.send("a")
    flow.save(flow.step("b"))
    first, second = flow.send("b"), flow.send("b")
    outputs = {run["version"]: run["output"] for run in flow.runs(2, status="SUCCEEDED")}
    assert outputs == {1: {"event": first, "events": [a, first]}, 2: {"event": second, "events": None}}


@pytest.mark.hosts("local", "stack")
def test_a_workflow_is_saved_with_its_defaults_and_checked(api, flow):
    plain = {"name": "a", "sources": [{"eventCode": flow.name}]}
    saved = flow.save(plain)
    has(saved, correlateBy="correlationKey", timeoutSeconds=2592000, enabled=True)
    has(saved["steps"][0], combine="ANY", onSkip="PASS_ON", timeoutSeconds=None, lookbackSeconds=0)
    many = [flow.step(f"s{number}") for number in range(51)]
    flow.save(*many[:50])
    for steps, field in (
        ([], "steps"),
        (many, "steps"),
        ([plain, plain], "steps[1].name"),
        ([{"name": "a", "task": "t"}], "steps[0].task"),
        ([{"name": "a"}], "steps[0].sources"),
        ([plain | {"onSkip": "STOP"}], "steps[0].onSkip"),
        ([plain | {"lookbackSeconds": 31 * 86400}], "steps[0].lookbackSeconds"),
        ([plain, plain | {"name": "b", "task": "t"}], "steps[1].sources"),
    ):
        api.put(flow.path, {"steps": steps}).refuses(field)
    has(api.get(flow.path).expect(200), version=2)


@pytest.mark.hosts("local", "stack")
def test_a_run_may_take_more_events_than_fit_in_one_record(api, flow, receiver):
    names = [f"s{number}" for number in range(30)]
    action = receiver.action(body=["${steps.s0.event.id}", "${steps.s29.event.id}"])
    flow.save(*map(flow.step, names[:-1]), flow.step(names[-1], actions=[action]))
    events = [flow.send(name, payload="x" * 16382) for name in names]
    assert receiver.received()[0].json == ids([events[0], events[-1]])
