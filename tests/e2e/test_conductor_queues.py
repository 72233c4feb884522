"""Conductor's EVENT tasks and handlers with real queues: SQS in moto, and JetStream."""

import json

import pytest

from support.aws import arn, client
from support.brokers.nats import JetStream
from support.common import eventually, has, unique
from support.conductor import Conductor, event_task, refused, started_by, statuses
from support.hosts import Settings

pytestmark = pytest.mark.hosts("local", "stack")


def held(aws, url):
    """How many messages are visible in a queue, and how many have been received but not deleted."""
    counts = aws.sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]
    return int(counts["ApproximateNumberOfMessages"]), int(counts["ApproximateNumberOfMessagesNotVisible"])


@pytest.mark.profile("targets")
def test_a_task_sends_its_bare_output_to_sqs_under_its_own_id(conductor, aws):
    queue, url = aws.queue(".fifo", FifoQueue="true")
    sending = event_task(sink="sqs:${workflow.input.queue}", inputParameters={"note": "Zoë"})
    (sent,) = conductor.ended(conductor.run(sending, given={"queue": queue}))["tasks"]
    (message,) = aws.messages(url)
    assert sent["outputData"].pop("event_produced") == f"sqs:{queue}"
    assert json.loads(message["Body"]) == sent["outputData"]
    assert message["Attributes"]["MessageDeduplicationId"] == sent["taskId"]


@pytest.mark.profile("targets")
def test_every_handler_of_a_queue_gets_each_message_until_it_is_deleted(conductor, aws, starting):
    queue, url = aws.queue(VisibilityTimeout="600")
    ids = [aws.sqs.send_message(QueueUrl=url, MessageBody='{"n": 1}')["MessageId"]]
    first = conductor.handler(f"sqs:{queue}", starting)
    has(conductor.read(started_by(conductor.executions(first)[0]))["input"], all={"n": 1})

    second = conductor.handler(f"sqs:{queue}", starting)
    ids.append(aws.sqs.send_message(QueueUrl=url, MessageBody="not JSON")["MessageId"])
    assert [execution["messageId"] for execution in conductor.executions(first, 2)] == ids
    has(conductor.executions(second)[0], payload="not JSON", status="COMPLETED")
    eventually(lambda: held(aws, url) == (0, 0), "the messages to be acknowledged")

    conductor.remove(first)
    conductor.remove(second)
    aws.sqs.send_message(QueueUrl=url, MessageBody="for somebody else")
    assert [message["Body"] for message in eventually(lambda: aws.messages(url), "the message")] == [
        "for somebody else"
    ]


@pytest.mark.profile("targets")
def test_a_message_that_comes_twice_is_handled_once(conductor, aws, tap, starting):
    queue, url = aws.queue(VisibilityTimeout="1")
    aws.sqs.send_message(QueueUrl=url, MessageBody="{}")
    tap.refuse = "DeleteMessage"
    handler = conductor.handler(f"sqs:{queue}", starting)
    eventually(lambda: len(tap.calls("DeleteMessage")) >= 2, "the message to come again")
    tap.refuse = None
    eventually(lambda: held(aws, url) == (0, 0), "the message to be acknowledged")
    has(conductor.executions(handler)[0], status="COMPLETED")
    conductor.remove(handler)


@pytest.mark.profile("targets")
def test_a_handler_says_why_its_queue_cannot_be_read(api, conductor, starting):
    handler = conductor.handler(f"sqs:{unique('target')}", starting)
    assert "GetQueueUrl" in eventually(lambda: api.get(f"/api/event/{handler['event']}").json[0]["pollError"], "why")
    conductor.remove(handler)


@pytest.mark.hosts("stack")
def test_waitpoints_own_queues_are_neither_read_nor_written(host, api, conductor, starting):
    own = f"sqs:{host.info()['outputs']['IngestQueueArn']}"
    refused(api.post("/api/event", {"name": "own", "event": own, "actions": [starting]}), 400, "own queues")
    assert "own queues" in conductor.ended(conductor.run(event_task(sink=own)))["reasonForIncompletion"]


def test_a_task_stays_in_progress_until_its_broker_is_back(kind, launch, tmp_path):
    broker, subject = JetStream(tmp_path), unique("orders")
    settings = json.dumps(broker.settings)
    if kind == "local":
        host = launch(Settings(env={"WAITPOINT_BROKERS": settings}))
    else:
        host = launch(Settings(parameters={"BrokersSecretArn": arn("secretsmanager", "secret:brokers")}))
        client("secretsmanager", host.info()["awsEndpoint"]).create_secret(Name="brokers", SecretString=settings)
    conductor = Conductor(host.api)
    name = conductor.register(event_task(sink=f"jsm:{subject}"))
    terminated, workflow = conductor.start(name), conductor.start(name)
    for one in (terminated, workflow):
        conductor.delivery(one, "PENDING")
    conductor.update(workflow, "send")
    assert statuses(conductor.read(workflow)) == ["IN_PROGRESS"]
    host.api.delete(f"/api/workflow/{terminated}").expect(200)
    host.clock.advance(60)
    assert "task ended" in conductor.delivery(terminated, "DEAD")["lastError"]

    broker.start()
    try:
        receive = broker.listen(subject)
        host.clock.advance(600)
        (sent,) = conductor.ended(workflow)["tasks"]
        message = receive()
    finally:
        broker.stop()
    assert (sent["status"], message.id, message.body["workflowInstanceId"]) == ("COMPLETED", sent["taskId"], workflow)
