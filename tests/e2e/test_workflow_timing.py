"""A workflow's deadlines, and that outcomes depend on stamps and not on the stream's lag."""

from datetime import timedelta

import pytest

from support.clock import stamp
from support.common import DAY, HOUR, has
from support.flows import Flow, child, ended, statuses, task
from support.sources import Source

pytestmark = [pytest.mark.hosts("local", "stack"), pytest.mark.profile("clock")]


def test_a_source_that_comes_a_day_late_starts_a_run_of_its_own(host, api, receiver):
    flow = Flow(api)
    flow.save(flow.step("a b", timeoutSeconds=HOUR, actions=[receiver.action()]))
    flow.send("b")
    first = flow.only_run()
    host.clock.advance(DAY)
    a = flow.send("a")
    [late] = flow.runs(1, status="TIMED_OUT")
    has(late, id=first["id"], deliveries=[])
    assert statuses(late) == ["TIMED_OUT"]
    assert child(api, flow.runs(1, status="RUNNING")[0])["events"] == [a, None]
    assert receiver.requests == []


def test_a_steps_deadline_counts_from_the_end_of_the_step_before(host, api, receiver):
    flow = Flow(api)
    steps = [flow.step("a"), flow.step("b"), flow.step("c", timeoutSeconds=HOUR), flow.step("d")]
    flow.save(*steps, notify=[receiver.action(on=["TIMED_OUT"])])
    flow.send("a")
    host.clock.advance(DAY)
    b = flow.send("b")
    assert stamp(child(api, flow.only_run(), 2)["deadline"]) == stamp(b["receivedAt"]) + timedelta(hours=1)
    host.clock.advance(HOUR + 1)
    message = receiver.received()[0].json
    assert message["type"] == "run.timed_out"
    assert statuses(message["data"]) == ["SUCCEEDED", "SUCCEEDED", "TIMED_OUT", "PENDING"]


@pytest.mark.parametrize("during", ["gathering", "waiting", "task"])
def test_the_runs_timeout_ends_whatever_step_it_is_on(host, api, approver, during):
    flow = Flow(api)
    ask = {"name": "ask", "task": task(api, "WAIT_APPROVAL", {"allowedOperatorIds": [approver.name]})}
    second = ask if during == "task" else flow.step("c", timeoutSeconds=DAY)
    flow.save(flow.step("a b" if during == "gathering" else "a"), second, timeoutSeconds=HOUR)
    flow.send("a")
    step = int(during != "gathering")
    record = child(api, flow.only_run(), step)
    host.clock.advance(HOUR + 1)
    assert statuses(flow.runs(1, status="TIMED_OUT")[0])[step] == "TIMED_OUT"
    has(api.closed(record), status="CANCELLED" if during == "task" else "TIMED_OUT")


def test_lookback_reaches_only_as_far_as_it_says(host, api):
    flow = Flow(api)
    flow.save(flow.step("a"), flow.step("b", lookbackSeconds=HOUR))
    flow.send("b")
    host.clock.advance(HOUR + 1)
    recent = flow.send("b")
    flow.send("a")
    assert flow.outcome()["output"]["event"] == recent


@pytest.fixture(params=["instant", "ten minutes behind"])
def catch_up(request, host):
    """Holds the stream back, in one of the two cases, until it is called."""
    if request.param == "instant":
        yield lambda: None
        return
    host.control("drain")
    host.control("stream", {"mode": "pause"})
    yield lambda: host.control("stream", {"mode": "run"})
    host.control("stream", {"mode": "run"})


def minutes_pass(host, minutes):
    host.clock.advance(60 * minutes)
    host.control("schedules")


@pytest.mark.hosts("stack", "stream")
def test_the_same_events_give_the_same_runs(host, api, receiver, catch_up):
    flow = Flow(api)
    nested = task(api, "WAIT_EVENT", {"eventCode": f"{flow.name}.d", "correlationKey": "${event.correlationKey}"})
    second = flow.step("c", "x", onSkip="FINISH", timeoutSeconds=180, actions=[receiver.action(body="${event.id}")])
    flow.save(flow.step("a b", timeoutSeconds=180), second, {"name": "nested", "task": nested}, timeoutSeconds=500)
    early = {
        "done": "a b c d",
        "skipped": "b a x c",
        "too early": "c a b",
        "slow": "a b",
        "split": "a",
        "over": "a b c",
    }
    sent = {(key, name): flow.send(name, key) for key, names in early.items() for name in names.split()}
    minutes_pass(host, 4)
    flow.send("c", "slow")
    flow.send("b", "split")
    minutes_pass(host, 6)
    flow.send("d", "over")
    flow.save(flow.step("a"), enabled=False)
    catch_up()

    outcomes = [ended(api, run) for run in flow.runs(7)]
    assert sorted((*run["keys"], run["status"], *statuses(run)) for run in outcomes) == [
        ("done", "SUCCEEDED", "SUCCEEDED", "SUCCEEDED", "SUCCEEDED"),
        ("over", "TIMED_OUT", "SUCCEEDED", "SUCCEEDED", "TIMED_OUT"),
        ("skipped", "SUCCEEDED", "SUCCEEDED", "SKIPPED", "SKIPPED"),
        ("slow", "TIMED_OUT", "SUCCEEDED", "TIMED_OUT", "PENDING"),
        ("split", "TIMED_OUT", "TIMED_OUT", "PENDING", "PENDING"),
        ("split", "TIMED_OUT", "TIMED_OUT", "PENDING", "PENDING"),
        ("too early", "TIMED_OUT", "SUCCEEDED", "TIMED_OUT", "PENDING"),
    ]
    assert {request.json for request in receiver.received(2)} == {sent[key, "c"]["id"] for key in ("done", "over")}


@pytest.mark.hosts("stack", "stream")
def test_the_same_events_give_the_same_claims(host, api, catch_up):
    source = Source(api, eventTimeoutSeconds=180)
    first, second, gone = (source.claim(businessKey=key, timeoutSeconds=180) for key in ("a", "a", "b"))
    one, two, spare, held = (source.send(businessKey=key) for key in "aaac")
    in_time = source.claim(businessKey="c")
    minutes_pass(host, 4)
    after_the_wait = source.send(businessKey="b")
    patient = source.claim(businessKey="a", timeoutSeconds=180)
    minutes_pass(host, 6)
    too_late = source.send(businessKey="a")
    catch_up()

    claims = [api.closed(wait)["event"] for wait in (first, second, in_time, gone, patient)]
    assert claims == [one, two, held, None, None]
    assert source.events("DISCARDED", 2) == [spare, after_the_wait]
    assert source.events("HELD", 1) == [too_late]
