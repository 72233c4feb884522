"""What a busy DynamoDB does and dynoxide never does: it throttles, meets conflicts, and answers in part.

Every answer is true. What it refuses or leaves unprocessed never reaches the table.
"""

import json
import random
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from typing import Any

from . import capacity
from .calls import Call

Answer = tuple[int, dict[str, Any]]
Send = Callable[[Call], Awaitable[Answer]]

# How often each strikes a request that it fits, in multiples of the rate. Those that fit few requests strike more.
HINDRANCES = {
    "throttle": 0.25,
    "lasting throttle": 0.05,
    "write conflict": 2,
    "lasting write conflict": 0.25,
    "transaction conflict": 10,
    "transaction throttle": 5,
    "unprocessed items": 10,
    "unprocessed keys": 10,
    "empty page": 20,
    "short page": 10,
}
# The SDK makes four attempts at a throttled call, and the store nine at a write that meets a conflict.
_REFUSALS = {"lasting throttle": 4, "lasting write conflict": 9}
_DYNAMODB = "com.amazonaws.dynamodb.v20120810"
_THROTTLES = (
    "com.amazon.coral.availability#ThrottlingException",
    f"{_DYNAMODB}#ProvisionedThroughputExceededException",
    f"{_DYNAMODB}#RequestLimitExceeded",
)
_THROTTLED = "Throughput exceeds the current capacity of your table or index."
_CONFLICTED = "Transaction is ongoing for the item."


def _batch(call: Call) -> tuple[str, list[Any]]:
    """The first table of a batch, and its writes or keys."""
    table, entries = next(iter(call.request["RequestItems"].items()))
    return table, entries["Keys"] if call.operation == "BatchGetItem" else entries


class Hindrances:
    def __init__(self, rate: float, seed: int) -> None:
        self._rate = rate
        self._dice = random.Random(seed)
        self._tokens: set[str] = set()
        self._refusals_to_come: dict[str, list[Answer]] = {}

    async def answer(self, call: Call, send: Send, tally: Counter[str]) -> Answer:
        """Each hindrance strikes the first request that it fits, so that even a short run meets them all."""
        request = json.dumps([call.operation, call.request], sort_keys=True)
        if refusals := self._refusals_to_come.get(request):
            return refusals.pop()
        fitting = list(self._fitting(call))
        kind = next((it for it in fitting if not tally[it] or self._strikes(it)), None)
        if kind is None:
            return await send(call)
        if kind == "short page":
            status, page = await send(replace(call, request=call.request | {"Limit": 1}))
            tally[kind] += "LastEvaluatedKey" in page
            return status, page
        tally[kind] += 1
        if kind.startswith("unprocessed"):
            return await self._in_part(call, send)
        answer = self._without_the_table(kind, call)
        if kind in _REFUSALS:
            self._refusals_to_come[request] = [answer] * (_REFUSALS[kind] - 1)
        return answer

    def _strikes(self, kind: str) -> bool:
        """At any rate, a request that is tried again gets through in the end."""
        return self._dice.random() < min(self._rate * HINDRANCES[kind], 0.5)

    def _fitting(self, call: Call) -> Iterator[str]:
        if call.operation in capacity.READS | capacity.WRITES:
            yield from ("throttle", "lasting throttle")
        match call.operation:
            case "PutItem" | "UpdateItem" | "DeleteItem":
                yield from ("write conflict", "lasting write conflict")
            # A token that comes again may be that of a committed transaction, which DynamoDB would never cancel.
            case "TransactWriteItems" if (token := call.request.get("ClientRequestToken")) not in self._tokens:
                self._tokens.update([token] if token else [])
                yield from ("transaction conflict", "transaction throttle")
            # A batch of which nothing is processed gets an error instead.
            case "BatchWriteItem" | "BatchGetItem" if len(_batch(call)[1]) > 1:
                yield "unprocessed items" if call.operation == "BatchWriteItem" else "unprocessed keys"
            case "Query":
                # Only a page that follows another has a key from which to go on without having read anything.
                if "ExclusiveStartKey" in call.request:
                    yield "empty page"
                if call.request.get("Limit") != 1:
                    yield "short page"

    def _without_the_table(self, kind: str, call: Call) -> Answer:
        match kind:
            case "throttle" | "lasting throttle":
                return 400, {"__type": self._dice.choice(_THROTTLES), "message": _THROTTLED}
            case "write conflict" | "lasting write conflict":
                return 400, {"__type": f"{_DYNAMODB}#TransactionConflictException", "message": _CONFLICTED}
            case "transaction conflict":
                return self._cancelled(call, {"Code": "TransactionConflict", "Message": _CONFLICTED})
            case "transaction throttle":
                return self._cancelled(call, {"Code": "ThrottlingError", "Message": _THROTTLED})
        return 200, {"Items": [], "Count": 0, "ScannedCount": 0, "LastEvaluatedKey": call.request["ExclusiveStartKey"]}

    def _cancelled(self, call: Call, reason: dict[str, str]) -> Answer:
        reasons = [{"Code": "None"} for _ in call.request["TransactItems"]]
        reasons[self._dice.randrange(len(reasons))] = reason
        codes = ", ".join(it["Code"] for it in reasons)
        return 400, {
            "__type": f"{_DYNAMODB}#TransactionCanceledException",
            "Message": f"Transaction cancelled, please refer cancellation reasons for specific reasons [{codes}]",
            "CancellationReasons": reasons,
        }

    async def _in_part(self, call: Call, send: Send) -> Answer:
        (table, entries), tables = _batch(call), call.request["RequestItems"]
        shuffled, cut = self._dice.sample(entries, len(entries)), self._dice.randrange(1, len(entries))
        done, left, field = shuffled[:cut], shuffled[cut:], "UnprocessedItems"
        if call.operation == "BatchGetItem":
            done, left, field = tables[table] | {"Keys": done}, tables[table] | {"Keys": left}, "UnprocessedKeys"
        status, answer = await send(replace(call, request=call.request | {"RequestItems": tables | {table: done}}))
        return status, answer | {field: {table: left}} if status == 200 else answer
