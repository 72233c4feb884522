"""State machines in moto that wait on the `api` function."""

import json

import pytest

from support.common import has, unique

pytestmark = [pytest.mark.hosts("stack"), pytest.mark.profile("targets")]


@pytest.fixture
def run(host, aws):
    """Starts a machine whose one task passes `request`, and whose Catch returns the error."""

    def start(request):
        task = {
            "Type": "Task",
            "Resource": "arn:aws:states:::lambda:invoke.waitForTaskToken",
            "Parameters": {
                "FunctionName": host.info()["functions"]["api"],
                "Payload": request | {"taskToken.$": "$$.Task.Token"},
            },
            "Catch": [{"ErrorEquals": ["States.ALL"], "Next": "Caught"}],
            "End": True,
        }
        states = {"Wait": task, "Caught": {"Type": "Pass", "End": True}}
        return aws.execute(aws.state_machine({"StartAt": "Wait", "States": states}), {})

    return start


def output(aws, execution):
    ended = aws.ended(execution)
    has(ended, status="SUCCEEDED")
    return json.loads(ended["output"])


@pytest.mark.hosts("stack", "stream")
def test_an_execution_finishes_with_the_event(api, aws, run, code):
    execution = run({"eventCode": code, "businessKey": "order-001"})
    api.listed("/v1/waits", 1, eventCode=code)
    event = api.publish(code, businessKey="order-001", payload={"rows": 3})
    has(output(aws, execution), status="RESUMED", event=event)


def test_a_timeout_reaches_the_catch(aws, run, code):
    has(output(aws, run({"eventCode": code, "timeoutSeconds": 1})), Error="Waitpoint.TimedOut")


@pytest.mark.parametrize(
    ("decision", "expected"),
    [("APPROVE", {"status": "APPROVED"}), ("REJECT", {"Error": "Waitpoint.Rejected"})],
)
def test_an_execution_waits_for_a_decision(api, approver, aws, run, decision, expected):
    execution = run({"allowedOperatorIds": [approver.name], "summary": "Refund"})
    [approval] = approver.listed("/v1/approvals", 1)
    has(approval, requestedBy="aws", summary="Refund")
    approver.decide(approval, decision).expect(200)
    has(output(aws, execution), **expected)


def test_a_bad_request_reaches_the_catch(aws, run, code):
    caught = output(aws, run({"eventCode": code, "businesKey": "b"}))
    has(caught, Error="Waitpoint.InvalidRequest")
    assert "businessKey" in caught["Cause"]


def test_a_retried_invocation_joins_its_wait(host, code):
    request = {"eventCode": code, "idempotencyKey": code}
    first = host.invoke("api", request | {"taskToken": unique("token")}).expect(200)
    again = host.invoke("api", request | {"taskToken": (token := unique("token"))})
    has(again.expect(200), id=first["id"], duplicate=True)
    assert token not in again.text


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"businessKey": ""}, "Waitpoint.InvalidRequest"),
        ({"businessKey": "other"}, "Waitpoint.Conflict"),
        ({"idempotencyKey": None, "notify": [{"type": "eventBridge"}]}, "Waitpoint.Forbidden"),
    ],
)
def test_a_refusal_has_a_name(host, code, change, name):
    request = {"eventCode": code, "idempotencyKey": code, "taskToken": "t"}
    host.invoke("api", request).expect(200)
    reply = host.invoke("api", request | change)
    assert (reply.status, reply.json["errorType"]) == (500, name)
