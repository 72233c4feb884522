"""AWS targets: moto, and a tap that records the calls which moto cannot answer."""

import json
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import boto3

from support.client import Http
from support.common import Json, eventually, unique
from support.hosts import Server
from support.receiver import Answer, Receiver, Request

ACCOUNT = "123456789012"


@cache
def client(service: str, endpoint: str) -> Any:
    return boto3.client(
        service,
        endpoint_url=endpoint,
        region_name="us-east-1",
        aws_access_key_id="test",
        aws_secret_access_key="test",
    )


def arn(service: str, resource: str) -> str:
    return f"arn:aws:{service}:us-east-1:{ACCOUNT}:{resource}"


def error(name: str, status: int = 400) -> Answer:
    body = json.dumps({"__type": name, "message": "refused by the test"}).encode()
    return Answer(status, body, {"content-type": "application/json", "x-amzn-errortype": name})


class Moto(Server):
    health_path = "/moto-api/"

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.env["MOTO_PORT"] = str(self.port)
        self.command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(self.port)]


class Aws:
    """Makes targets in moto. Their names begin with `target-`, which the stack is granted."""

    def __init__(self, endpoint: str) -> None:
        self.endpoint = endpoint
        self.sqs = client("sqs", endpoint)

    def queue(self, suffix: str = "", **attributes: str) -> tuple[str, str]:
        name = unique("target") + suffix
        return name, self.sqs.create_queue(QueueName=name, Attributes=attributes)["QueueUrl"]

    def messages(self, url: str) -> list[Json]:
        """Takes everything that is in the queue now."""
        taken = []
        while batch := self.sqs.receive_message(
            QueueUrl=url, MaxNumberOfMessages=10, MessageSystemAttributeNames=["All"]
        ).get("Messages"):
            taken += batch
            for message in batch:
                self.sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
        return taken

    def state_machine(self, definition: Json) -> str:
        machine = client("stepfunctions", self.endpoint).create_state_machine(
            name=unique("target"),
            definition=json.dumps(definition),
            roleArn=f"arn:aws:iam::{ACCOUNT}:role/workflow",
        )
        return str(machine["stateMachineArn"])

    def execute(self, machine: str, given: Json) -> str:
        states = client("stepfunctions", self.endpoint)
        started = states.start_execution(stateMachineArn=machine, name=unique("run"), input=json.dumps(given))
        return str(started["executionArn"])

    def ended(self, execution: str) -> Json:
        def look() -> Json:
            seen = client("stepfunctions", self.endpoint).describe_execution(executionArn=execution)
            return seen["status"] != "RUNNING" and seen

        return eventually(look, "the execution to end")


class Tap(Receiver):
    """Passes every call on, so that the stack checks its policy, and may replace the answer."""

    def __init__(self) -> None:
        super().__init__(root="")
        self.onward: Http | None = None
        self.replace: Callable[[Request], Answer | None] = lambda _: None
        # An operation that is not passed on at all.
        self.refuse: str | None = None
        self.answer = self.pass_on

    def pass_on(self, request: Request) -> Answer:
        if self.onward is None:
            return error("ServiceUnavailable", 503)
        if self.refuse and is_call(request, self.refuse):
            return error("AccessDenied", 403)
        headers = {name: value for name, value in request.headers.items() if name != "host"}
        reply = self.onward.send(request.method, request.path, request.body, headers)
        kept = {
            name: value for name, value in reply.headers.items() if name.lower().startswith(("content-type", "x-amz"))
        }
        return self.replace(request) or Answer(reply.status, reply.text.encode(), kept)

    def calls(self, operation: str) -> list[Request]:
        return [request for request in self.requests if is_call(request, operation)]

    def answer_calls(self, operation: str, answer: Answer) -> None:
        self.replace = lambda request: answer if is_call(request, operation) else None


def is_call(request: Request, operation: str) -> bool:
    """`operation` is part of the X-Amz-Target header, or of a REST call's path."""
    return operation in request.headers.get("x-amz-target", request.path)
