"""Conductor's routes under /api, as plain HTTP."""

from urllib.parse import quote

from support.client import Http, Reply
from support.common import Json, eventually, unique


def task(reference: str, kind: str, **fields: Json) -> Json:
    return {"name": reference, "taskReferenceName": reference, "type": kind, **fields}


def event_task(reference: str = "send", sink: str = "conductor", **fields: Json) -> Json:
    return task(reference, "EVENT", sink=sink, **fields)


def action(word: str, **details: Json) -> Json:
    return {"action": word, word: details}


def statuses(workflow: Json) -> list[str]:
    return [one["status"] for one in workflow["tasks"]]


def refused(reply: Reply, status: int, *words: str) -> None:
    """Asserts an error in Conductor's shape, whose message holds these words."""
    assert (reply.status, reply.json["status"], reply.json["retryable"]) == (status, status, False), reply.text
    assert all(word in reply.json["message"] for word in words), reply.text


class Conductor:
    def __init__(self, api: Http) -> None:
        self.api = api

    def register(self, *tasks: Json, **fields: Json) -> str:
        definition = {"name": unique("my flow"), "tasks": list(tasks), **fields}
        self.api.post("/api/metadata/workflow?overwrite=true", definition).expect(200)
        return str(definition["name"])

    def start(self, name: str, given: Json = None, **fields: Json) -> str:
        reply = self.api.post("/api/workflow", {"name": name, "input": given, **fields})
        assert reply.status == 200, reply.text
        return reply.text

    def run(self, *tasks: Json, given: Json = None, **definition: Json) -> str:
        return self.start(self.register(*tasks, **definition), given)

    def read(self, workflow: str) -> Json:
        return self.api.get(f"/api/workflow/{workflow}").expect(200)

    def ended(self, workflow: str) -> Json:
        eventually(
            lambda: self.api.get(f"/v1/runs/{workflow}", waitSeconds=10).expect(200)["status"] != "RUNNING",
            f"{workflow} to end",
        )
        return self.read(workflow)

    def update(self, workflow: str, reference: str, status: str = "COMPLETED", **output: Json) -> str:
        reply = self.api.post(f"/api/tasks/{workflow}/{reference}/{status}", output)
        assert reply.status == 200, reply.text
        return reply.text

    def delivery(self, workflow: str, status: str) -> Json:
        """Waits for the latest delivery of a workflow to have been tried and to have this status."""

        def look() -> Json:
            deliveries = self.api.get(f"/v1/runs/{workflow}").expect(200)["deliveries"]
            return next((one for one in deliveries[-1:] if one["attempts"] and one["status"] == status), None)

        return eventually(look, f"a {status} delivery of {workflow}")

    def handler(self, event: str, *actions: Json, **fields: Json) -> Json:
        handler = {"name": unique("my handler"), "event": event, "active": True, "actions": list(actions), **fields}
        self.api.post("/api/event", handler).expect(200)
        return handler

    def remove(self, handler: Json) -> None:
        self.api.delete(f"/api/event/{quote(handler['name'])}").expect(200)

    def executions(self, handler: Json, count: int = 1) -> list[Json]:
        """Waits for exactly `count` to have ended. Oldest first."""

        def look() -> list[Json]:
            found = self.api.get(f"/api/event/execution/{quote(handler['name'])}").expect(200)["items"]
            return found[::-1] if len(found) == count and all(one["endedAt"] for one in found) else []

        return eventually(look, f"{count} executions of {handler['name']}")


def started_by(execution: Json) -> str:
    return str(execution["actions"][0]["output"]["workflowId"])
