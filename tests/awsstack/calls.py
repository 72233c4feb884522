"""Reads an AWS request: who signed it, which operation it is, and what IAM must allow for it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from . import ACCOUNT, REGION, arn
from .policy import Access

_CREDENTIAL = re.compile(r"Credential=([^/]+)/[^/]+/([^/]+)/([^/]+)/")
_INVOKE = re.compile(r"/2015-03-31/functions/([^/]+)/invocations")
_CALLBACK = re.compile(r"/2025-12-01/durable-execution-callbacks/([^/]+)/(succeed|fail|heartbeat)")
_CALLBACK_KINDS = {"succeed": "Success", "fail": "Failure", "heartbeat": "Heartbeat"}
_TRANSACTION_ACTIONS = {
    "ConditionCheck": "ConditionCheckItem",
    "Delete": "DeleteItem",
    "Get": "GetItem",
    "Put": "PutItem",
    "Update": "UpdateItem",
}
_S3_OBJECT_ACTIONS = {"GET": "GetObject", "HEAD": "GetObject", "DELETE": "DeleteObject"}


@dataclass(frozen=True)
class Call:
    access_key: str
    region: str
    service: str
    operation: str
    # A JSON API's request, or what a REST API's path names.
    request: dict[str, Any]


def read_call(method: str, path: str, headers: Mapping[str, str], body: bytes) -> Call:
    signed = _CREDENTIAL.search(headers.get("Authorization", ""))
    access_key, region, service = signed.groups() if signed else ("", REGION, "")
    operation, request = f"{method} {path}", {}
    if target := headers.get("X-Amz-Target"):
        operation, request = target.rpartition(".")[2], json.loads(body or b"{}")
    elif service == "lambda" and (found := _INVOKE.fullmatch(path)):
        name = unquote(found[1])
        operation = "Invoke"
        request = {"FunctionArn": name if name.startswith("arn:") else arn("lambda", f"function:{name}")}
    elif service == "lambda" and (found := _CALLBACK.fullmatch(path)):
        operation = f"SendDurableExecutionCallback{_CALLBACK_KINDS[found[2]]}"
        request = {"CallbackId": unquote(found[1])}
    elif service == "s3":
        bucket, _, key = unquote(path).removeprefix("/").partition("/")
        on_bucket = "ListBucket" if method in ("GET", "HEAD") else operation
        operation = _S3_OBJECT_ACTIONS.get(method, "PutObject") if key else on_bucket
        request = {"Path": f"{bucket}/{key}" if key else bucket}
    return Call(access_key, region, service, operation, request)


def _resource(call: Call, name: str, prefix: str = "", account: str = ACCOUNT) -> str:
    """Most APIs take either a resource's name or its ARN."""
    return name if name.startswith("arn:") else f"arn:aws:{call.service}:{call.region}:{account}:{prefix}{name}"


def _dynamodb(call: Call) -> list[Access]:
    request = call.request
    if "TransactItems" in request:
        # A transaction has no permission of its own: IAM checks each action in it.
        actions = [(kind, it) for item in request["TransactItems"] for kind, it in item.items()]
        needs = [(_TRANSACTION_ACTIONS[kind], it["TableName"]) for kind, it in actions]
    elif "RequestItems" in request:
        needs = [(call.operation, table) for table in request["RequestItems"]]
    else:
        index = f"/index/{request['IndexName']}" if "IndexName" in request else ""
        needs = [(call.operation, request.get("TableName", "*") + index)]
    return [Access(f"dynamodb:{action}", _resource(call, name, "table/")) for action, name in needs]


def _sqs(call: Call) -> Access:
    account, name = call.request.get("QueueOwnerAWSAccountId", ACCOUNT), call.request.get("QueueName", "*")
    if "QueueUrl" in call.request:
        account, name = f"{ACCOUNT}/{call.request['QueueUrl']}".split("/")[-2:]
    return Access(f"sqs:{call.operation.removesuffix('Batch')}", _resource(call, name, account=account))


def required_access(call: Call) -> list[Access]:
    action, request = f"{call.service}:{call.operation}", call.request
    match call.service, call.operation:
        case "dynamodb", _:
            return _dynamodb(call)
        case "sqs", _:
            return [_sqs(call)]
        case "events", "PutEvents":
            buses = [entry.get("EventBusName", "default") for entry in request["Entries"]]
            return [Access(action, _resource(call, bus, "event-bus/")) for bus in buses]
        case "lambda", "Invoke":
            return [Access("lambda:InvokeFunction", request["FunctionArn"])]
        case "lambda" | "states", _ if "CallbackId" in request or "taskToken" in request:
            return [Access(action, None)]
        case "states", "StartExecution":
            return [Access(action, request["stateMachineArn"])]
        case "secretsmanager", _ if "SecretId" in request:
            return [Access(action, _resource(call, request["SecretId"], "secret:"))]
        case "s3", _:
            return [Access(action, f"arn:aws:s3:::{request['Path']}")]
    # Whatever is not known here needs a grant on every resource, so it errs toward refusal.
    return [Access(action, "*")]
