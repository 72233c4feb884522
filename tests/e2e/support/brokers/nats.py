"""nats-server, read with nats-py, and a stand-in for NATS Streaming, read with its official client."""

import asyncio
import json
import subprocess
from collections.abc import Callable
from pathlib import Path

import nats

from support.brokers.base import BROKERS, Process, Received
from support.common import PATIENCE_SECONDS, Json, free_port

STREAMING_SCRIPT = Path(__file__).with_name("streaming.js")


class Nats:
    """`config` is added to the server's file, and `login` is what the reader connects with."""

    def __init__(self, directory: Path, config: str = "", **login: Json) -> None:
        self.url = f"nats://127.0.0.1:{free_port()}"
        self.settings: Json = {"nats": {"servers": [self.url]}}
        self.login = login
        file = directory / "nats.conf"
        file.write_text(f"listen: {self.url.removeprefix('nats://')}\n{config}")
        self.server = Process([BROKERS / "usr/sbin/nats-server", "-c", file], directory / "log", "Server is ready")

    def start(self) -> None:
        self.server.start()
        self.runner = asyncio.Runner()
        self.reader = self.runner.run(nats.connect(self.url, allow_reconnect=False, **self.login))

    def stop(self) -> None:
        self.runner.run(self.reader.close())
        self.runner.close()
        self.server.stop()

    async def subscribe(self, subject: str) -> Json:
        return await self.reader.subscribe(subject)

    def listen(self, subject: str) -> Callable[[], Received]:
        subscription = self.runner.run(self.subscribe(subject))
        self.runner.run(self.reader.flush())

        def receive() -> Received:
            message = self.runner.run(subscription.next_msg(PATIENCE_SECONDS))
            return Received(message.headers["Nats-Msg-Id"], json.loads(message.data))

        return receive


class JetStream(Nats):
    def __init__(self, directory: Path) -> None:
        super().__init__(directory, f'jetstream {{ store_dir: "{directory}" }}')

    async def subscribe(self, subject: str) -> Json:
        await self.reader.jetstream().add_stream(name=subject.replace(".", "_"), subjects=[subject])
        return await self.reader.jetstream().subscribe(subject)


class Streaming:
    """Stopping it leaves its nats-server up, and makes it forget its clients."""

    def __init__(self, directory: Path, over: Nats) -> None:
        self.settings = {"nats_stream": {"servers": [over.url], "clusterId": "shop"}}
        self.command: list[str | Path] = ["node", STREAMING_SCRIPT, over.url, "shop"]
        env = {"NODE_PATH": str(BROKERS / "node_modules")}
        self.server = Process(self.command, directory / "log", "ready", env)
        self.start, self.stop = self.server.start, self.server.stop

    def listen(self, channel: str) -> Callable[[], Received]:
        def receive() -> Received:
            read = subprocess.check_output([*self.command, channel], env=self.server.env, timeout=PATIENCE_SECONDS)
            # Subscribers are never given a message's guid.
            stored = [line.split() for line in self.server.log.read_text().splitlines()]
            return Received(next(line[1] for line in stored if line[0] == channel), json.loads(read))

        return receive
