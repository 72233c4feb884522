"""A Lambda runtime client that does what its event says, so that the stack can be tested without Waitpoint."""

import http.client
import json
import os
import sys
import time


def request(authority, method, path, body=None, headers=None):
    connection = http.client.HTTPConnection(authority)
    connection.request(method, path, body, headers or {})
    response = connection.getresponse()
    return response, response.read()


def call_aws(service, target, body, method="POST", path="/"):
    scope = f"{os.environ['AWS_ACCESS_KEY_ID']}/20250101/us-east-1/{service}/aws4_request"
    headers = {
        "Authorization": f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0",
        "Content-Type": "application/x-amz-json-1.0",
        "X-Amz-Date": "20250101T000000Z",
    } | ({"X-Amz-Target": target} if target else {})
    endpoint = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
    response, answer = request(endpoint, method, path, json.dumps(body), headers)
    return {"status": response.status, "body": json.loads(answer) if answer.startswith(b"{") else answer.decode()}


def handle_batch(records):
    if "crash" in json.dumps(records):
        raise LookupError("a record asked for a crash")
    bad = [record for record in records if "poison" in json.dumps(record)]
    ids = [record.get("messageId") or record["dynamodb"]["SequenceNumber"] for record in bad]
    return {"batchItemFailures": [{"itemIdentifier": it} for it in ids]}


def handle(event):
    match event:
        case {"Records": records}:
            return handle_batch(records)
        case {"rawPath": "/do", "body": body}:
            return handle(json.loads(body))
        case {"reply": reply}:
            return reply
        case {"aws": call}:
            return call_aws(**call)
        case {"blockWhile": path}:
            while os.path.exists(path):
                time.sleep(0.02)
        case {"fail": message}:
            raise LookupError(message)
        case {"exit": status}:
            sys.exit(status)
        case {"replyBytes": count}:
            return "x" * count
    return {"event": event, "function": NAME, "pid": os.getpid(), "environment": dict(os.environ)}


NAME = os.path.basename(sys.argv[0])
RUNTIME = os.environ["AWS_LAMBDA_RUNTIME_API"]
if NAME == "broken":
    failure = json.dumps({"errorType": "BadSetting", "errorMessage": "cannot start"})
    request(RUNTIME, "POST", "/2018-06-01/runtime/init/error", failure)
    sys.exit(1)

while True:
    invocation, payload = request(RUNTIME, "GET", "/2018-06-01/runtime/invocation/next")
    with open(os.path.join(os.environ["EVENT_LOGS"], NAME), "ab", buffering=0) as log:
        log.write(json.dumps(json.loads(payload)).encode() + b"\n")
    try:
        kind, result = "response", handle(json.loads(payload))
    except LookupError as error:
        kind, result = "error", {"errorType": "Fake.Refused", "errorMessage": str(error)}
    request_id = invocation.getheader("Lambda-Runtime-Aws-Request-Id")
    request(RUNTIME, "POST", f"/2018-06-01/runtime/invocation/{request_id}/{kind}", json.dumps(result))
