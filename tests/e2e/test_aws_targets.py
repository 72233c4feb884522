"""Deliveries to SQS, EventBridge, Lambda and Step Functions executions."""

import json
from urllib.parse import unquote

import pytest

from support.aws import arn, client, error
from support.common import eventually, has, unique
from support.receiver import Answer

pytestmark = [pytest.mark.hosts("local", "stack"), pytest.mark.profile("targets")]


@pytest.mark.parametrize("form", ["name", "url", "arn"])
def test_a_queue_gets_the_message(api, aws, form):
    name, url = aws.queue()
    sink = {"name": name, "url": url, "arn": arn("sqs", name)}[form]
    # SQS refuses this character unless it is escaped.
    wait = api.trigger({"type": "sink", "sink": f"sqs:{sink}"}, payload="\uffff")
    api.delivery(wait, "DELIVERED")
    [message] = [json.loads(message["Body"]) for message in aws.messages(url)]
    has(message, type="wait.resumed")
    has(message["data"], id=wait["id"], event=api.read(wait)["event"])


def test_a_fifo_queue_gets_each_delivery_once_even_when_one_is_retried(api, aws, tap):
    name, url = aws.queue(".fifo", FifoQueue="true")
    action = {"type": "sink", "sink": f"sqs:{name}"}

    def lose_the_answer(request):
        is_send = name.encode() in request.body and b"MessageBody" in request.body
        return error("InternalError", 500) if is_send else None

    tap.replace = lose_the_answer
    retried = api.trigger(action, businessKey="a b é", payload="equal")
    api.delivery(retried, "PENDING")
    tap.replace = lambda _: None
    plain = api.trigger(action, payload="equal")
    deliveries = [api.delivery(wait, "DELIVERED") for wait in (retried, plain)]
    assert deliveries[0]["attempts"] > 1

    attributes = [message["Attributes"] for message in aws.messages(url)]
    sent_as = sorted(found["MessageDeduplicationId"] for found in attributes)
    assert sent_as == sorted(delivery["id"] for delivery in deliveries)
    assert all(found["MessageGroupId"].isascii() for found in attributes)
    assert not any(" " in found["MessageGroupId"] for found in attributes)


@pytest.mark.parametrize("named", [True, False], ids=["named", "default"])
def test_a_bus_gets_an_event_from_waitpoint(api, aws, named):
    events = client("events", aws.endpoint)
    bus = unique("target") if named else "default"
    if named:
        events.create_event_bus(Name=bus)
    queue, url = aws.queue()
    pattern = json.dumps({"source": ["waitpoint"], "detail-type": ["wait.resumed"]})
    events.put_rule(Name=queue, EventBusName=bus, EventPattern=pattern)
    events.put_targets(Rule=queue, EventBusName=bus, Targets=[{"Id": "1", "Arn": arn("sqs", queue)}])

    wait = api.trigger({"type": "eventBridge", "bus": bus if named else None})
    api.delivery(wait, "DELIVERED")
    [message] = eventually(lambda: aws.messages(url), "the bus to forward the event")
    assert wait["id"] in json.dumps(json.loads(message["Body"])["detail"])


def test_a_function_is_invoked_asynchronously(api, tap):
    tap.answer_calls("/invocations", Answer(202))
    action = {"type": "lambda", "functionArn": arn("lambda", f"function:{unique('target')}")}
    for fields in ({}, {"input": {"rows": "${event.payload}"}}):
        api.delivery(api.trigger(action | fields, payload=3), "DELIVERED")
    whole, shaped = tap.calls("/invocations")
    assert unquote(whole.path) == f"/2015-03-31/functions/{action['functionArn']}/invocations"
    assert whole.headers["x-amz-invocation-type"] == "Event"
    has(whole.json, type="wait.resumed")
    assert shaped.json == {"rows": 3}


def test_an_execution_is_named_by_its_delivery(api, aws):
    machine = aws.state_machine({"StartAt": "Done", "States": {"Done": {"Type": "Succeed"}}})
    action = {"type": "startExecution", "stateMachineArn": machine}
    wait = api.trigger(action | {"input": {"rows": "${event.payload}"}}, payload=3)
    delivery = api.delivery(wait, "DELIVERED")
    states = client("stepfunctions", aws.endpoint)
    [execution] = states.list_executions(stateMachineArn=machine)["executions"]
    assert execution["name"] == delivery["id"]
    started = states.describe_execution(executionArn=execution["executionArn"])
    assert json.loads(started["input"]) == {"rows": 3}


def test_an_execution_that_an_earlier_attempt_started_counts_as_delivered(api, aws, tap):
    tap.answer_calls("StartExecution", error("ExecutionAlreadyExists"))
    machine = arn("states", "stateMachine:target-started")
    api.delivery(api.trigger({"type": "startExecution", "stateMachineArn": machine}), "DELIVERED")


@pytest.mark.hosts("stack")
def test_waitpoints_own_queues_and_functions_are_no_destination(host, api, code):
    info = host.info()
    urls = list(info["queues"].values())
    names = [url.rsplit("/", 1)[1] for url in urls]
    sinks = [*urls, *names, *(arn("sqs", name) for name in names)]
    functions = [own + suffix for own in info["functions"].values() for suffix in ("", ":live")]
    actions = [{"type": "sink", "sink": f"sqs:{sink}"} for sink in sinks]
    actions += [{"type": "lambda", "functionArn": function} for function in functions]
    for action in actions:
        api.post("/v1/waits", {"eventCode": code, "notify": [action]}).expect(400, 403)


@pytest.mark.parametrize(
    ("action_type", "field", "value"),
    [
        ("sink", "sink", "orders"),
        ("sink", "sink", "sqs:"),
        ("sink", "sink", "pigeon:orders"),
        ("lambda", "functionArn", arn("sqs", "orders")),
        ("startExecution", "stateMachineArn", "orders"),
        ("stepFunctions", "taskToken", None),
        ("stepFunctions", "taskToken", "t" * 2049),
        ("lambdaCallback", "callbackId", "c" * 1025),
        ("email", "to", "not an address"),
        ("email", "to", "a@example.com\r\nBcc: b@example.com"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_bad_destination_is_refused(api, code, action_type, field, value):
    request = {"eventCode": code, "notify": [{"type": action_type, field: value}]}
    api.post("/v1/waits", request).refuses(field)
