"""Stands between callers and dynoxide: meters the functions' requests and injects the faults that a test asks for."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import capacity
from .calls import Call
from .chaos import Chaos
from .deployment import Table
from .emulators import Emulators, Reply
from .hindrances import Answer, Hindrances
from .sandbox import Sandbox
from .usage import Usage

_RETURN_BLOCKER = "ReturnValuesOnConditionCheckFailure"


@dataclass(frozen=True)
class KillAfterPut:
    binary: str
    key_prefix: str


@dataclass
class Faults:
    index_lag: float = 0
    kill_after_put: KillAfterPut | None = None
    chaos: Chaos | None = None
    hindrances: Hindrances | None = None


def _written(call: Call) -> Iterator[tuple[str, dict[str, Any]]]:
    """The table and the item, or key, of everything that a successful write changed."""
    for table, entries in call.request.get("RequestItems", {}).items():
        for entry in entries:
            yield table, entry["PutRequest"]["Item"] if "PutRequest" in entry else entry["DeleteRequest"]["Key"]
    checks = [item["ConditionCheck"] for item in call.request.get("TransactItems", []) if "ConditionCheck" in item]
    for action in capacity.write_actions(call.operation, call.request):
        if action not in checks:
            yield action["TableName"], action.get("Item") or action["Key"]


class Dynamo:
    def __init__(self, emulators: Emulators, tables: Iterable[Table], usage: Usage, on_write: Callable[[], None]):
        self.faults = Faults()
        self._emulators = emulators
        self._usage = usage
        self._on_write = on_write
        self._key_names = {it.name: [key["AttributeName"] for key in it.properties["KeySchema"]] for it in tables}
        self._written_at: dict[tuple[str, ...], float] = {}

    async def handle(self, call: Call, headers: Mapping[str, str], sandbox: Sandbox | None) -> Reply:
        """Only a sandbox's requests are metered and disturbed: a test's own look at the table is free."""
        chaos, hindrances, tally = self.faults.chaos, self.faults.hindrances, self._usage.mishaps
        send = partial(self._answer, headers=headers, sandbox=sandbox)
        if chaos and sandbox:
            await chaos.strike("request", sandbox, tally)
        status, answer = await (hindrances.answer(call, send, tally) if hindrances and sandbox else send(call))
        if chaos and sandbox:
            await chaos.strike("answer", sandbox, tally)
        return Reply(status, {"Content-Type": "application/x-amz-json-1.0"}, json.dumps(answer).encode())

    async def _answer(self, call: Call, headers: Mapping[str, str], sandbox: Sandbox | None) -> Answer:
        if sandbox:
            self._usage.requests[call.operation] += 1
        if sandbox and call.operation in capacity.READS | capacity.WRITES:
            status, answer = await self._metered(call, headers)
        else:
            status, answer = await self._send(call, headers)
        if status == 200 and call.operation in capacity.WRITES:
            self._written_at.update((self._key(table, item), time.monotonic()) for table, item in _written(call))
            self._on_write()
            if sandbox and call.operation == "PutItem":
                await self._kill_if_asked(sandbox, call.request)
        if status == 200 and self.faults.index_lag and "IndexName" in call.request:
            self._hide_recent(call.request["TableName"], answer)
        return status, answer

    async def _send(self, call: Call, headers: Mapping[str, str]) -> Answer:
        body = json.dumps(call.request, ensure_ascii=False, separators=(",", ":")).encode()
        reply = await self._emulators.forward("dynamodb", "POST", "/", headers, body)
        return reply.status, json.loads(reply.body)

    async def _metered(self, call: Call, headers: Mapping[str, str]) -> Answer:
        """Asks for what the meter needs, and takes out of the answer what the caller did not ask for."""
        wants_capacity = call.request.get("ReturnConsumedCapacity", "NONE") != "NONE"
        if not wants_capacity:
            call.request["ReturnConsumedCapacity"] = "TOTAL"
        actions = capacity.write_actions(call.operation, call.request)
        wants_blocker = [action.get(_RETURN_BLOCKER) == "ALL_OLD" for action in actions]
        for action in actions:
            action[_RETURN_BLOCKER] = "ALL_OLD"

        status, answer = await self._send(call, headers)

        units = capacity.units(call.operation, call.request, answer)
        if call.operation in capacity.READS:
            self._usage.read_units += units
        else:
            self._usage.write_units += units
        if not wants_capacity:
            answer.pop("ConsumedCapacity", None)
        for refusal, wanted in zip(capacity.refusals(answer), wants_blocker, strict=False):
            if not wanted:
                refusal.pop("Item", None)
        return status, answer

    def _key(self, table: str, item: Mapping[str, Any]) -> tuple[str, ...]:
        return (table, *(value for name in self._key_names.get(table, []) for value in item.get(name, {}).values()))

    def _hide_recent(self, table: str, answer: dict[str, Any]) -> None:
        horizon = time.monotonic() - self.faults.index_lag
        if "Items" in answer:
            items = [it for it in answer["Items"] if self._written_at.get(self._key(table, it), horizon) <= horizon]
            answer.update(Items=items, Count=len(items))

    async def _kill_if_asked(self, sandbox: Sandbox, request: Mapping[str, Any]) -> None:
        fault = self.faults.kill_after_put
        if fault and fault.binary == sandbox.function.binary:
            partition_key = self._key(request["TableName"], request["Item"])[1]
            if partition_key.startswith(fault.key_prefix):
                self.faults.kill_after_put = None
                await sandbox.kill()
