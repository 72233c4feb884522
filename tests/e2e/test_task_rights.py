"""What running a task lets an OPERATOR do, and what it does not."""

import pytest

from support import flows
from support.common import has, unique

pytestmark = pytest.mark.hosts("local", "stack")


@pytest.mark.parametrize(
    ("action", "config"),
    [
        ("PUBLISH", {"eventCode": "${input.code}"}),
        ("WAIT_EVENT", {"eventCode": "${input.code}"}),
        ("WAIT_EVENT", {"sources": [{"eventCode": "a"}], "skipOn": [{"eventCode": "${input.code}"}]}),
    ],
)
def test_a_code_that_a_task_leaves_to_its_input_must_be_the_callers(api, code, action, config):
    operator, name = api.account("OPERATOR", allow={"eventCodes": [code]}), flows.task(api, action, config)
    other = {"input": {"code": unique("other")}}
    assert "allow.eventCodes" in operator.post(f"/v1/tasks/{name}/runs", other).expect(403)["detail"]
    flows.start(operator, name, input={"code": code})

    wait = operator.wait(code, notify=[{"type": "runTask", "task": name, **other}])
    api.publish(code)
    assert "allow.eventCodes" in api.delivery(wait, "DEAD")["lastError"]


def test_a_run_that_a_definition_starts_is_not_its_requesters_to_cancel(api, code):
    operator, review = api.account("OPERATOR"), flows.task(api, "WAIT_EVENT", {"eventCode": unique("review")})
    starter = flows.task(api, "PUBLISH", {"eventCode": code}, notify=[{"type": "runTask", "task": review}])
    flows.start(operator, starter)
    [run] = flows.runs(api, review, 1)
    has(run, requestedBy=operator.name)
    operator.cancel(run).expect(403)
    operator.cancel(flows.child(api, run)).expect(403)


def test_a_run_that_an_operators_own_action_starts_is_its_own(api, code):
    operator, name = api.account("OPERATOR"), flows.task(api, "WAIT_EVENT", {"eventCode": code})
    operator.trigger({"type": "runTask", "task": name})
    operator.cancel(flows.runs(api, name, 1)[0]).expect(200)
