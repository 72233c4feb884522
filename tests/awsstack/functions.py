"""Lambda's scaling: each function gets as many sandboxes as it has invocations at once."""

import asyncio
import json
import logging
import os
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import REGION, StackError
from .deployment import Function
from .sandbox import Invocation, Outcome, Sandbox
from .usage import Usage

# Beyond this many, invocations wait their turn.
_SANDBOXES_MAX = 256
# A burst of short requests is served by the first few sandboxes sooner than the rest could start.
_COLD_STARTS_MAX = 2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Platform:
    """What all functions share."""

    tasks: asyncio.TaskGroup
    usage: Usage
    binaries: Path
    environment: Mapping[str, str]
    sandboxes_by_key: dict[str, Sandbox] = field(default_factory=dict)


class Pool:
    def __init__(self, function: Function, platform: Platform) -> None:
        self.function = function
        self._platform = platform
        self._binary = platform.binaries / function.binary
        if not os.access(self._binary, os.X_OK):
            raise StackError(f"{self._binary} is not an executable; build it, or unset WAITPOINT_BIN_DIR")
        self._waiting: deque[Invocation] = deque()
        self._starting: set[Sandbox] = set()
        self._frozen: list[Sandbox] = []
        self._alive: set[Sandbox] = set()

    async def invoke(self, event: bytes) -> Outcome:
        self._platform.usage.invocations[self.function.binary] += 1
        invocation = Invocation(event)
        if self._frozen:
            self._frozen.pop().assign(invocation)
        else:
            self._waiting.append(invocation)
            self._scale()
        outcome = await invocation.outcome
        if outcome.failed:
            log.warning("%s failed: %r", self.function.binary, outcome.payload[:500].decode(errors="replace"))
        return outcome

    async def invoke_json(self, event: Any) -> Outcome:
        return await self.invoke(json.dumps(event, separators=(",", ":")).encode())

    def _scale(self) -> None:
        while len(self._starting) < min(len(self._waiting), _COLD_STARTS_MAX) and len(self._alive) < _SANDBOXES_MAX:
            sandbox = Sandbox(self.function, self._ready)
            self._alive.add(sandbox)
            self._starting.add(sandbox)
            self._platform.sandboxes_by_key[sandbox.access_key] = sandbox
            self._platform.tasks.create_task(self._run(sandbox))

    def _ready(self, sandbox: Sandbox) -> None:
        if sandbox not in self._alive:
            return
        self._starting.discard(sandbox)
        if self._waiting:
            sandbox.assign(self._waiting.popleft())
            self._scale()
        else:
            sandbox.freeze()
            self._frozen.append(sandbox)

    async def _run(self, sandbox: Sandbox) -> None:
        ending = await sandbox.run(self._binary, self._environment())
        self._alive.remove(sandbox)
        if sandbox in self._frozen:
            self._frozen.remove(sandbox)
        if sandbox in self._starting:
            self._starting.remove(sandbox)
            # A failed start costs one invocation, or a broken function would be restarted for ever.
            if self._waiting:
                self._waiting.popleft().finish(ending)
        self._scale()

    def _environment(self) -> dict[str, str]:
        """Nothing is inherited: a variable that the template forgets is missing here as it is on AWS."""
        function = self.function
        reserved = {
            "AWS_DEFAULT_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(function.memory),
            "AWS_LAMBDA_FUNCTION_NAME": function.name,
            "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
            "AWS_LAMBDA_INITIALIZATION_TYPE": "on-demand",
            "AWS_LAMBDA_LOG_GROUP_NAME": f"/aws/lambda/{function.name}",
            "AWS_LAMBDA_LOG_STREAM_NAME": "[$LATEST]stack",
            "AWS_REGION": REGION,
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_SESSION_TOKEN": "test",
            "LANG": "en_US.UTF-8",
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "TZ": ":UTC",
        }
        return {**reserved, **function.environment, **self._platform.environment}
