"""Runs over time: timeouts, retries, and a server that is killed."""

import itertools
import signal

import pytest
import urllib3

from support.common import DAY, HOUR, at_once, eventually, has
from support.flows import Flow, child, ended, runs, start, statuses, task

pytestmark = [pytest.mark.hosts("local", "stack"), pytest.mark.profile("clock")]


def pausing(api, run):
    eventually(lambda: api.read(run)["steps"][0].get("attempts") == 2, "the first attempt to end")


@pytest.mark.parametrize("action", ["WAIT_EVENT", "WAIT_APPROVAL"])
def test_a_waiting_task_uses_its_own_timeout_and_never_the_tasks(host, api, approver, code, action):
    config = {"eventCode": code, "allowedOperatorIds": [approver.name]}
    limited = task(api, action, config | {"timeoutSeconds": HOUR}, taskTimeoutSeconds=1)
    run, patient = start(api, limited), start(api, task(api, action, config, taskTimeoutSeconds=1))
    host.clock.advance(HOUR // 2)
    has(api.read(run), status="RUNNING")
    host.clock.advance(HOUR)
    [late] = runs(api, limited, 1, status="TIMED_OUT")
    assert statuses(late) == ["TIMED_OUT"] and late["error"]
    has(child(api, run), status="TIMED_OUT")
    host.clock.advance(40 * DAY)
    has(api.read(patient), status="RUNNING")
    api.cancel(patient).expect(200)


def test_a_failed_attempt_is_tried_again_after_the_delay(host, api, code):
    config = {"allowedOperatorIds": [code]}
    run = start(api, task(api, "WAIT_APPROVAL", config, retries=1, retryDelaySeconds=HOUR))
    pausing(api, run)
    api.put(f"/v1/accounts/{code}", {"role": "APPROVER"}).expect(201)
    host.clock.advance(HOUR // 2)
    assert "approvalId" not in api.read(run)["steps"][0]
    host.clock.advance(HOUR)
    api.listed("/v1/approvals", 1, approver=code, status="WAITING")
    assert code in api.read(run)["log"][0]["message"]


def test_a_run_fails_when_its_retries_are_used_up(api, code, receiver):
    config = {"eventCode": code, "businessKey": "${input.missing}"}
    name = task(api, "PUBLISH", config, retries=2, retryDelaySeconds=0, notify=[receiver.action()])
    run = ended(api, start(api, name))
    assert (run["status"], run["steps"][0]["attempts"], len(run["deliveries"])) == ("FAILED", 3, 1)
    has(receiver.received()[0].json, type="run.failed")


def test_an_event_between_two_attempts_is_not_lost(host, api, code):
    name = task(api, "WAIT_EVENT", {"eventCode": code, "timeoutSeconds": HOUR}, retries=1, retryDelaySeconds=HOUR)
    run = start(api, name)
    host.clock.advance(HOUR + 1)
    pausing(api, run)
    event = api.publish(code)
    host.clock.advance(HOUR)
    assert runs(api, name, 1, status="SUCCEEDED")[0]["output"]["event"] == event


def test_a_run_can_be_cancelled_between_two_attempts(host, api, code):
    name = task(api, "WAIT_EVENT", {"eventCode": code, "timeoutSeconds": HOUR}, retries=1, retryDelaySeconds=HOUR)
    run = start(api, name)
    host.clock.advance(HOUR + 1)
    pausing(api, run)
    has(api.cancel(run).expect(200), status="CANCELLED")


def test_an_open_run_keeps_its_events_past_their_retention(host, api, receiver):
    flow = Flow(api)
    flow.save(flow.step("a"), flow.step("b", actions=[receiver.action()]), timeoutSeconds=90 * DAY)
    first = flow.send("a", payload="x" * 16000)
    child(api, flow.only_run(), 1)
    host.clock.advance(60 * DAY)
    flow.send("b")
    assert receiver.received()[0].json["data"]["steps"]["a"]["event"] == first


@pytest.mark.hosts("stack")
def test_a_run_whose_function_dies_after_publishing_publishes_once(host, api, code):
    name = task(api, "PUBLISH", {"eventCode": code}, retries=3)
    host.control("drain")
    # While the stream runs, it could publish before the function that is to die does.
    host.control("stream", {"mode": "pause"})
    host.control("faults", {"killAfterPut": {"function": "api", "pkPrefix": "evt_"}})
    status = api.post(f"/v1/tasks/{name}/runs").status
    host.control("faults", {})
    host.control("stream", {"mode": "run"})
    assert status >= 500
    [run] = runs(api, name, 1, status="SUCCEEDED")
    assert api.listed("/v1/events", 1, eventCode=code)[0]["id"] == run["output"]["event"]["id"]


@pytest.mark.hosts("local")
def test_runs_survive_kill_9_and_take_each_step_once(launch, code):
    host = launch()
    api, flow, keys, sent = host.api, Flow(host.api), itertools.count(), []
    announce = task(api, "PUBLISH", {"eventCode": f"{flow.name}.c", "correlationKey": "${event.correlationKey}"})
    done = {"type": "publish", "eventCode": code, "correlationKey": "${event.correlationKey}"}
    last = flow.step("c", actions=[done | {"suppressSameInbound": False}])
    flow.save(flow.step("a b"), {"name": "announce", "task": announce}, last)

    def complete(key):
        for name in "ab":
            event = {"eventCode": f"{flow.name}.{name}", "correlationKey": key, "idempotencyKey": key}
            api.post("/v1/events", event).expect(200, 201)

    def load():
        with pytest.raises(urllib3.exceptions.HTTPError):
            for key in map(str, keys):
                sent.append(key)
                complete(key)

    def kill():
        enough = len(sent) + 20
        try:
            eventually(lambda: len(sent) >= enough, "load")
        finally:
            host.stop(signal.SIGKILL)

    for _ in range(3):
        at_once(kill, *[load] * 4)
        host.start()
    for key in sent:
        complete(key)
    flow.runs(len(sent), status="SUCCEEDED")
    flow.runs(len(sent))
    for event_code in (f"{flow.name}.c", code):
        events = api.listed("/v1/events", len(sent), eventCode=event_code)
        assert sorted(event["correlationKey"] for event in events) == sorted(sent)
