"""Tasks, workflows and their runs."""

from support.client import Client
from support.common import Json, eventually, unique


def define(api: Client, kind: str, body: Json) -> str:
    """Saves a definition under a new name, and returns the name."""
    name = unique(kind)
    api.put(f"/v1/{kind}/{name}", body).expect(201)
    return name


def task(api: Client, action: str, config: Json, **fields: Json) -> str:
    """Saves and publishes a task."""
    name = define(api, "tasks", {"config": {"action": action, **config}, **fields})
    api.post(f"/v1/tasks/{name}/publish").expect(200)
    return name


def save_probe(api: Client, schedule: Json = None, **config: Json) -> str:
    return task(api, "PROBE_FILE", {"minStableAgeSeconds": 0} | config, schedule=schedule)


def start(api: Client, name: str, **fields: Json) -> Json:
    return api.post(f"/v1/tasks/{name}/runs", fields).expect(201)


def ended(api: Client, run: Json) -> Json:
    def look() -> Json:
        seen = api.get(f"/v1/runs/{run['id']}", waitSeconds=10).expect(200)
        return seen["status"] != "RUNNING" and seen

    return eventually(look, f"{run['id']} to end")


def run_task(api: Client, name: str, **request: Json) -> Json:
    return ended(api, start(api, name, **request))


def runs(api: Client, name: str, count: int, **query: Json) -> list[Json]:
    """Waits for a definition to have exactly `count` runs."""
    return api.listed("/v1/runs", count, name=name, **query)


def child(api: Client, run: Json, step: int = 0, attempt: int = 1) -> Json:
    """Waits for a step to have made its wait or approval, and returns that record."""

    def look() -> Json:
        seen = api.read(run)["steps"][step]
        for field, kind in (("waitId", "waits"), ("approvalId", "approvals")):
            if field in seen and seen.get("attempts", 1) == attempt:
                record = api.get(f"/v1/{kind}/{seen[field]}").expect(200)
                return (attempt == 1 or record["status"] == "WAITING") and record
        return None

    return eventually(look, f"step {step} of {run['id']} to wait")


def statuses(run: Json) -> list[str]:
    return [step["status"] for step in run["steps"]]


def matches(code: str, names: str) -> list[Json]:
    """`matches("x", "a b")` wants the codes `x.a` and `x.b`."""
    return [{"eventCode": f"{code}.{name}"} for name in names.split()]


class Flow:
    """A workflow whose steps' and events' codes all begin with one unique prefix."""

    def __init__(self, api: Client) -> None:
        self.api = api
        self.name = unique("flow")
        self.path = f"/v1/workflows/{self.name}"

    def step(self, names: str, skip: str = "", **fields: Json) -> Json:
        """A step that is named after its sources, and needs all of them."""
        wanted = {"sources": matches(self.name, names), "skipOn": matches(self.name, skip)}
        return {"name": names.replace(" ", ""), "combine": "ALL" if " " in names else "ANY", **wanted, **fields}

    def save(self, *steps: Json, **fields: Json) -> Json:
        return self.api.put(self.path, {"steps": steps, **fields}).expect(200, 201)

    def send(self, name: str, key: str | None = "k", **fields: Json) -> Json:
        return self.api.publish(f"{self.name}.{name}", correlationKey=key, **fields)

    def runs(self, count: int, **query: Json) -> list[Json]:
        return runs(self.api, self.name, count, **query)

    def only_run(self) -> Json:
        return self.runs(1)[0]

    def outcome(self) -> Json:
        return ended(self.api, self.only_run())
