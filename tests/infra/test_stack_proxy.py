"""The proxy holds functions to their policy, and charges them as DynamoDB does."""

import json

import pytest

from .rows import group_query, item, key

ABSENT = {"ConditionExpression": "attribute_not_exists(pk)"}


def denied(stack):
    return stack.control("usage", method="GET")["denied"]


def spent(stack):
    usage = stack.control("usage", method="GET")
    stack.control("usage", method="DELETE")
    return usage["readUnits"], usage["writeUnits"]


def test_a_denial_is_reported_and_survives_a_reset(stack):
    reply = stack.dynamodb("Scan", TableName=stack.table)
    assert (reply["status"], reply["body"]["__type"]) == (400, "AccessDeniedException")
    stack.control("usage", method="DELETE")
    table = f"arn:aws:dynamodb:us-east-1:123456789012:table/{stack.table}"
    assert denied(stack)[-1] == {"function": "web", "action": "dynamodb:Scan", "resource": table}


def test_an_index_needs_its_own_grant(stack):
    assert stack.dynamodb("Query", **group_query(stack, "any"))["status"] == 400
    assert denied(stack)[-1]["resource"].endswith("/index/group")


def test_a_transaction_is_checked_action_by_action(stack):
    put = {"Put": {"TableName": stack.table, "Item": item("checked")}}
    check = {"ConditionCheck": {"TableName": stack.table, "Key": key("other"), **ABSENT}}
    assert stack.dynamodb("TransactWriteItems", TransactItems=[put, check])["status"] == 400
    assert denied(stack)[-1]["action"] == "dynamodb:ConditionCheckItem"
    assert stack.dynamodb("GetItem", TableName=stack.table, Key=key("checked"))["body"] == {}
    assert stack.dynamodb("TransactWriteItems", TransactItems=[put])["status"] == 200


def test_a_deny_beats_an_allow_and_covers_batches(stack):
    batch = {"QueueUrl": stack.info["queues"]["Dead"], "Entries": [{"Id": "1", "MessageBody": "x"}]}
    assert stack.as_function("sqs", "AmazonSQS.SendMessageBatch", batch)["status"] == 403
    assert denied(stack)[-1]["action"] == "sqs:SendMessage"


@pytest.mark.parametrize(
    ("call", "action", "resource"),
    [
        (("events", "AWSEvents.PutEvents", {"Entries": [{}]}, "POST", "/"), "events:PutEvents", ":event-bus/default"),
        (("states", "X.StartExecution", {"stateMachineArn": "arn:m"}, "POST", "/"), "states:StartExecution", "arn:m"),
        (("states", "X.SendTaskFailure", {"taskToken": "t"}, "POST", "/"), "states:SendTaskFailure", "*"),
        (("lambda", None, {}, "POST", "/2015-03-31/functions/f/invocations"), "lambda:InvokeFunction", ":function:f"),
        (("s3", None, None, "GET", "/files/?list-type=2"), "s3:ListBucket", "s3:::files"),
        (("s3", None, None, "GET", "/files/a%20b"), "s3:GetObject", "s3:::files/a b"),
    ],
)
def test_other_services_are_checked_too(stack, call, action, resource):
    service, target, body, method, path = call
    assert stack.as_function(service, target, body, method=method, path=path)["status"] in (400, 403)
    assert denied(stack)[-1]["action"] == action
    assert denied(stack)[-1]["resource"].endswith(resource)


def test_a_durable_callback_is_accepted_and_shown(stack):
    path = "/2025-12-01/durable-execution-callbacks/a%2Fb%3D/succeed"
    assert stack.as_function("lambda", None, {"ok": 1}, path=path)["status"] == 200
    call = stack.control("lambda-calls", method="GET")[-1]
    assert (call["operation"], call["CallbackId"]) == ("SendDurableExecutionCallbackSuccess", "a/b=")
    assert json.loads(call["body"]) == {"ok": 1}


def test_writes_cost_a_unit_a_kilobyte_and_one_for_each_index_change(stack):
    for written, units in [
        (item("priced"), 1),
        (item("priced", 2500), 3),
        (item("priced", g="a"), 3 + 1),
        (item("priced", 10, g="a"), 1),
        (item("priced", g="b"), 1 + 2),
    ]:
        assert stack.dynamodb("PutItem", TableName=stack.table, Item=written)["body"] == {}
        assert spent(stack) == (0, units)
    for units in (1 + 1, 1):
        stack.dynamodb("DeleteItem", TableName=stack.table, Key=key("priced"))
        assert spent(stack) == (0, units)
    puts = [{"PutRequest": {"Item": item(f"priced-{n}", g="c")}} for n in range(3)]
    stack.dynamodb("BatchWriteItem", RequestItems={stack.table: puts})
    assert spent(stack) == (0, 6)


def test_reads_cost_a_unit_for_four_kilobytes_even_when_nothing_is_there(stack):
    stack.client("dynamodb").put_item(TableName=stack.table, Item=item("large", 5000))
    assert spent(stack) == (0, 0)
    for name, consistent, units in [("large", True, 2), ("large", False, 1), ("none", True, 1), ("none", False, 0.5)]:
        stack.dynamodb("GetItem", TableName=stack.table, Key=key(name), ConsistentRead=consistent)
        assert spent(stack) == (units, 0)
    empty = {"KeyConditionExpression": "pk = :pk", "ExpressionAttributeValues": {":pk": {"S": "none"}}}
    stack.dynamodb("Query", TableName=stack.table, ConsistentRead=True, **empty)
    assert spent(stack) == (1, 0)
    both = {"Keys": [key("large"), key("none")], "ConsistentRead": True}
    stack.dynamodb("BatchGetItem", RequestItems={stack.table: both})
    assert stack.control("usage", method="GET")["requests"] == {"BatchGetItem": 1}
    assert spent(stack) == (3, 0)


def test_refused_writes_are_charged_and_transactions_cost_double(stack):
    blocked = {"TableName": stack.table, "Item": item("blocker"), **ABSENT}
    other = {"TableName": stack.table, "Item": item("bystander")}
    stack.dynamodb("TransactWriteItems", TransactItems=[{"Put": blocked | {"Item": item("blocker", 2500)}}])
    assert spent(stack) == (0, 6)
    assert "Item" not in stack.dynamodb("PutItem", **blocked)["body"]
    assert spent(stack) == (0, 3)
    cancelled = stack.dynamodb("TransactWriteItems", TransactItems=[{"Put": other}, {"Put": blocked}])["body"]
    assert [reason["Code"] for reason in cancelled["CancellationReasons"]] == ["None", "ConditionalCheckFailed"]
    assert spent(stack) == (0, 2 + 6)
    asked = stack.dynamodb("PutItem", **blocked, ReturnValuesOnConditionCheckFailure="ALL_OLD")
    assert asked["body"]["Item"] == item("blocker", 2500)
