"""Starts tests/stack on fake-template.yaml and talks to it."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import boto3
import requests

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
TEMPLATE = HERE / "fake-template.yaml"


def eventually(look):
    deadline = time.monotonic() + 60
    while not (seen := look()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return seen


def process_state(pid):
    """The kernel's letter for a process, or None once it has ended."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if state in "ZX" else state


def launch(folder, *arguments, template=TEMPLATE, **options):
    for name in ("bin", "logs", "tmp"):
        (folder / name).mkdir()
    for name in ("web", "worker", "follower", "broken"):
        (folder / "logs" / name).touch()
        (folder / "bin" / name).write_text(f"#!{sys.executable} -S\n{(HERE / 'fake_function.py').read_text()}")
        (folder / "bin" / name).chmod(0o755)
    environment = os.environ | {
        "WAITPOINT_BIN_DIR": str(folder / "bin"),
        "WAITPOINT_ADMIN_KEY": "abc",
        "WAITPOINT_TEST_CLOCK": str(folder / "clock"),
        "TMPDIR": str(folder / "tmp"),
        "TZ": "Asia/Tokyo",
        "NOT_FOR_FUNCTIONS": "1",
    }
    command = [ROOT / "tests/stack", "--template", template, "--env", f"EVENT_LOGS={folder / 'logs'}", *arguments]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, **options)


class FakeStack:
    def __init__(self, folder, *arguments):
        self.folder = folder
        self.process = launch(folder, *arguments)
        self.url = self.process.stdout.readline().strip().removeprefix("export WAITPOINT_URL=")
        assert self.url, "the stack did not start"
        self.info = self.control("info", method="GET")
        self.table = self.info["table"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate()

    def control(self, route, body=None, method="POST", status=200):
        response = requests.request(method, f"{self.url}/_stack/{route}", json=body)
        assert response.status_code == status, response.text
        return response.json()

    def invoke(self, binary, event, status=200):
        return self.control(f"invoke/{binary}", event, status=status)

    def as_function(self, service, target, body=None, **rest):
        """An AWS call made with the credentials of the function `web`."""
        return self.invoke("web", {"aws": {"service": service, "target": target, "body": body, **rest}})

    def dynamodb(self, operation, **request):
        return self.as_function("dynamodb", f"DynamoDB_20120810.{operation}", request)

    def client(self, service):
        credentials = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
        return boto3.client(service, endpoint_url=self.info["awsEndpoint"], **credentials)

    def events(self, binary):
        """What a function has been invoked with during this test."""
        return [json.loads(line) for line in (self.folder / "logs" / binary).read_text().split("\n")[:-1]]

    def move_clock(self, seconds):
        clock, scratch = self.folder / "clock", self.folder / "clock.new"
        offset = seconds + (int(clock.read_text()) if clock.exists() else 0)
        scratch.write_text(str(offset))
        scratch.replace(clock)
        return offset

    def reset(self):
        self.control("faults", {})
        self.control("stream", {"mode": "run"})
        self.control("drain")
        self.control("schedules", {"paused": True})
        self.control("usage", method="DELETE")
        for log in (self.folder / "logs").iterdir():
            log.write_text("")
