"""A DynamoDB stream's event source mapping: filters, batches, retries, bisecting and the on-failure destination."""

import asyncio
import json
import time
import uuid
import zlib
from collections import deque
from dataclasses import dataclass
from typing import Any, Literal

from . import REGION
from .batches import failed_ids
from .clock import Clock, rfc3339
from .deployment import Deployment
from .emulators import Emulators
from .functions import Pool
from .patterns import Filters
from .plumbing import wait_for_event
from .sandbox import PAYLOAD_BYTES_MAX
from .template import text

Mode = Literal["run", "pause", "drop"]

# The proxy announces writes; polling only has to find what TTL deleted.
_IDLE_POLL_SECONDS = 5
# A short rest after each read lets a burst of writes share one.
_REST_SECONDS = 0.02
_RETRY_SECONDS_FIRST, _RETRY_SECONDS_MAX = 0.05, 1.0
_PAGE = 1000


@dataclass(frozen=True)
class _Record:
    event: dict[str, Any]
    size: int
    # Age is real time: a jump of the test clock must not expire records that are on their way.
    read_at: float

    @property
    def sequence(self) -> str:
        return str(self.event["dynamodb"]["SequenceNumber"])

    @property
    def created(self) -> str:
        return rfc3339(self.event["dynamodb"]["ApproximateCreationDateTime"])


class _Lane:
    """The records of some items, in order. A shard has as many lanes as its ParallelizationFactor."""

    def __init__(self) -> None:
        self.records: deque[_Record] = deque()
        # Halves and remainders of a failed batch go first, each with the retries that it has had.
        self.retries: deque[tuple[list[_Record], int]] = deque()
        self.busy = False

    def __bool__(self) -> bool:
        return bool(self.records or self.retries)

    def take(self, count: int) -> tuple[list[_Record], int]:
        if self.retries:
            return self.retries.popleft()
        batch: list[_Record] = []
        room = PAYLOAD_BYTES_MAX - len('{"Records":[]}')
        while self.records and len(batch) < count and (room := room - self.records[0].size) >= 0:
            batch.append(self.records.popleft())
        return batch, 0


class StreamMapping:
    def __init__(
        self, settings: dict[str, Any], pool: Pool, deployment: Deployment, emulators: Emulators, clock: Clock
    ) -> None:
        self.mode: Mode = "run"
        self._settings = settings
        self._pool = pool
        self._emulators = emulators
        self._clock = clock
        self._table = deployment.table_of_stream(settings["Stream"])
        self._filters = Filters(settings)
        reading = ("DescribeStream", "GetRecords", "GetShardIterator", "ListStreams")
        pool.function.require(self._table.stream_arn, *(f"dynamodb:{action}" for action in reading))
        destination = settings.get("DestinationConfig", {}).get("OnFailure", {}).get("Destination")
        self._destination = deployment.queue(destination) if destination else None
        if destination:
            pool.function.require(destination, "sqs:SendMessage")
        self._lanes = [_Lane() for _ in range(int(settings.get("ParallelizationFactor", 1)))]
        self._changed = asyncio.Condition()
        self._written = asyncio.Event()
        self._reading = asyncio.Lock()
        self._shard = self._iterator = ""
        self._batches = 0

    async def start(self, tasks: asyncio.TaskGroup) -> None:
        call = self._emulators.call
        stream = (await call("dynamodb", "DescribeTable", TableName=self._table.name))["Table"]["LatestStreamArn"]
        [shard] = (await call("streams", "DescribeStream", StreamArn=stream))["StreamDescription"]["Shards"]
        self._shard = shard["ShardId"]
        position = {"ShardId": self._shard, "ShardIteratorType": self._settings["StartingPosition"]}
        self._iterator = (await call("streams", "GetShardIterator", StreamArn=stream, **position))["ShardIterator"]
        tasks.create_task(self._poll())
        for lane in self._lanes:
            tasks.create_task(self._work(lane))

    def notice_write(self) -> None:
        self._written.set()

    async def set_mode(self, mode: Mode) -> None:
        """When this returns, earlier writes have met the earlier mode, and only "run" has invocations in flight."""
        await self._read()
        async with self._changed:
            self.mode = mode
            self._changed.notify_all()
            await self._changed.wait_for(lambda: self.mode == "run" or not any(lane.busy for lane in self._lanes))
            if self.mode == "drop":
                for lane in self._lanes:
                    lane.records.clear()
                    lane.retries.clear()
                self._changed.notify_all()

    async def drain(self) -> bool:
        """False if the stream is paused with records waiting, which no amount of time would deliver."""
        while True:
            async with self._changed:
                await self._changed.wait_for(lambda: self._idle() or self.mode == "pause")
                started = self._batches
            await self._read()
            # An invocation that ran during the read may have written behind it.
            if self._idle() and started == self._batches:
                return True
            if self.mode == "pause":
                return False

    def _idle(self) -> bool:
        return not any(lane or lane.busy for lane in self._lanes)

    async def _poll(self) -> None:
        while True:
            await wait_for_event(self._written, _IDLE_POLL_SECONDS)
            await self._read()
            await asyncio.sleep(_REST_SECONDS)

    async def _read(self) -> None:
        async with self._reading:
            while True:
                page = await self._emulators.call("streams", "GetRecords", ShardIterator=self._iterator, Limit=_PAGE)
                self._iterator = page["NextShardIterator"]
                if self.mode != "drop":
                    self._enqueue([event for event in page["Records"] if self._filters.accept(event)])
                if len(page["Records"]) < _PAGE:
                    break
        async with self._changed:
            self._changed.notify_all()

    def _enqueue(self, events: list[dict[str, Any]]) -> None:
        offset = self._clock.offset()
        for event in events:
            event.update(awsRegion=REGION, eventSourceARN=self._table.stream_arn)
            change = event["dynamodb"]
            change["ApproximateCreationDateTime"] = int(change["ApproximateCreationDateTime"]) + offset
            lane = self._lanes[zlib.crc32(json.dumps(change["Keys"], sort_keys=True).encode()) % len(self._lanes)]
            lane.records.append(_Record(event, len(json.dumps(event)), time.monotonic()))

    async def _work(self, lane: _Lane) -> None:
        while True:
            async with self._changed:
                lane.busy = False
                self._changed.notify_all()
                await self._changed.wait_for(lambda: self.mode == "run" and bool(lane))
                lane.busy = True
                self._batches += 1
            await self._deliver(lane, *lane.take(int(self._settings.get("BatchSize", 100))))

    async def _deliver(self, lane: _Lane, batch: list[_Record], retried: int) -> None:
        age_max = int(self._settings.get("MaximumRecordAgeInSeconds", -1))
        if expired := [record for record in batch if 0 <= age_max < time.monotonic() - record.read_at]:
            await self._give_up(expired, "RecordAgeExceeded", retried)
            if not (batch := batch[len(expired) :]):
                return
        outcome = await self._pool.invoke_json({"Records": [record.event for record in batch]})
        sequences = [record.sequence for record in batch]
        if not (failed := failed_ids(self._settings, outcome, sequences)):
            return
        # The lowest failure is the checkpoint: it comes again with all that follows it, failed or not.
        checkpoint = min(map(sequences.index, failed))
        if text(self._settings.get("BisectBatchOnFunctionError")) == "true" and len(batch) > 1:
            half = len(batch) // 2
            parts = [batch[checkpoint:]] if checkpoint else [batch[half:], batch[:half]]
            lane.retries.extendleft((part, retried) for part in parts)
        elif retried == int(self._settings.get("MaximumRetryAttempts", -1)):
            await self._give_up(batch[checkpoint:], "RetryAttemptsExhausted", retried + 1)
        else:
            await asyncio.sleep(min(_RETRY_SECONDS_FIRST * 2 ** min(retried, 10), _RETRY_SECONDS_MAX))
            lane.retries.appendleft((batch[checkpoint:], retried + 1))

    async def _give_up(self, batch: list[_Record], condition: str, invocations: int) -> None:
        if not self._destination:
            return
        notice = {
            "version": "1.0",
            "timestamp": rfc3339(self._clock.now()),
            "requestContext": {
                "requestId": str(uuid.uuid4()),
                "functionArn": self._pool.function.arn,
                "condition": condition,
                "approximateInvokeCount": invocations,
            },
            "responseContext": {"statusCode": 200, "executedVersion": "$LATEST", "functionError": "Unhandled"},
            "DDBStreamBatchInfo": {
                "shardId": self._shard,
                "startSequenceNumber": batch[0].sequence,
                "endSequenceNumber": batch[-1].sequence,
                "approximateArrivalOfFirstRecord": batch[0].created,
                "approximateArrivalOfLastRecord": batch[-1].created,
                "batchSize": len(batch),
                "streamArn": self._table.stream_arn,
            },
        }
        await self._emulators.call("sqs", "SendMessage", QueueUrl=self._destination.url, MessageBody=json.dumps(notice))
