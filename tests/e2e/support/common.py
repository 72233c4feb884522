"""Unique names, polling and concurrency."""

import os
import secrets
import socket
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[3]
TOOLS = Path(os.environ.get("WAITPOINT_TOOLS", ROOT / ".tools"))
HOUR = 3600
DAY = 24 * HOUR
# Only a failing test waits this long, so it can be far more than a loaded machine needs.
PATIENCE_SECONDS = 90

T = TypeVar("T")
Json = Any


def unique(prefix: str) -> str:
    return f"{prefix}-{secrets.token_hex(6)}"


def free_port() -> int:
    """It is below the range that Linux gives to outgoing connections, so none takes it before the server does."""
    while True:
        port = 20_000 + secrets.randbelow(12_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def eventually(look: Callable[[], T | None], what: str) -> T:
    """Returns the first truthy value that `look` gives."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    pause = 0.01
    while not (seen := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.3)
    return seen


def in_parallel(work: Callable[[Any], T], inputs: Iterable[Any], workers: int = 4) -> list[T]:
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, inputs))


def at_once(*calls: Callable[[], T]) -> list[T]:
    return in_parallel(lambda call: call(), calls, workers=len(calls))


def ids(records: Iterable[Json]) -> list[str]:
    return [record["id"] for record in records]


def has(record: Json, **expected: Json) -> None:
    """Asserts the named fields, and ignores the others."""
    assert {name: record.get(name) for name in expected} == expected, record
