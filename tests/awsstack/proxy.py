"""The one AWS endpoint. It holds a function to its role, and lets every other caller through."""

import json
import logging
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

from aiohttp import web

from .calls import Call, read_call, required_access
from .dynamo import Dynamo
from .emulators import Emulators
from .functions import Platform, Pool
from .sandbox import PAYLOAD_BYTES_MAX, Sandbox

_REQUEST_HEADERS_DROPPED = ("Connection", "Content-Length", "Expect", "Transfer-Encoding")

log = logging.getLogger(__name__)


def _error(service: str, status: int, code: str, message: str) -> web.Response:
    if service == "s3":
        xml = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
        return web.Response(status=status, text=xml, content_type="application/xml")
    return web.json_response({"__type": code, "message": message}, status=status, headers={"x-amzn-ErrorType": code})


class Proxy:
    def __init__(
        self,
        emulators: Emulators,
        dynamo: Dynamo,
        platform: Platform,
        pools: Iterable[Pool],
        on_send: Callable[[str, int | None], None],
    ) -> None:
        # Calls to Lambda that are not for the stack's own functions. No emulator shows what they carried.
        self.lambda_calls: list[dict[str, Any]] = []
        self._emulators = emulators
        self._dynamo = dynamo
        self._platform = platform
        self._pools = {pool.function.arn: pool for pool in pools}
        self._on_send = on_send

    async def handle(self, request: web.BaseRequest) -> web.Response:
        body = await request.content.read()
        try:
            call = read_call(request.method, request.rel_url.raw_path, request.headers, body)
        except ValueError:
            return _error("", 400, "SerializationException", "The request is not JSON")
        sandbox = self._platform.sandboxes_by_key.get(call.access_key)
        if sandbox and (refusal := self._refusal(sandbox, call)):
            return refusal
        if call.service == "lambda" and (response := await self._lambda(call, request, body)):
            return response

        headers = request.headers.copy()
        for name in _REQUEST_HEADERS_DROPPED:
            headers.popall(name, None)
        if call.service == "dynamodb":
            reply = await self._dynamo.handle(call, headers, sandbox)
        else:
            reply = await self._emulators.forward(call.service, request.method, request.raw_path, headers, body)
        if reply.status == 200 and call.service == "sqs" and call.operation.startswith("SendMessage"):
            for delay in {entry.get("DelaySeconds") for entry in call.request.get("Entries", [call.request])}:
                self._on_send(call.request["QueueUrl"].rpartition("/")[2], delay)
        return web.Response(status=reply.status, headers=reply.headers, body=reply.body)

    def _refusal(self, sandbox: Sandbox, call: Call) -> web.Response | None:
        function = sandbox.function
        for access in required_access(call):
            if not function.policy.allows(access):
                resource = access.resource or "*"
                denial = {"function": function.binary, "action": access.action, "resource": resource}
                self._platform.usage.denied.append(denial)
                log.error("DENIED %s", json.dumps(denial))
                message = f"{function.name} is not authorized to perform: {access.action} on resource: {resource}"
                code = "AccessDenied" if call.service in ("s3", "sqs") else "AccessDeniedException"
                return _error(call.service, 403 if call.service in ("s3", "sqs", "lambda") else 400, code, message)
        return None

    async def _lambda(self, call: Call, request: web.BaseRequest, body: bytes) -> web.Response | None:
        """None leaves the call to moto."""
        kind = request.headers.get("X-Amz-Invocation-Type", "RequestResponse")
        if pool := self._pools.get(call.request.get("FunctionArn", "").removesuffix(":$LATEST")):
            return await self._invoke(pool, kind, body or b"{}")
        if call.request:
            seen = {"operation": call.operation, **call.request, "body": body.decode(errors="replace")}
            self.lambda_calls.append(seen | ({"InvocationType": kind} if call.operation == "Invoke" else {}))
        return web.json_response({}) if "CallbackId" in call.request else None

    async def _invoke(self, pool: Pool, kind: str, event: bytes) -> web.Response:
        if len(event) > PAYLOAD_BYTES_MAX:
            return _error("lambda", 413, "RequestTooLargeException", f"The limit is {PAYLOAD_BYTES_MAX} bytes")
        if kind == "DryRun":
            return web.Response(status=204)
        if kind == "Event":
            self._platform.tasks.create_task(pool.invoke(event))
            return web.Response(status=202)
        outcome = await pool.invoke(event)
        # Step Functions reads the error's name from the payload when this header is there.
        failure = {"X-Amz-Function-Error": "Unhandled"} if outcome.failed else {}
        headers = {"Content-Type": "application/json", "X-Amz-Executed-Version": "$LATEST", **failure}
        return web.Response(body=outcome.payload, headers=headers)
