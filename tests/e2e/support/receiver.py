"""A loopback HTTP server that records what it is sent."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.common import Json, eventually, unique


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes

    @property
    def json(self) -> Json:
        return json.loads(self.body)


@dataclass
class Answer:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


class Handler(BaseHTTPRequestHandler):
    server: "Receiver"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.receive(Request(self.command, self.path, headers, body))
        with suppress(ConnectionError):
            self.send_response(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.send_header("content-length", str(len(answer.body)))
            self.send_header("connection", "close")
            self.end_headers()
            self.wfile.write(answer.body)

    do_GET = do_POST

    def log_message(self, format: str, *args: object) -> None:
        pass


class Receiver(ThreadingHTTPServer):
    """Its URL has a path of its own, because an earlier test's retries may still be aimed at its port."""

    request_queue_size = 128

    def __init__(self, root: str | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.root = unique("/receiver") if root is None else root
        self.url = f"http://127.0.0.1:{self.server_port}{self.root}"
        self.requests: list[Request] = []
        self.answer: Callable[[Request], Answer] = lambda _: Answer()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def receive(self, request: Request) -> Answer:
        if not request.path.startswith(self.root):
            return Answer(410)
        request.path = request.path.removeprefix(self.root)
        answer = self.answer
        self.requests.append(request)
        return answer(request)

    def answer_with(self, status: int) -> None:
        self.answer = lambda _: Answer(status)

    def action(self, **fields: Json) -> Json:
        return {"type": "webhook", "url": f"{self.url}/{unique('path')}", **fields}

    def received(self, count: int = 1) -> list[Request]:
        """Waits for `count` different deliveries, and returns the first attempt of each."""

        def look() -> list[Request]:
            first: dict[str, Request] = {}
            for request in list(self.requests):
                first.setdefault(request.headers["webhook-id"], request)
            return list(first.values()) if len(first) >= count else []

        return eventually(look, f"{count} webhooks")
