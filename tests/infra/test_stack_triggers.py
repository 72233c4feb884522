"""Streams, queues, schedules and rules invoke functions as Lambda's mappings and EventBridge do."""

import json
import time

import pytest

from awsstack.batches import failed_ids
from awsstack.patterns import matches
from awsstack.sandbox import Outcome

from .harness import FakeStack, eventually


def write(stack, *names, wake="1"):
    for name in names:
        stack.dynamodb("PutItem", TableName=stack.table, Item={"pk": {"S": name}, "w": {"S": wake}})


def batches(stack):
    stack.control("drain")
    events = [event for event in stack.events("follower") if "Records" in event]
    return [[record["dynamodb"]["Keys"]["pk"]["S"] for record in event["Records"]] for event in events]


def batches_after_backlog(stack, *names):
    stack.control("stream", {"mode": "pause"})
    write(stack, *names)
    stack.control("stream", {"mode": "run"})
    return batches(stack)


def take(stack, queue):
    sqs, url = stack.client("sqs"), stack.info["queues"][queue]
    [message] = eventually(lambda: sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10).get("Messages"))
    sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
    return message["Body"]


def test_the_stream_delivers_by_itself_only_what_passes_the_filter(stack):
    write(stack, "quiet", wake="0")
    write(stack, "loud")
    eventually(lambda: stack.events("follower"))
    assert batches(stack) == [["loud"]]


def test_a_paused_stream_keeps_its_records_and_a_dropping_one_loses_them(stack):
    stack.control("stream", {"mode": "drop"})
    write(stack, "lost")
    stack.control("stream", {"mode": "pause"})
    write(stack, *"abcde")
    stack.control("drain", status=409)
    assert stack.events("follower") == []
    stack.control("stream", {"mode": "run"})
    assert batches(stack) == [["a", "b", "c", "d"], ["e"]]


def test_a_reported_failure_is_the_checkpoint_and_ends_in_a_notice(stack):
    seen = batches_after_backlog(stack, "before", "poison", "after")
    assert seen == [["before", "poison", "after"], ["poison", "after"], *[["poison"]] * 3, ["after"]]
    sequence = stack.events("follower")[1]["Records"][0]["dynamodb"]["SequenceNumber"]
    notice = json.loads(take(stack, "Notices"))
    assert notice["requestContext"]["condition"] == "RetryAttemptsExhausted"
    span = notice["DDBStreamBatchInfo"]
    assert (span["startSequenceNumber"], span["endSequenceNumber"], span["batchSize"]) == (sequence, sequence, 1)


def test_a_failing_batch_is_halved_until_the_bad_record_is_alone(stack):
    seen = batches_after_backlog(stack, "1", "2", "crash", "4")
    assert seen == [["1", "2", "crash", "4"], ["1", "2"], ["crash", "4"], *[["crash"]] * 3, ["4"]]
    assert json.loads(take(stack, "Notices"))["requestContext"]["approximateInvokeCount"] == 3


def test_a_record_past_its_age_becomes_a_notice_without_an_invocation(tmp_path):
    with FakeStack(tmp_path, "--parameter", "RecordAge=0") as stack:
        write(stack, "stale")
        assert json.loads(take(stack, "Notices"))["requestContext"]["condition"] == "RecordAgeExceeded"
        assert batches(stack) == []


def test_parallel_lanes_keep_only_the_order_of_each_item(tmp_path):
    with FakeStack(tmp_path, "--parameter", "Lanes=4") as stack:
        stack.control("stream", {"mode": "pause"})
        for _ in range(3):
            write(stack, *"abcdef")
            write(stack, *"abcdef", wake="0")
        stack.control("stream", {"mode": "run"})
        stack.control("drain")
        changes = [record["dynamodb"] for event in stack.events("follower") for record in event["Records"]]
    order = [int(change["SequenceNumber"]) for change in changes]
    assert order != sorted(order)
    for name in "abcdef":
        own = [number for number, change in zip(order, changes, strict=True) if change["Keys"]["pk"]["S"] == name]
        assert len(own) == 3 and own == sorted(own)


def test_stream_records_are_stamped_by_the_test_clock(stack):
    stack.control("schedules", {"paused": False})
    start = int(time.time()) + stack.move_clock(86_400)
    eventually(lambda: stack.events("follower"))
    write(stack, "tomorrow")
    stack.control("drain")
    tick, batch = stack.events("follower")
    assert tick == {"tick": True}
    assert batch["Records"][0]["dynamodb"]["ApproximateCreationDateTime"] >= start


def test_paused_schedules_fire_only_when_asked(stack):
    stack.move_clock(60)
    # Nothing marks the moment at which the stack has seen the jump and let it pass.
    time.sleep(0.3)
    assert stack.control("schedules") == {"failed": []}
    assert stack.events("follower") == [{"tick": True}]
    assert stack.control("usage", method="GET")["invocations"] == {"follower": 1}


def test_only_a_failed_message_returns_until_it_is_a_dead_letter(stack):
    colour = {"colour": {"DataType": "String", "StringValue": "red"}}
    entries = [{"Id": body, "MessageBody": body, "MessageAttributes": colour} for body in ("fine", "poison")]
    stack.client("sqs").send_message_batch(QueueUrl=stack.info["queues"]["Work"], Entries=entries)
    assert take(stack, "Dead") == "poison"
    records = [record for event in stack.events("worker") for record in event["Records"]]
    seen = [(record["body"], record["attributes"]["ApproximateReceiveCount"]) for record in records]
    assert seen == [("fine", "1"), ("poison", "1"), ("poison", "2")]
    assert records[0]["messageAttributes"]["colour"]["stringValue"] == "red"


def test_a_delayed_message_is_not_early(stack):
    message = {"QueueUrl": stack.info["queues"]["Work"], "MessageBody": "later", "DelaySeconds": 1}
    stack.as_function("sqs", "AmazonSQS.SendMessage", message)
    [event] = eventually(lambda: stack.events("worker"))
    times = event["Records"][0]["attributes"]
    assert int(times["ApproximateFirstReceiveTimestamp"]) - int(times["SentTimestamp"]) >= 1000


def test_a_rule_sends_the_events_that_match_its_pattern(stack):
    entries = [{"Source": source, "DetailType": "Paid", "Detail": '{"order":7}'} for source in ("other", "shop")]
    stack.client("events").put_events(Entries=entries)
    [event] = eventually(lambda: stack.events("worker"))
    assert (event["source"], event["detail-type"], event["detail"]) == ("shop", "Paid", {"order": 7})


@pytest.mark.parametrize(
    ("reply", "failed"),
    [
        ("null", ""),
        ('{"batchItemFailures":null}', ""),
        ('{"batchItemFailures":[{"itemIdentifier":"b"}]}', "b"),
        ('{"batchItemFailures":[{"itemIdentifier":null}]}', "ab"),
        ('{"batchItemFailures":[{"itemIdentifier":"z"}]}', "ab"),
        ('{"batchItemFailures":[{"id":"b"}]}', "ab"),
    ],
)
def test_a_malformed_report_fails_the_batch_and_an_unrequested_one_is_ignored(reply, failed):
    outcome = Outcome(reply.encode())
    assert failed_ids({"FunctionResponseTypes": ["ReportBatchItemFailures"]}, outcome, ["a", "b"]) == set(failed)
    assert failed_ids({}, outcome, ["a", "b"]) == set()


@pytest.mark.parametrize(
    ("rules", "value", "expected"),
    [
        (["1"], {"a": 1}, False),
        (["x", "y"], {"a": ["w", "y"]}, True),
        ([{"prefix": "ev"}], {"a": "evt"}, True),
        ([{"suffix": "ev"}], {"a": "evt"}, False),
        ([{"anything-but": ["x"]}], {}, False),
        ([{"exists": True}], {"a": {"S": "not a leaf"}}, False),
        ([{"exists": False}], {}, True),
    ],
)
def test_filter_rules(rules, value, expected):
    assert matches({"a": rules}, value) is expected
