"""EventBridge's triggers: schedules, and rules that match a pattern."""

import asyncio
import json
import re
import uuid
from dataclasses import dataclass
from typing import Any

from . import ACCOUNT, REGION, StackError, arn
from .clock import Clock, rfc3339
from .deployment import Queue, Trigger
from .emulators import Emulators
from .functions import Pool
from .queues import Messages, Poller

_RATE = re.compile(r"rate\((\d+) (minute|hour|day)s?\)")
_UNIT_SECONDS = {"minute": 60, "hour": 3600, "day": 86_400}
_CLOCK_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class _Schedule:
    trigger: Trigger
    pool: Pool
    period: int


class Schedules:
    """Each schedule fires at its rate, and all fire when the test clock moves."""

    def __init__(self, tasks: asyncio.TaskGroup, clock: Clock) -> None:
        self._tasks = tasks
        self._clock = clock
        self._schedules: list[_Schedule] = []
        self._paused = False
        self._automatic: set[asyncio.Task[Any]] = set()

    def add(self, trigger: Trigger, pool: Pool) -> None:
        expression = trigger.properties.get("Schedule") or trigger.properties["ScheduleExpression"]
        if not (rate := _RATE.fullmatch(expression)):
            raise StackError(f"the stack runs only rate schedules, not {expression}")
        schedule = _Schedule(trigger, pool, int(rate[1]) * _UNIT_SECONDS[rate[2]])
        self._schedules.append(schedule)
        self._tasks.create_task(self._repeat(schedule))
        self._tasks.create_task(self._follow_clock(schedule, self._clock.offset()))

    async def fire_all(self) -> list[str]:
        """The names of the schedules whose function failed."""
        failed = await asyncio.gather(*map(self._fire, self._schedules))
        return [schedule.trigger.name for schedule, it in zip(self._schedules, failed, strict=True) if it]

    async def set_paused(self, paused: bool) -> None:
        """Pausing waits for firings under way, so that none leaks into a measurement."""
        self._paused = paused
        if paused and self._automatic:
            await asyncio.wait(self._automatic)

    async def _repeat(self, schedule: _Schedule) -> None:
        while True:
            await asyncio.sleep(schedule.period)
            self._fire_unless_paused(schedule)

    async def _follow_clock(self, schedule: _Schedule, offset: int) -> None:
        while True:
            await asyncio.sleep(_CLOCK_POLL_SECONDS)
            if offset != (offset := self._clock.offset()):
                self._fire_unless_paused(schedule)

    def _fire_unless_paused(self, schedule: _Schedule) -> None:
        if not self._paused:
            firing = self._tasks.create_task(self._fire(schedule))
            self._automatic.add(firing)
            firing.add_done_callback(self._automatic.discard)

    async def _fire(self, schedule: _Schedule) -> bool:
        notice = {
            "version": "0",
            "id": str(uuid.uuid4()),
            "detail-type": "Scheduled Event",
            "source": "aws.events",
            "account": ACCOUNT,
            "time": rfc3339(self._clock.now()),
            "region": REGION,
            "resources": [arn("events", f"rule/{schedule.trigger.name}")],
            "detail": {},
        }
        event = schedule.trigger.properties.get("Input") or json.dumps(notice)
        return (await schedule.pool.invoke(event.encode())).failed


async def start_rule(tasks: asyncio.TaskGroup, trigger: Trigger, pool: Pool, emulators: Emulators) -> None:
    """moto matches the pattern but cannot run our binaries, so its rule feeds a queue that is relayed to them."""
    settings, name = trigger.properties, f"relay-{trigger.name}"
    url = (await emulators.call("sqs", "CreateQueue", QueueName=name))["QueueUrl"]
    relay = Queue(name, name, url, arn("sqs", name), {})
    bus = {"EventBusName": settings.get("EventBusName", "default")}
    await emulators.call("events", "PutRule", Name=trigger.name, EventPattern=json.dumps(settings["Pattern"]), **bus)
    await emulators.call("events", "PutTargets", Rule=trigger.name, Targets=[{"Id": name, "Arn": relay.arn}], **bus)

    async def consume(messages: Messages) -> set[str]:
        for message in messages:
            await pool.invoke((settings.get("Input") or message["Body"]).encode())
        return set()

    tasks.create_task(Poller(relay, emulators, consume).run(tasks))
