"""What `triggers` measures. Each scenario sets itself up for a size, and gives the work to be counted."""

import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass

from support.aws import client
from support.common import ROOT, Json, eventually, in_parallel, unique
from support.conductor import Conductor, event_task
from support.flows import ended, save_probe
from support.hosts import Stack
from support.receiver import Receiver

BUCKET = "bench"
Work = Callable[[], object]


class Bench:
    def __init__(self, host: Stack, receiver: Receiver) -> None:
        self.host, self.api, self.receiver, self.info = host, host.api, receiver, host.info()
        self.s3, self.sqs = (client(service, self.info["awsEndpoint"]) for service in ("s3", "sqs"))
        self.s3.create_bucket(Bucket=BUCKET)

    def invoke(self, function: str, event: Json) -> Json:
        return self.host.invoke(function, event).expect(200)

    def publish_all(self, code: str, count: int, payload_bytes: int = 200) -> None:
        for start in range(0, count, 100):
            events = [event(code, payload_bytes) for _ in range(min(100, count - start))]
            results = self.api.post("/v1/events/batch", {"events": events}).expect(200)["results"]
            assert all(result["status"] == 201 for result in results)

    def wait_all(self, code: str, count: int, **fields: Json) -> list[Json]:
        return in_parallel(lambda _: self.api.wait(code, **fields), range(count), workers=2)

    def probe(self, files: int) -> tuple[str, str, list[str]]:
        """A published probe of a new prefix, its event code, and the objects there."""
        name = unique("inbox")
        keys = [f"{name}/{number}.csv" for number in range(files)]
        in_parallel(lambda key: self.s3.put_object(Bucket=BUCKET, Key=key), keys)
        self.api.put(f"/v1/file-resources/{name}", {"kind": "S3", "bucket": BUCKET, "prefix": name}).expect(201)
        return save_probe(self.api, fileResourceId=name, eventCode=name, maxMatches=files), name, keys


@dataclass(frozen=True)
class Scenario:
    name: str
    triggers: str
    size: int
    prepare: Callable[[Bench, int], Work]


SCENARIOS: list[Scenario] = []


def scenario(name: str, triggers: str, size: int) -> Callable[[Callable[[Bench, int], Work]], None]:
    return lambda prepare: SCENARIOS.append(Scenario(name, triggers, size, prepare))


def event(code: str, payload_bytes: int = 200) -> Json:
    return {"eventCode": code, "businessKey": unique("order"), "payload": secrets.token_hex(payload_bytes // 2)}


def sample(path: str) -> Json:
    return json.loads((ROOT / "events" / path).read_text())


def repeat(count: int, once: Work) -> Work:
    return lambda: [once() for _ in range(count)]


@scenario("Cycle", "HTTP, stream", 10)
def _(bench: Bench, count: int) -> Work:
    def cycle() -> None:
        paid = event("order.paid")
        wait = bench.api.wait("order.paid", businessKey=paid["businessKey"], timeoutSeconds=300)
        bench.api.post("/v1/events", paid).expect(201)
        bench.api.closed(wait)

    return repeat(count, cycle)


@scenario("Event in a batch", "HTTP, stream", 10)
def _(bench: Bench, count: int) -> Work:
    return lambda: bench.publish_all(unique("bulk"), count)


@scenario("16 KB event in a batch", "Direct, stream", 10)
def _(bench: Bench, count: int) -> Work:
    return lambda: bench.invoke("publish", {"events": [event("large", 16_000) for _ in range(count)]})


@scenario("Event from a bus", "EventBridge", 5)
def _(bench: Bench, count: int) -> Work:
    envelope = sample("publish/eventbridge.json")
    return repeat(count, lambda: bench.invoke("publish", envelope | {"id": unique("id"), "detail": event("bus")}))


@scenario("Event from a queue", "SQS", 10)
def _(bench: Bench, count: int) -> Work:
    def send() -> None:
        for _ in range(count // 10):
            entries = [{"Id": str(number), "MessageBody": json.dumps(event("queued"))} for number in range(10)]
            bench.sqs.send_message_batch(QueueUrl=bench.info["queues"]["IngestQueue"], Entries=entries)
        eventually(lambda: bench.host.usage()["requests"].get("PutItem", 0) >= count, "the queue to empty")

    return send


@scenario("Wait of a state machine", "Direct", 5)
def _(bench: Bench, count: int) -> Work:
    wait = {"eventCode": "never", "taskToken": "t" * 900}
    return repeat(count, lambda: bench.invoke("api", wait | {"businessKey": unique("order")}))


@scenario("Event that a filtered lookback passes", "HTTP, stream", 150)
def _(bench: Bench, count: int) -> Work:
    code, wanted = unique("noisy"), {"parameter": "$.last", "value": True}
    bench.publish_all(code, count)
    bench.api.publish(code, payload={"last": True})
    return lambda: bench.api.closed(bench.api.wait(code, lookbackSeconds=600, filter=wanted))


@scenario("Wait that one 16 KB event resumes", "Stream", 30)
def _(bench: Bench, count: int) -> Work:
    code = unique("closed")
    bench.wait_all(code, count)
    return lambda: bench.publish_all(code, 1, 16_000)


@scenario("16 KB event in a list", "HTTP", 6)
def _(bench: Bench, count: int) -> Work:
    code = unique("listed")
    bench.publish_all(code, count, 16_000)
    return lambda: bench.api.get("/v1/events", eventCode=code, limit=count).expect(200)


@scenario("Wait that times out", "HTTP, stream, timer queue", 10)
def _(bench: Bench, count: int) -> Work:
    def time_out() -> None:
        bench.wait_all(unique("late"), count, timeoutSeconds=1)
        eventually(lambda: bench.host.usage()["requests"]["PutItem"] >= 2 * count, "the timeouts")

    return time_out


@scenario("Claim", "HTTP, stream", 10)
def _(bench: Bench, count: int) -> Work:
    name = unique("jobs")
    bench.api.put(f"/v1/event-sources/{name}", {"eventCode": name}).expect(201)
    bench.publish_all(name, count)
    return repeat(count, lambda: bench.api.closed(bench.api.post("/v1/waits", {"eventSource": name}).expect(201)))


@scenario("Workflow that gathers two events", "HTTP, stream", 5)
def _(bench: Bench, count: int) -> Work:
    name, codes = unique("pair"), [unique("left"), unique("right")]
    step = {"name": "both", "combine": "ALL", "sources": [{"eventCode": code} for code in codes]}
    bench.api.put(f"/v1/workflows/{name}", {"steps": [step]}).expect(201)
    return lambda: [bench.api.publish(code, correlationKey=number) for number in range(count) for code in codes]


@scenario("Approval", "HTTP, stream", 5)
def _(bench: Bench, count: int) -> Work:
    approver = bench.api.account("APPROVER")
    return repeat(count, lambda: approver.decide(bench.api.ask(approver), "APPROVE").expect(200))


@scenario("Webhook", "Stream, delivery queue", 10)
def _(bench: Bench, count: int) -> Work:
    code = unique("told")
    bench.receiver.requests.clear()
    bench.wait_all(code, count, notify=[bench.receiver.action()])
    return lambda: (bench.api.publish(code), bench.receiver.received(count))


@scenario("Conductor workflow with an EVENT task", "HTTP, stream, delivery queue", 3)
def _(bench: Bench, count: int) -> Work:
    conductor = Conductor(bench.api)
    name = conductor.register(event_task())
    return lambda: [conductor.ended(started) for started in [conductor.start(name) for _ in range(count)]]


@scenario("New file in a scan", "Direct, probe queue", 50)
def _(bench: Bench, count: int) -> Work:
    task, _, _ = bench.probe(count)
    return lambda: ended(bench.api, bench.invoke("file-probe", {"task": task}))


@scenario("New file in a notification", "EventBridge", 5)
def _(bench: Bench, count: int) -> Work:
    _, _, keys = bench.probe(count)
    notice = sample("file-probe/object-created.json")
    details = [{"bucket": {"name": BUCKET}, "object": {"key": key}} for key in keys]
    return lambda: [bench.invoke("file-probe", notice | {"detail": detail}) for detail in details]


# It is last, because its timers go off during whatever follows.
@scenario("Wait that a sweep finds near", "Schedule", 20)
def _(bench: Bench, count: int) -> Work:
    for wait in bench.api.items("/v1/waits", eventCode="near", status="WAITING"):
        bench.api.cancel(wait)
    bench.wait_all("near", count, timeoutSeconds=140)
    return lambda: bench.host.control("schedules", {})
