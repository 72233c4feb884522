"""The timeline, the status, the audit trail, and dry runs of a change."""

import json

import pytest

from support.clock import stamp
from support.common import HOUR, eventually, has, unique
from support.flows import Flow, child, define, start, task
from support.profiles import loopback_allowed
from support.signing import new_secret

pytestmark = pytest.mark.hosts("local", "stack")


def test_a_timeline_holds_everything_with_a_key_newest_first(api, approver, code):
    key = unique("order 812/ü")
    made = [
        ("event", api.publish(code, businessKey=key, correlationKey=key)),
        ("wait", api.wait(f"{code}.next", correlationKey=key)),
        ("approval", api.ask(approver, businessKey=key)),
        ("event", api.publish(f"{code}.other", correlationKey=key)),
        ("run", run := start(api, task(api, "WAIT_EVENT", {"eventCode": code, "businessKey": "${input}"}), input=key)),
        ("wait", child(api, run)),
    ]
    api.publish(code, businessKey=f"{key}0")
    timeline = api.listed("/v1/timeline", 6, key=key, limit=2)
    assert [(item["kind"], item["record"]) for item in timeline] == made[::-1]
    assert [item["at"] for item in timeline] == sorted((item["at"] for item in timeline), key=stamp, reverse=True)

    operator = api.account("OPERATOR", allow={"eventCodes": [f"{code}.*"], "tasks": []})
    assert [item["record"] for item in operator.items("/v1/timeline", key=key)] == [it for _, it in made[3:0:-1]]
    api.get("/v1/timeline").refuses("key")


def test_a_timeline_finds_a_workflows_run_by_the_key_that_it_correlates_on(api, code):
    flow = Flow(api)
    flow.save(flow.step("a"), flow.step("b"))
    flow.send("a", code)
    assert [item["kind"] for item in api.listed("/v1/timeline", 3, key=code)] == ["wait", "run", "event"]


def status_once(api, holds):
    return eventually(lambda: holds(status := api.get("/v1/status").expect(200)) and status, "the status")


def test_the_status_shows_pending_and_dead_deliveries(launch, receiver):
    api = launch(loopback_allowed()).api
    idle = api.get("/v1/status").expect(200)
    has(idle, overdueTimers=0, setAsideRecords=0, oldestPendingDelivery=None, deadDeliveries=0, schedules=[])
    receiver.answer_with(410)
    dead = api.delivery(api.trigger(receiver.action()), "DEAD")
    receiver.answer_with(503)
    oldest, _ = (api.delivery(api.trigger(receiver.action()), "PENDING") for _ in range(2))
    status_once(api, lambda it: it["deadDeliveries"] == 1 and it["oldestPendingDelivery"]["id"] == oldest["id"])
    receiver.answer_with(200)
    api.post(f"/v1/deliveries/{dead['id']}/retry").expect(200)
    status_once(api, lambda it: it["deadDeliveries"] == 0)


@pytest.mark.hosts("stack")
def test_the_status_shows_a_stalled_stream_and_overdue_timers(launch, code):
    host = launch()
    host.control("schedules", {"paused": True})
    host.control("stream", {"mode": "pause"})
    host.control("schedules")
    host.api.wait(code, timeoutSeconds=HOUR)
    host.clock.advance(2 * HOUR)
    status_once(host.api, lambda it: it["streamLagSeconds"] >= 2 * HOUR and it["overdueTimers"] == 1)
    host.control("stream", {"mode": "run"})
    host.control("drain")
    host.control("schedules")
    status_once(host.api, lambda it: it["streamLagSeconds"] < HOUR and it["overdueTimers"] == 0)


def trail(api, caller, count):
    """What one account did, oldest first."""

    def look():
        entries = [entry for entry in api.items("/v1/audit", limit=200) if entry["account"] == caller.name]
        return len(entries) >= count and entries[::-1]

    return eventually(look, f"{count} audit entries")


def test_the_audit_trail_says_who_did_what_with_which_key(host, api, code, receiver):
    admin, secret, began = api.account("ADMIN", canApprove=True), new_secret(), host.clock.now()
    name = task(admin, "WAIT_EVENT", {"eventCode": code}, notify=[receiver.action(secret=secret, on=["FAILED"])])
    run, wait, approval, spare = start(admin, name), admin.wait(code), api.ask(admin), api.ask(admin)
    for _ in range(2):
        admin.cancel(run).expect(200)
        admin.cancel(wait).expect(200)
        admin.cancel(spare).expect(200)
        admin.decide(approval, "REJECT").expect(200)
    admin.cancel(approval).expect(409)
    admin.put(f"/v1/tasks/{name}", {}).expect(400)
    admin.delete(f"/v1/tasks/{name}").expect(204)
    other = admin.account("OPERATOR")
    admin.delete(f"/v1/accounts/{other.name}/keys/{other.key_id}").expect(204)
    receiver.answer_with(410)
    delivery = api.delivery(api.trigger(receiver.action()), "DEAD")
    admin.post(f"/v1/deliveries/{delivery['id']}/retry").expect(200)

    entries = trail(api, admin, 11)
    assert [(entry["action"], entry["kind"], entry["target"]) for entry in entries] == [
        ("SAVED", "task", name),
        ("PUBLISHED", "task", name),
        ("CANCELLED", "run", run["id"]),
        ("CANCELLED", "wait", wait["id"]),
        ("CANCELLED", "approval", spare["id"]),
        ("DECIDED", "approval", approval["id"]),
        ("DELETED", "task", name),
        ("SAVED", "account", other.name),
        ("KEY_ISSUED", "account", other.name),
        ("KEY_REVOKED", "account", other.name),
        ("RETRIED", "delivery", delivery["id"]),
    ]
    assert all(admin.key_id in entry["via"] and began <= stamp(entry["at"]) <= host.clock.now() for entry in entries)
    assert not any(hidden in json.dumps(entries) for hidden in (secret, admin.key, other.key))


PUBLISH = {"type": "publish", "eventCode": "dry"}
# For each kind: a body, a change to it, and a change that is refused.
DEFINITIONS = {
    "accounts": ({"role": "OPERATOR"}, {"enabled": False}, {"role": "KING"}),
    "hooks": ({"scheme": "github", "secrets": [new_secret()], "event": {"eventCode": "a"}}, {"filter": []}, {"x": 1}),
    "file-resources": ({"kind": "S3", "bucket": "inbox"}, {"enabled": False}, {"kind": "FTP"}),
    "tasks": ({"config": {"eventCode": "dry"}}, {"retries": 1}, {"config": {}}),
    "event-sources": ({"eventCode": "dry"}, {"eventTimeoutSeconds": 0}, {"eventTimeoutSeconds": -1}),
    "timeout-handlers": ({"eventSource": "dry", "actions": [PUBLISH]}, {"description": "d"}, {"actions": [{}]}),
    "workflows": ({"steps": [{"name": "a", "sources": [{"eventCode": "dry"}]}]}, {"enabled": False}, {"steps": []}),
}


@pytest.mark.parametrize("plural", DEFINITIONS)
def test_a_dry_run_says_what_would_change_and_changes_nothing(api, plural):
    body, change, bad = DEFINITIONS[plural]
    admin, path = api.account("ADMIN"), f"/v1/{plural}/{unique('dry')}"

    def preview(fields):
        return admin.put(f"{path}?dryRun=true", body | fields)

    created = preview({}).expect(200)
    has(created, effect="CREATED", before=None)
    api.get(path).expect(404)
    saved = admin.put(f"{path}?dryRun=false", body).expect(201)
    has(preview({}).expect(200), effect="UNCHANGED")
    replaced = preview(change).expect(200)
    has(replaced, effect="REPLACED", before={field: saved[field] for field in created["after"]})
    has(replaced["after"], **change)
    assert "whsec_" not in json.dumps([created, replaced])
    preview(bad).refuses(*bad)
    admin.put(f"{path}?dryRun=maybe", body | change).refuses("dryRun")
    admin.delete(f"{path}?dryRun=true").refuses("dryRun")
    assert api.get(path).expect(200) == saved
    admin.delete(path).expect(204)
    assert [entry["action"] for entry in trail(api, admin, 2)] == ["SAVED", "DELETED"]


def test_a_dry_run_finds_a_conflict(api, code):
    handler = {"eventSource": code, "actions": [PUBLISH]}
    define(api, "timeout-handlers", handler)
    api.put(f"/v1/timeout-handlers/{code}?dryRun=true", handler).expect(409)
