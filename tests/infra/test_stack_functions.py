"""The stack runs functions as Lambda does, and leaves nothing behind."""

import hashlib
import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from .harness import TEMPLATE, FakeStack, eventually, launch, process_state


def test_the_environment_comes_from_the_template(stack):
    environment = stack.invoke("web", {})["environment"]
    assert environment["GREETING"] == f"hi from waitpoint at {stack.url}"
    assert environment["KEY_HASH"] == hashlib.sha256(b"abc").hexdigest()
    assert environment["TZ"] == "Asia/Tokyo"
    assert environment["WAITPOINT_TEST_CLOCK"] == str(stack.folder / "clock")
    assert not {"EXTRA", "NOT_FOR_FUNCTIONS", "WAITPOINT_ADMIN_KEY"} & environment.keys()
    assert stack.info["outputs"] == {"Url": stack.url}


def test_a_sandbox_is_frozen_between_invocations_and_used_again(stack):
    pid = stack.invoke("web", {})["pid"]
    eventually(lambda: process_state(pid) == "T")
    assert stack.invoke("web", {})["pid"] == pid


def test_blocked_invocations_starve_nobody(stack, tmp_path):
    (gate := tmp_path / "gate").touch()
    with ThreadPoolExecutor(6) as threads:
        blocked = [threads.submit(stack.invoke, "web", {"blockWhile": str(gate)}) for _ in range(6)]
        eventually(lambda: len(stack.events("web")) == 6)
        free = stack.invoke("web", {})["pid"]
        gate.unlink()
    assert len({free, *(it.result()["pid"] for it in blocked)}) == 7


def test_a_function_is_killed_at_its_timeout(stack, tmp_path):
    pid = stack.invoke("worker", {})["pid"]
    assert stack.invoke("worker", {"blockWhile": str(tmp_path)}, status=500)["errorType"] == "Sandbox.Timedout"
    assert process_state(pid) is None
    assert stack.invoke("worker", {})["pid"] != pid


@pytest.mark.parametrize(
    ("binary", "event", "error"),
    [
        ("web", {"fail": "no"}, "Fake.Refused"),
        ("web", {"exit": 3}, "Runtime.ExitError"),
        ("web", {"replyBytes": 7_000_000}, "Function.ResponseSizeTooLarge"),
        ("broken", {}, "BadSetting"),
    ],
)
def test_each_kind_of_failure_has_its_name(stack, binary, event, error):
    assert stack.invoke(binary, event, status=500)["errorType"] == error


def start_execution(stack, name, payload):
    task = {
        "Type": "Task",
        "Resource": "arn:aws:states:::lambda:invoke.waitForTaskToken",
        "Parameters": {
            "FunctionName": stack.info["functions"]["web"],
            "Payload": payload | {"taskToken.$": "$$.Task.Token"},
        },
        "Retry": [{"ErrorEquals": ["Fake.Refused"], "MaxAttempts": 1, "IntervalSeconds": 1}],
        "Catch": [{"ErrorEquals": ["Fake.Refused"], "Next": "Caught"}],
        "End": True,
    }
    definition = json.dumps({"StartAt": "Wait", "States": {"Wait": task, "Caught": {"Type": "Pass", "End": True}}})
    states = stack.client("stepfunctions")
    machine = states.create_state_machine(name=name, definition=definition, roleArn="arn:aws:iam::123456789012:role/r")
    execution = states.start_execution(stateMachineArn=machine["stateMachineArn"])["executionArn"]
    return lambda: json.loads(states.describe_execution(executionArn=execution).get("output") or "null")


def test_a_state_machine_hands_a_function_its_token_and_is_resumed_with_it(stack):
    output = start_execution(stack, "resumed", {"order": 7})
    [event] = eventually(lambda: stack.events("web"))
    assert event["order"] == 7
    callback = {"taskToken": event["taskToken"], "output": '{"paid":true}'}
    assert stack.as_function("states", "AWSStepFunctions.SendTaskSuccess", callback)["status"] == 200
    assert eventually(output) == {"paid": True}


def test_the_name_of_an_error_reaches_retry_and_catch(stack):
    assert eventually(start_execution(stack, "caught", {"fail": "no"}))["Error"] == "Fake.Refused"
    assert len(stack.events("web")) == 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL], ids=lambda it: it.name)
def test_no_process_outlives_the_stack(tmp_path, number):
    with FakeStack(tmp_path) as stack:
        frozen, pid = stack.invoke("web", {})["pid"], stack.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        assert str(frozen) in children and len(children) == 3
        stack.process.send_signal(number)
        status = stack.process.wait()
    if number == signal.SIGKILL:
        eventually(lambda: not any(map(process_state, children)))
    else:
        assert (status, list((tmp_path / "tmp").iterdir())) == (0, [])
        assert not any(map(process_state, children))


@pytest.mark.parametrize(
    ("arguments", "edit", "complaint"),
    [
        (["--listen", "0.0.0.0:0"], ("", ""), "must be loopback"),
        (["--parameter", "Greting=x"], ("", ""), "no parameter Greting"),
        ([], ("Dead: { Type: AWS::SQS::Queue", "Dead: { Type: AWS::Kinesis::Stream"), "cannot run Dead"),
        ([], ("apigateway.amazonaws.com", "sns.amazonaws.com"), "needs a permission"),
        ([], ("Effect: Deny,", "Effect: Deny, Condition: {},"), "policy statement with Condition"),
        ([], ("dynamodb:GetRecords, ", ""), "must allow dynamodb:GetRecords"),
    ],
)
def test_the_stack_refuses_what_it_cannot_run_faithfully(tmp_path, arguments, edit, complaint):
    (template := tmp_path / "template.yaml").write_text(TEMPLATE.read_text().replace(*edit))
    process = launch(tmp_path, *arguments, template=template, stderr=subprocess.PIPE)
    try:
        errors = process.communicate(timeout=120)[1]
    finally:
        process.terminate()
    assert process.returncode != 0
    assert complaint in errors and "Traceback" not in errors
