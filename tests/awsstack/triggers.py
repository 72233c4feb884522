"""Starts everything that invokes a function other than an HTTP request or a direct call."""

import asyncio

from . import StackError
from .clock import Clock
from .deployment import Deployment
from .emulators import Emulators
from .eventbridge import Schedules, start_rule
from .functions import Pool
from .queues import Poller, start_mapping
from .stream import StreamMapping


class Triggers:
    def __init__(self, tasks: asyncio.TaskGroup, deployment: Deployment, emulators: Emulators, clock: Clock) -> None:
        self.streams: list[StreamMapping] = []
        self.schedules = Schedules(tasks, clock)
        self._pollers: dict[str, Poller] = {}
        self._tasks = tasks
        self._deployment = deployment
        self._emulators = emulators
        self._clock = clock

    async def start(self, pool: Pool) -> None:
        for trigger in pool.function.triggers:
            settings = trigger.properties
            match trigger.kind:
                case "DynamoDB":
                    stream = StreamMapping(settings, pool, self._deployment, self._emulators, self._clock)
                    await stream.start(self._tasks)
                    self.streams.append(stream)
                case "SQS":
                    queue = self._deployment.queue(settings["Queue"])
                    self._pollers[queue.name] = start_mapping(self._tasks, settings, queue, pool, self._emulators)
                case "Schedule" | "ScheduleV2":
                    self.schedules.add(trigger, pool)
                case "EventBridgeRule":
                    await start_rule(self._tasks, trigger, pool, self._emulators)
                case _:
                    raise StackError(f"the stack cannot run {trigger.name}, an event of type {trigger.kind}")

    def notice_write(self) -> None:
        for stream in self.streams:
            stream.notice_write()

    def notice_send(self, queue_name: str, delay: int | None) -> None:
        if poller := self._pollers.get(queue_name):
            poller.notice_send(delay)
