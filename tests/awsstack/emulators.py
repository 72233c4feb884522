"""Starts dynoxide for DynamoDB and moto for every other service, and passes requests to them."""

import asyncio
import json
import os
import sqlite3
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
from yarl import URL

from . import HOST, REGION, StackError
from .plumbing import bind, child

_START_SECONDS_MAX = 120
# The signing name, target prefix and protocol version of each API that the stack itself calls.
_APIS = {
    "dynamodb": ("dynamodb", "DynamoDB_20120810", "1.0"),
    "streams": ("dynamodb", "DynamoDBStreams_20120810", "1.0"),
    "sqs": ("sqs", "AmazonSQS", "1.0"),
    "events": ("events", "AWSEvents", "1.1"),
}
_REPLY_HEADERS_DROPPED = {"connection", "transfer-encoding", "date", "server"}


@dataclass
class Reply:
    status: int
    headers: dict[str, str]
    body: bytes


def request_headers(api: str, operation: str, access_key: str = "stack") -> dict[str, str]:
    """The emulators read a signature's scope but never verify it."""
    service, prefix, version = _APIS[api]
    scope = f"{access_key}/20250101/{REGION}/{service}/aws4_request"
    return {
        "Authorization": f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0",
        "Content-Type": f"application/x-amz-json-{version}",
        "X-Amz-Date": "20250101T000000Z",
        "X-Amz-Target": f"{prefix}.{operation}",
    }


class Emulators:
    def __init__(self, session: aiohttp.ClientSession, dynoxide_port: int, moto_port: int) -> None:
        self._session = session
        self._dynoxide = f"http://{HOST}:{dynoxide_port}"
        self._moto = f"http://{HOST}:{moto_port}"
        self._sqs_turn = asyncio.Lock()

    async def forward(self, service: str, method: str, path: str, headers: Mapping[str, str], body: bytes) -> Reply:
        url = URL((self._dynoxide if service == "dynamodb" else self._moto) + path, encoded=True)
        # moto rebuilds a queue's list when it deletes, and loses a message that another thread adds meanwhile.
        if service == "sqs" and not headers.get("X-Amz-Target", "").endswith(".ReceiveMessage"):
            async with self._sqs_turn:
                return await self._request(method, url, headers, body)
        return await self._request(method, url, headers, body)

    async def call(self, api: str, operation: str, **request: Any) -> Any:
        """A call of the stack's own, which must succeed."""
        headers = request_headers(api, operation)
        reply = await self.forward(_APIS[api][0], "POST", "/", headers, json.dumps(request).encode())
        if reply.status != 200:
            raise StackError(f"{api} {operation} failed: {reply.body.decode(errors='replace')}")
        return json.loads(reply.body or b"{}")

    async def _request(self, method: str, url: URL, headers: Mapping[str, str], body: bytes) -> Reply:
        async with self._session.request(method, url, headers=headers, data=body, allow_redirects=False) as reply:
            kept = {name: value for name, value in reply.headers.items() if name.lower() not in _REPLY_HEADERS_DROPPED}
            return Reply(reply.status, kept, await reply.read())


def _free_port() -> int:
    with bind() as listener:
        return int(listener.getsockname()[1])


async def _watch(name: str, process: asyncio.subprocess.Process, log: Path) -> None:
    status = await process.wait()
    raise StackError(f"{name} exited with status {status}:\n{log.read_text(errors='replace')[-2000:]}")


async def _until_listening(name: str, port: int) -> None:
    for _ in range(_START_SECONDS_MAX * 20):
        try:
            _, writer = await asyncio.open_connection(HOST, port)
        except ConnectionError:
            await asyncio.sleep(0.05)
        else:
            writer.close()
            return
    raise StackError(f"{name} did not start in {_START_SECONDS_MAX} seconds")


def _index_stream_log(database: Path) -> None:
    """Without this index dynoxide scans its whole stream on every write and every poll."""
    with closing(sqlite3.connect(database)) as connection:
        columns = "table_name, CAST(sequence_number AS INTEGER)"
        connection.execute(f"CREATE INDEX stream_position ON _stream_records ({columns})")


@asynccontextmanager
async def running(tasks: asyncio.TaskGroup, folder: Path, proxy_port: int) -> AsyncIterator[Emulators]:
    dynoxide, moto, database = _free_port(), _free_port(), folder / "dynoxide.db"
    commands = {
        "dynoxide": ["dynoxide", "--host", HOST, "--port", str(dynoxide), "--db-path", str(database)],
        "moto": [sys.executable, "-m", "moto.server", "-H", HOST, "-p", str(moto)],
    }
    # moto's state machines call other services at MOTO_PORT. Naming the proxy there lets them reach our functions.
    environment = os.environ | {"MOTO_PORT": str(proxy_port), "no_proxy": "*"}
    async with AsyncExitStack() as resources:
        for name, command in commands.items():
            log = folder / f"{name}.log"
            output = resources.enter_context(log.open("wb"))
            process = await resources.enter_async_context(child(command, environment, output))
            resources.callback(tasks.create_task(_watch(name, process, log)).cancel)
        await _until_listening("dynoxide", dynoxide)
        _index_stream_log(database)
        await _until_listening("moto", moto)

        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=["Accept-Encoding", "Content-Type"],
        )
        await resources.enter_async_context(session)
        settings = {"stepfunctions": {"execute_state_machine": True}, "lambda": {"use_docker": False}}
        async with session.post(f"http://{HOST}:{moto}/moto-api/config", json=settings, raise_for_status=True):
            pass
        yield Emulators(session, dynoxide, moto)
