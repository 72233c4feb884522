"""What a run of PUBLISH, WAIT_EVENT and WAIT_APPROVAL does."""

import pytest

from support.common import has, unique
from support.flows import child, define, ended, matches, start, statuses, task

pytestmark = pytest.mark.hosts("local", "stack")

KEYS = {"businessKey": "b", "correlationKey": "c"}


def published(api, config, **request):
    run = ended(api, start(api, task(api, "PUBLISH", config), **request))
    has(run, status="SUCCEEDED", error=None)
    return run["output"]["event"]


def test_publish_uses_every_key_and_makes_no_wait(api, code):
    fields = KEYS | {"eventCode": code, "summary": "s", "payload": {"rows": 3}, "idempotencyKey": "i"}
    event = published(api, fields | {"occurredAt": "2027-01-02 09:30"})
    has(event, **fields, occurredAt="2027-01-02T09:30:00", publishedBy="admin")
    assert api.listed("/v1/events", 1, eventCode=code) == [event]
    assert api.items("/v1/waits", eventCode=code) == []


def test_expressions_read_the_input_and_the_inbound_event(api, code):
    inbound = api.publish(unique("inbound"), payload={"rows": [1, 2]}, **KEYS)
    config = {
        "eventCode": f"{code}.${{input.kind}}",
        "businessKey": "${input.id}",
        "correlationKey": "${event.businessKey}-${event.payload.rows[1]}",
        "summary": "${input.note}",
        "payload": "${event.payload}",
        "occurredAt": "${input.at}",
    }
    given = {"kind": "ready", "id": 812, "note": "${event.id}", "at": "2027-01-02T18:30:00+09:00"}
    event = published(api, config, input=given, inboundEventId=inbound["id"])
    has(event, eventCode=f"{code}.ready", businessKey="812", correlationKey="b-2", summary="${event.id}")
    has(event, payload={"rows": [1, 2]}, occurredAt="2027-01-02T09:30:00", inboundEventId=inbound["id"])


HOSTILE = '", "admin": true, "x": "'


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ('{"rows":3}', {"rows": 3}),
        ("12345678901234567890123", 12345678901234567890123),
        ('"text"', "text"),
        ('{"n": ${input.n}, "label": "n=${input.n}"}', {"n": 7, "label": "n=7"}),
        ('{"note": "${input.note}"}', {"note": HOSTILE}),
        ("${input.json}", '{"a":1}'),
        ({"text": '{"a":1}', "n": "${input.n}"}, {"text": '{"a":1}', "n": 7}),
    ],
)
def test_a_payload_in_a_string_is_json_text_that_no_input_can_reshape(api, code, written, expected):
    given = {"n": 7, "note": HOSTILE, "json": '{"a":1}'}
    assert published(api, {"eventCode": code, "payload": written}, input=given)["payload"] == expected


def test_a_payload_may_be_16_kib_once_it_is_filled_in(api, code):
    name = task(api, "PUBLISH", {"eventCode": code, "payload": ["${input}${input}"]})
    assert ended(api, start(api, name, input="x" * 8190))["output"]["event"]["payload"] == ["x" * 16380]
    failed = ended(api, start(api, name, input="x" * 8191))
    assert failed["status"] == "FAILED" and "payload" in failed["error"]


@pytest.mark.parametrize("action", ["PUBLISH", "WAIT_EVENT"])
@pytest.mark.parametrize("given", [{}, {"id": None}, {"id": ""}])
def test_a_key_that_comes_out_empty_fails_the_run(api, code, action, given):
    name = task(api, action, {"eventCode": code, "businessKey": "order-${input.id}"})
    run = ended(api, start(api, name, input=given))
    assert (run["status"], statuses(run)) == ("FAILED", ["FAILED"])
    assert "input.id" in run["error"]
    assert api.items("/v1/events", eventCode=code) == api.items("/v1/waits", eventCode=code) == []


def test_the_idempotency_key_publishes_once_across_runs(api, code):
    name = task(api, "PUBLISH", {"eventCode": code, "idempotencyKey": "once", "payload": "${input}"})
    first, again, other = [ended(api, start(api, name, input=given)) for given in (1, 1, 2)]
    assert again["output"]["event"]["id"] == first["output"]["event"]["id"]
    assert other["status"] == "FAILED" and "payload" in other["error"]
    api.listed("/v1/events", 1, eventCode=code)


@pytest.mark.parametrize(("suppress", "count"), [(None, 1), (True, 1), (False, 2)])
def test_one_inbound_event_publishes_once_unless_suppression_is_off(api, code, suppress, count):
    inbound = api.publish(unique("inbound"))
    config = {"eventCode": code, "suppressSameInbound": suppress}
    assert len({published(api, config, inboundEventId=inbound["id"])["id"] for _ in range(2)}) == count
    api.listed("/v1/events", count, eventCode=code)


def test_a_task_does_not_echo_its_inbound_event(api, code):
    inbound = api.publish(code, **KEYS)
    has(published(api, {"eventCode": code, **KEYS}, inboundEventId=inbound["id"]), id=inbound["id"], suppressed=True)


def test_wait_event_is_waiting_when_the_run_is_answered(api, code):
    api.publish(code, **KEYS)
    run = start(api, task(api, "WAIT_EVENT", {"eventCode": code, **KEYS}))
    has(run, status="RUNNING", output=None)
    wait = api.get(f"/v1/waits/{run['steps'][0]['waitId']}").expect(200)
    has(wait, status="WAITING", deadline=None, lookbackSeconds=0, runId=run["id"], **KEYS)
    for key in KEYS:
        api.publish(code, **KEYS | {key: "other"})
    event = api.publish(code, **KEYS)
    has(ended(api, run), status="SUCCEEDED", output={"event": event, "events": None})


def test_wait_event_looks_back_and_a_literal_blank_takes_any_key(api, code):
    event = api.publish(code, **KEYS)
    config = {"eventCode": code, "businessKey": "", "correlationKey": None, "lookbackSeconds": "${input}"}
    run = start(api, task(api, "WAIT_EVENT", config), input=3000)
    assert (run["status"], run["output"]["event"]) == ("SUCCEEDED", event)


def test_wait_event_takes_the_other_fields_of_a_wait(api, code):
    first, second = matches(code, "a b")
    first["filter"] = {"parameter": "$.n", "operator": "gt", "value": "${input}"}
    name = task(api, "WAIT_EVENT", {"sources": [first, second], "combine": "ALL", "skipOn": matches(code, "off")})
    low, high = start(api, name, input=1), start(api, name, input=9)
    b, a = api.publish(f"{code}.b"), api.publish(f"{code}.a", payload={"n": 5})
    assert ended(api, low)["output"] == {"event": a, "events": [a, b]}
    off = api.publish(f"{code}.off")
    skipped = ended(api, high)
    assert (skipped["status"], statuses(skipped), skipped["output"]["event"]) == ("SUCCEEDED", ["SKIPPED"], off)


def test_wait_event_claims_from_an_event_source(api, code):
    name = task(api, "WAIT_EVENT", {"eventSource": define(api, "event-sources", {"eventCode": code})})
    events = [api.publish(code) for _ in range(2)]
    assert [ended(api, start(api, name))["output"]["event"] for _ in events] == events


def test_wait_approval_succeeds_at_its_quorum(api, approver):
    second = api.account("APPROVER")
    config = {"allowedOperatorIds": [approver.name, second.name], "requiredApprovals": 2, **KEYS}
    name = task(api, "WAIT_APPROVAL", config | {"summary": "Pay ${input.sum}", "payload": '{"sum": ${input.sum}}'})
    run = start(api, name, input={"sum": 42})
    approval = approver.get(f"/v1/approvals/{run['steps'][0]['approvalId']}").expect(200)
    has(approval, summary="Pay 42", payload={"sum": 42}, requestedBy="admin", deadline=None, **KEYS)
    api.decide(approval, "APPROVE").expect(403)
    approver.decide(approval, "APPROVE").expect(200)
    has(api.read(run), status="RUNNING")
    decisions = second.decide(approval, "APPROVE").expect(200)["decisions"]
    done = ended(api, run)
    has(done, status="SUCCEEDED")
    has(done["output"]["approval"], id=approval["id"], status="APPROVED", decisions=decisions)


def test_a_rejection_fails_the_run_and_is_not_retried(api, approver):
    name = task(api, "WAIT_APPROVAL", {"allowedOperatorIds": [approver.name]}, retries=3, retryDelaySeconds=0)
    run = start(api, name)
    approver.decide(child(api, run), "REJECT").expect(200)
    failed = ended(api, run)
    assert failed["status"] == "FAILED" and approver.name in failed["error"]
    approver.listed("/v1/approvals", 1)


@pytest.mark.parametrize("change", [{"enabled": False}, {"canApprove": False}, None], ids=str)
def test_an_approver_who_cannot_decide_fails_the_run(api, approver, change):
    name, path = task(api, "WAIT_APPROVAL", {"allowedOperatorIds": [approver.name]}), f"/v1/accounts/{approver.name}"
    (api.put(path, {"role": "APPROVER", **change}) if change else api.delete(path)).expect(200, 204)
    run = ended(api, start(api, name))
    assert run["status"] == "FAILED" and approver.name in run["error"]
