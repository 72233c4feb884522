"""DynamoDB's charge for a request.

dynoxide prices a request that succeeds, indexes included. A refused write is charged too, and
its reply never says how much, so that is worked out here from the item that was in the way.
"""

import base64
import math
from collections.abc import Mapping
from typing import Any

READS = {"GetItem", "BatchGetItem", "Query", "Scan", "TransactGetItems"}
WRITES = {"PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem", "TransactWriteItems"}
_WRITE_UNIT_BYTES = 1024


def _value_size(value: Mapping[str, Any]) -> int:
    [(kind, content)] = value.items()
    match kind:
        case "S":
            return len(content.encode())
        case "B":
            return len(base64.b64decode(content))
        case "N":
            return 1 + math.ceil(len(content.lstrip("-").replace(".", "").strip("0")) / 2)
        case "SS" | "BS" | "NS":
            return sum(_value_size({kind[0]: member}) for member in content)
        case "L":
            return 3 + sum(1 + _value_size(member) for member in content)
        case "M":
            return 3 + len(content) + item_size(content)
    return 1


def item_size(item: Mapping[str, Any]) -> int:
    return sum(len(name.encode()) + _value_size(value) for name, value in item.items())


def write_actions(operation: str, request: dict[str, Any]) -> list[dict[str, Any]]:
    """The single-item writes of a request that can fail a condition."""
    if operation == "TransactWriteItems":
        return [action for item in request.get("TransactItems", []) for action in item.values()]
    return [request] if operation in WRITES - {"BatchWriteItem"} else []


def refusals(reply: dict[str, Any]) -> list[dict[str, Any]]:
    """For each write action of a request that failed a condition, the part of the reply that is about it."""
    if reply.get("__type", "").endswith("ConditionalCheckFailedException"):
        return [reply]
    return list(reply.get("CancellationReasons", []))


def units(operation: str, request: dict[str, Any], reply: dict[str, Any]) -> float:
    if consumed := reply.get("ConsumedCapacity"):
        tables = consumed if isinstance(consumed, list) else [consumed]
        return float(sum(table["CapacityUnits"] for table in tables))
    sizes = [
        max(1, item_size(action.get("Item", {})), item_size(refusal.get("Item", {})))
        for action, refusal in zip(write_actions(operation, request), refusals(reply), strict=False)
    ]
    return sum(math.ceil(size / _WRITE_UNIT_BYTES) for size in sizes) * (2 if operation == "TransactWriteItems" else 1)
