"""The faults that a test can ask the stack for."""

import json

import pytest

from .harness import process_state
from .rows import group_query, item, key

THROTTLES = {"ThrottlingException", "ProvisionedThroughputExceededException", "RequestLimitExceeded"}


def test_a_lagging_index_hides_new_items_that_the_table_shows(stack):
    client = stack.client("dynamodb")
    stack.control("faults", {"indexLagSeconds": 3600})
    client.put_item(TableName=stack.table, Item=item("fresh", g="lagging"))
    assert client.query(**group_query(stack, "lagging"))["Items"] == []
    assert "Item" in client.get_item(TableName=stack.table, Key=key("fresh"))
    stack.control("faults", {"indexLagSeconds": 0.000001})
    assert client.query(**group_query(stack, "lagging"))["Count"] == 1


def test_a_function_can_be_killed_once_between_a_put_and_its_answer(stack):
    stack.control("faults", {"killAfterPut": {"function": "web", "pkPrefix": "evt_"}})
    assert stack.dynamodb("PutItem", TableName=stack.table, Item=item("wait_1"))["status"] == 200
    pid = stack.invoke("web", {})["pid"]
    put = {"TableName": stack.table, "Item": item("evt_1")}
    call = {"aws": {"service": "dynamodb", "target": "DynamoDB_20120810.PutItem", "body": put}}
    assert stack.invoke("web", call, status=500)["errorType"] == "Runtime.ExitError"
    assert process_state(pid) is None
    assert "Item" in stack.dynamodb("GetItem", TableName=stack.table, Key=key("evt_1"))["body"]
    assert stack.invoke("web", call)["status"] == 200


def hinder(stack):
    """At a rate of 0 each hindrance strikes once, in turn. This gets past the throttles, which fit any request."""
    stack.control("faults", {"hindrances": {"rate": 0.0, "seed": 1}})
    replies = [stack.dynamodb("GetItem", TableName=stack.table, Key=key("any")) for _ in range(6)]
    assert [reply["status"] for reply in replies] == [400] * 5 + [200]
    assert {error_of(reply) for reply in replies[:5]} <= THROTTLES


def error_of(reply):
    return reply["body"]["__type"].partition("#")[2]


def stored(stack, names):
    client = stack.client("dynamodb")
    return {name for name in names if "Item" in client.get_item(TableName=stack.table, Key=key(name))}


def test_a_write_that_meets_a_conflict_is_not_made(stack):
    hinder(stack)
    put = {"TableName": stack.table, "Item": item("hindered")}
    assert {error_of(stack.dynamodb("PutItem", **put)) for _ in range(10)} == {"TransactionConflictException"}
    assert not stored(stack, ["hindered"])
    assert stack.dynamodb("PutItem", **put)["status"] == 200


def test_a_transaction_is_cancelled_whole_and_never_when_its_token_comes_again(stack):
    def transact(token):
        puts = [{"Put": {"TableName": stack.table, "Item": item(name)}} for name in ("left", "right")]
        return stack.dynamodb("TransactWriteItems", TransactItems=puts, ClientRequestToken=token)

    def reasons(reply):
        assert error_of(reply) == "TransactionCanceledException"
        return sorted(reason["Code"] for reason in reply["body"]["CancellationReasons"])

    hinder(stack)
    assert reasons(transact("first")) == ["None", "TransactionConflict"]
    assert not stored(stack, ["left", "right"])
    assert transact("first")["status"] == 200
    assert reasons(transact("second")) == ["None", "ThrottlingError"]


def test_exactly_what_a_batch_calls_unprocessed_is_left_undone(stack):
    hinder(stack)
    names = {f"batched-{n}" for n in range(5)}
    puts = [{"PutRequest": {"Item": item(name)}} for name in names]
    left = stack.dynamodb("BatchWriteItem", RequestItems={stack.table: puts})["body"]["UnprocessedItems"]
    undone = {put["PutRequest"]["Item"]["pk"]["S"] for put in left[stack.table]}
    assert undone and undone < names and stored(stack, names) == names - undone
    assert not stack.dynamodb("BatchWriteItem", RequestItems=left)["body"].get("UnprocessedItems")

    wanted = {stack.table: {"Keys": [key(name) for name in names], "ConsistentRead": True}}
    first = stack.dynamodb("BatchGetItem", RequestItems=wanted)["body"]
    rest = stack.dynamodb("BatchGetItem", RequestItems=first["UnprocessedKeys"])["body"]
    found = [row["pk"]["S"] for answer in (first, rest) for row in answer["Responses"][stack.table]]
    assert sorted(found) == sorted(names) and first["UnprocessedKeys"][stack.table]["ConsistentRead"]


def test_a_short_page_and_an_empty_one_say_where_to_go_on(stack):
    stack.client("dynamodb").put_item(TableName=stack.table, Item=item("paged"))
    hinder(stack)
    query = {"KeyConditionExpression": "pk = :pk", "ExpressionAttributeValues": {":pk": {"S": "paged"}}}
    short = stack.dynamodb("Query", TableName=stack.table, **query)["body"]
    assert (short["Items"], short["LastEvaluatedKey"]) == ([item("paged")], key("paged"))
    empty = stack.dynamodb("Query", TableName=stack.table, ExclusiveStartKey=key("paged"), **query)["body"]
    assert (empty["Items"], empty["LastEvaluatedKey"]) == ([], key("paged"))


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("faults", {"indexLag": 2}),
        ("faults", {"killAfterPut": {"function": "nobody", "pkPrefix": ""}}),
        ("stream", {"mode": "stop"}),
        ("schedules", {"pause": True}),
    ],
)
def test_a_mistyped_command_is_refused(stack, route, body):
    assert json.dumps(body) in stack.control(route, body, status=400)["message"]
