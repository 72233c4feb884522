"""Runs the `waitpoint` command, or a script that uses it."""

import subprocess
from contextlib import ExitStack

from support.client import Client
from support.common import PATIENCE_SECONDS
from support.hosts import clean_environment

Process = subprocess.Popen[str]


def variables_of(client: Client) -> dict[str, str]:
    return {"WAITPOINT_URL": client.url, "WAITPOINT_KEY": str(client.key)}


def finish(process: Process, code: int = 0, stdin: str = "") -> tuple[str, str]:
    """Asserts the exit code, and returns standard output and standard error."""
    out, err = process.communicate(stdin, timeout=PATIENCE_SECONDS)
    assert process.returncode == code, f"exit {process.returncode}\n{out}\n{err}"
    return out, err


class Terminal(ExitStack):
    """Ends whatever it started and is still running when the test is over."""

    def spawn(self, command: list[str], env: dict[str, str]) -> Process:
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            command, env=clean_environment() | env, stdin=pipe, stdout=pipe, stderr=pipe, text=True
        )
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def start(self, client: Client, *arguments: str) -> Process:
        return self.spawn(["waitpoint", *arguments], variables_of(client))

    def run(self, client: Client, *arguments: str, stdin: str = "") -> str:
        return finish(self.start(client, *arguments), stdin=stdin)[0]

    def fails(self, client: Client, *arguments: str) -> str:
        """Asserts an exit code that no outcome of a wait has, and returns the complaint."""
        process = self.start(client, *arguments)
        _, err = process.communicate(timeout=PATIENCE_SECONDS)
        assert process.returncode in (1, 2), f"exit {process.returncode}\n{err}"
        return err
