"""The time as the functions see it: the wall clock plus the seconds in the WAITPOINT_TEST_CLOCK file."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path


class Clock:
    def __init__(self, file: Path | None) -> None:
        self._file = file

    def offset(self) -> int:
        with suppress(FileNotFoundError, ValueError):
            return int(self._file.read_text()) if self._file else 0
        return 0

    def now(self) -> float:
        return time.time() + self.offset()


def rfc3339(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
