"""Every route, tried with every role."""

from types import SimpleNamespace

import pytest

from support.common import unique
from support.conductor import action, task
from support.signing import new_secret

pytestmark = pytest.mark.hosts("local", "stack")

ADMIN = {"ADMIN"}
OPERATORS = {"ADMIN", "OPERATOR"}
EVERYONE = {"ADMIN", "OPERATOR", "APPROVER"}
EVENT = {"eventCode": "roles"}
HOOK = {"scheme": "github", "secrets": [new_secret()], "event": EVENT}
FLOW = {"name": "roles", "tasks": [task(f"t{number}", "HUMAN") for number in range(4)]}
HANDLER = {"name": "roles", "event": "conductor:roles:t0", "actions": [action("start_workflow", name="roles")]}

# The records were made by `admin`, and the approval lists the APPROVER alone.
ROUTES = [
    ("POST", "/v1/events", EVENT, OPERATORS),
    ("POST", "/v1/events/batch", {"events": [EVENT]}, OPERATORS),
    ("GET", "/v1/events", None, OPERATORS),
    ("GET", "/v1/events/{event}", None, OPERATORS),
    ("POST", "/v1/waits", EVENT, OPERATORS),
    ("GET", "/v1/waits", None, OPERATORS),
    ("GET", "/v1/waits/{wait}", None, OPERATORS),
    ("POST", "/v1/waits/{wait}/cancel", None, ADMIN),
    ("POST", "/v1/approvals", "approval request", OPERATORS),
    ("GET", "/v1/approvals", None, EVERYONE),
    ("GET", "/v1/approvals/{approval}", None, EVERYONE),
    ("POST", "/v1/approvals/{approval}/decisions", {"decision": "APPROVE"}, {"APPROVER"}),
    ("POST", "/v1/approvals/{spare_approval}/cancel", None, ADMIN),
    ("GET", "/v1/accounts", None, ADMIN),
    ("PUT", "/v1/accounts/{account}", {"role": "OPERATOR"}, ADMIN),
    ("GET", "/v1/accounts/{account}", None, ADMIN),
    ("POST", "/v1/accounts/{account}/keys", None, ADMIN),
    ("GET", "/v1/accounts/{account}/keys", None, ADMIN),
    ("DELETE", "/v1/accounts/{account}/keys/{key}", None, ADMIN),
    ("DELETE", "/v1/accounts/{account}", None, ADMIN),
    ("PUT", "/v1/hooks/{hook}", HOOK, ADMIN),
    ("GET", "/v1/hooks", None, ADMIN),
    ("GET", "/v1/hooks/{hook}", None, ADMIN),
    ("DELETE", "/v1/hooks/{hook}", None, ADMIN),
    ("GET", "/v1/deliveries", None, ADMIN),
    ("GET", "/v1/deliveries/{delivery}", None, ADMIN),
    ("POST", "/v1/deliveries/{delivery}/retry", None, ADMIN),
    ("POST", "/v1/deliveries/retry", {"status": "DEAD", "until": "2001-01-01T00:00:00Z"}, ADMIN),
    ("PUT", "/api/metadata/workflow", [FLOW], ADMIN),
    ("POST", "/api/metadata/workflow?overwrite=true", FLOW, ADMIN),
    ("GET", "/api/metadata/workflow", None, ADMIN),
    ("GET", "/api/metadata/workflow/roles", None, ADMIN),
    ("POST", "/api/workflow", {"name": "roles"}, OPERATORS),
    ("POST", "/api/workflow", {"workflowDef": FLOW}, ADMIN),
    ("POST", "/api/workflow/roles", None, OPERATORS),
    ("GET", "/api/workflow/{flow}", None, ADMIN),
    ("GET", "/api/workflow/{flow}/status", None, OPERATORS),
    ("GET", "/api/workflow/roles/correlated/order", None, ADMIN),
    ("GET", "/api/tasks/{flow_task}", None, ADMIN),
    ("POST", "/api/tasks", "task result", ADMIN),
    ("POST", "/api/tasks/{flow}/t0/COMPLETED", None, ADMIN),
    ("POST", "/api/tasks/{flow}/t1/COMPLETED/sync", None, ADMIN),
    ("POST", "/api/tasks/{flow}/COMPLETED/signal", None, ADMIN),
    ("DELETE", "/api/workflow/{flow}", None, ADMIN),
    ("DELETE", "/api/metadata/workflow/roles/1", None, ADMIN),
    ("POST", "/api/event", HANDLER, ADMIN),
    ("PUT", "/api/event", HANDLER, ADMIN),
    ("GET", "/api/event", None, ADMIN),
    ("GET", "/api/event/conductor:roles:t0", None, ADMIN),
    ("GET", "/api/event/execution/roles", None, ADMIN),
    ("DELETE", "/api/event/roles", None, ADMIN),
]


@pytest.fixture
def world(api, approver, conductor, receiver, code):
    receiver.answer_with(410)
    spare = api.account("OPERATOR")
    flow = conductor.run(*FLOW["tasks"])
    names = {
        "flow": flow,
        "flow_task": conductor.read(flow)["tasks"][0]["taskId"],
        "event": api.publish(code)["id"],
        "wait": api.wait(code)["id"],
        "approval": api.ask(approver)["id"],
        "spare_approval": api.ask(approver)["id"],
        "account": spare.name,
        "key": spare.key_id,
        "hook": unique("hook"),
        "delivery": api.delivery(api.trigger(receiver.action()), "DEAD")["id"],
    }
    bodies = {
        "approval request": {"allowedOperatorIds": [approver.name]},
        "task result": {"taskId": names["flow_task"], "status": "IN_PROGRESS"},
    }
    return SimpleNamespace(names=names, bodies=bodies)


def test_each_route_admits_exactly_its_roles(host, api, approver, world):
    callers = {
        "nobody": host.anonymous,
        "APPROVER": approver,
        "OPERATOR": api.account("OPERATOR", canApprove=True),
        "ADMIN": api.account("ADMIN", canApprove=True),
    }
    wrong = []
    for method, path, body, allowed in ROUTES:
        for role, caller in callers.items():
            sent = world.bodies[body] if isinstance(body, str) else body
            status = caller.send(method, path.format(**world.names), sent).status
            expected = (200, 201, 204) if role in allowed else (401,) if role == "nobody" else (403,)
            if status not in expected:
                wrong.append(f"{role}: {method} {path} answered {status}")
    assert wrong == []
