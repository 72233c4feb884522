"""The routes under /_stack/, with which a test inspects and disturbs the stack. docs/testing.md lists them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from .chaos import Chaos
from .deployment import Deployment
from .dynamo import Dynamo, Faults, KillAfterPut
from .functions import Pool
from .hindrances import Hindrances
from .proxy import Proxy
from .triggers import Triggers
from .usage import Usage

PREFIX = "/_stack/"


def _problem(status: int, message: str) -> web.Response:
    return web.json_response({"message": message}, status=status)


@dataclass(frozen=True)
class Control:
    aws_url: str
    deployment: Deployment
    pools: Mapping[str, Pool]
    triggers: Triggers
    dynamo: Dynamo
    proxy: Proxy
    usage: Usage

    async def handle(self, request: web.BaseRequest) -> web.Response:
        body, route = await request.content.read(), request.path.removeprefix(PREFIX).split("/")
        match request.method, route:
            case "GET", ["info"]:
                return web.json_response(self._info())
            case "GET", ["usage"]:
                return web.json_response(self.usage.report())
            case "DELETE", ["usage"]:
                self.usage.reset()
                return web.json_response(self.usage.report())
            case "GET", ["lambda-calls"]:
                return web.json_response(self.proxy.lambda_calls)
            case "POST", ["invoke", binary] if binary in self.pools:
                outcome = await self.pools[binary].invoke(body or b"{}")
                status = 500 if outcome.failed else 200
                return web.Response(status=status, body=outcome.payload, content_type="application/json")
            case "POST", ["stream" | "drain" | "schedules" | "faults" as command]:
                try:
                    return await self._command(command, json.loads(body or b"{}"))
                except ValueError as error:
                    return _problem(400, str(error))
        return _problem(404, f"there is no {request.method} {request.path}")

    def _info(self) -> dict[str, Any]:
        return {
            "awsEndpoint": self.aws_url,
            "table": self.deployment.tables[0].name,
            "outputs": self.deployment.outputs,
            "functions": {function.binary: function.arn for function in self.deployment.functions},
            "queues": {queue.logical_id: queue.url for queue in self.deployment.queues},
        }

    async def _command(self, command: str, body: Any) -> web.Response:
        match command, body:
            case "stream", {"mode": "run" | "pause" | "drop" as mode}:
                for stream in self.triggers.streams:
                    await stream.set_mode(mode)
            case "drain", _:
                if not all([await stream.drain() for stream in self.triggers.streams]):
                    return _problem(409, "the stream is paused with records waiting")
            case "schedules", {"paused": bool(paused)}:
                await self.triggers.schedules.set_paused(paused)
            case "schedules", dict() if not body:
                return web.json_response({"failed": await self.triggers.schedules.fire_all()})
            case "faults", dict():
                self.dynamo.faults = self._faults(body)
            case _:
                raise ValueError(f"{command} does not take {json.dumps(body)}")
        return web.json_response({})

    def _faults(self, body: Mapping[str, Any]) -> Faults:
        faults = Faults()
        for fault in body.items():
            match fault:
                case "indexLagSeconds", int(seconds) | float(seconds):
                    faults.index_lag = seconds
                case "killAfterPut", {"function": str(binary), "pkPrefix": str(prefix)} if binary in self.pools:
                    faults.kill_after_put = KillAfterPut(binary, prefix)
                case "chaos", {"rate": float(rate), "seed": int(seed)}:
                    faults.chaos = Chaos(rate, seed)
                case "hindrances", {"rate": float(rate), "seed": int(seed)}:
                    faults.hindrances = Hindrances(rate, seed)
                case _:
                    raise ValueError(f"there is no fault {json.dumps(dict([fault]))}")
        return faults
