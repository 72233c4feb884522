"""An SQS queue's event source mapping: concurrent batches, of which only the failed messages come back."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Any

from . import REGION, StackError
from .batches import failed_ids
from .deployment import Queue
from .emulators import Emulators
from .functions import Pool
from .patterns import Filters
from .plumbing import wait_for_event

Messages = list[dict[str, Any]]

# The proxy announces what is sent; polling finds what became visible again, and what moto itself sent.
_IDLE_POLL_SECONDS = 1
_MESSAGES_PER_CALL = 10
_CONCURRENCY = 32


class Poller:
    """Hands a queue's messages to `consume`, and deletes all but those whose ids it returns."""

    def __init__(
        self, queue: Queue, emulators: Emulators, consume: Callable[[Messages], Awaitable[Collection[str]]]
    ) -> None:
        self._queue = queue
        self._emulators = emulators
        self._consume = consume
        self._sent = asyncio.Event()

    def notice_send(self, delay: int | None) -> None:
        seconds = int(self._queue.properties.get("DelaySeconds", 0)) if delay is None else delay
        # The margin covers the loop's timers, which are rounded to milliseconds and may fire early.
        asyncio.get_running_loop().call_later(seconds and seconds + 0.01, self._sent.set)

    async def run(self, tasks: asyncio.TaskGroup, batch_size: int = 1, concurrency: int = _CONCURRENCY) -> None:
        slots = asyncio.Semaphore(concurrency)
        count = min(batch_size, _MESSAGES_PER_CALL)
        request = {"MaxNumberOfMessages": count, "AttributeNames": ["All"], "MessageAttributeNames": ["All"]}
        while True:
            await slots.acquire()
            received = await self._emulators.call("sqs", "ReceiveMessage", QueueUrl=self._queue.url, **request)
            if messages := received.get("Messages", []):
                tasks.create_task(self._handle(messages)).add_done_callback(lambda _: slots.release())
            else:
                slots.release()
            if len(messages) < count:
                await wait_for_event(self._sent, _IDLE_POLL_SECONDS)

    async def _handle(self, messages: Messages) -> None:
        failed = await self._consume(messages)
        done = [it for it in messages if it["MessageId"] not in failed]
        if entries := [{"Id": it["MessageId"], "ReceiptHandle": it["ReceiptHandle"]} for it in done]:
            await self._emulators.call("sqs", "DeleteMessageBatch", QueueUrl=self._queue.url, Entries=entries)


def _record(message: dict[str, Any], queue: Queue) -> dict[str, Any]:
    attributes: dict[str, dict[str, Any]] = {
        name: {"stringListValues": [], "binaryListValues": []} | {k[0].lower() + k[1:]: v for k, v in value.items()}
        for name, value in message.get("MessageAttributes", {}).items()
    }
    return {
        "messageId": message["MessageId"],
        "receiptHandle": message["ReceiptHandle"],
        "body": message["Body"],
        "attributes": message["Attributes"],
        "messageAttributes": attributes,
        "md5OfBody": message["MD5OfBody"],
        "eventSource": "aws:sqs",
        "eventSourceARN": queue.arn,
        "awsRegion": REGION,
    }


def _as_filters_see(record: dict[str, Any]) -> dict[str, Any]:
    with suppress(ValueError):
        return record | {"body": json.loads(record["body"])}
    return record


def start_mapping(
    tasks: asyncio.TaskGroup, settings: dict[str, Any], queue: Queue, pool: Pool, emulators: Emulators
) -> Poller:
    function, filters = pool.function, Filters(settings)
    function.require(queue.arn, "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes")
    if int(queue.properties.get("VisibilityTimeout", 30)) < function.timeout:
        raise StackError(f"the visibility timeout of {queue.logical_id} is below the timeout of {function.binary}")

    async def consume(messages: Messages) -> set[str]:
        records = [it for message in messages if filters.accept(_as_filters_see(it := _record(message, queue)))]
        if not records:
            return set()
        outcome = await pool.invoke_json({"Records": records})
        return failed_ids(settings, outcome, [record["messageId"] for record in records])

    poller = Poller(queue, emulators, consume)
    concurrency = int(settings.get("ScalingConfig", {}).get("MaximumConcurrency", _CONCURRENCY))
    tasks.create_task(poller.run(tasks, int(settings.get("BatchSize", 10)), concurrency))
    return poller
