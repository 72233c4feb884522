"""Mishaps that strike functions at random, on either side of their calls to DynamoDB."""

import asyncio
import random
from collections import Counter
from typing import Literal

from .sandbox import Sandbox

_BLOWS = ("drop", "delay", "freeze", "kill")
MISHAPS = [f"{blow} at {moment}" for blow in _BLOWS for moment in ("request", "answer")]
# The longest is over the SDK's patience with one attempt, so a request may land after its own retry.
_SECONDS = (0.05, 0.3, 1.2, 3.5)


class Chaos:
    def __init__(self, rate: float, seed: int) -> None:
        self._rate = rate
        self._dice = random.Random(seed)

    async def strike(self, moment: Literal["request", "answer"], sandbox: Sandbox, tally: Counter[str]) -> None:
        """A request has not reached the table yet; an answer tells of something that is done."""
        if self._dice.random() >= self._rate:
            return
        # Those that have yet to fall go first, so that even a short run meets them all.
        untried = [blow for blow in _BLOWS if not tally[f"{blow} at {moment}"]]
        blow, seconds = self._dice.choice(untried or _BLOWS), self._dice.choice(_SECONDS)
        tally[f"{blow} at {moment}"] += 1
        match blow:
            case "drop":
                raise ConnectionResetError
            case "delay":
                await asyncio.sleep(seconds)
            case "freeze":
                sandbox.freeze()
                asyncio.get_running_loop().call_later(seconds, sandbox.thaw)
            case "kill":
                await sandbox.kill()
