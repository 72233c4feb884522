"""An HTTP client for Waitpoint that checks the shape of every error it is told to expect."""

import json
from dataclasses import dataclass
from urllib.parse import urlencode

import urllib3

from support.common import PATIENCE_SECONDS, Json, eventually, unique


@dataclass
class Reply:
    status: int
    headers: urllib3.HTTPHeaderDict
    text: str

    @property
    def json(self) -> Json:
        return json.loads(self.text) if self.text else None

    def expect(self, *statuses: int) -> Json:
        assert self.status in statuses, f"{self.status}: {self.text}"
        if self.status >= 400:
            assert self.headers["content-type"].startswith("application/problem+json")
            assert self.json["status"] == self.status
            assert self.json["code"] and self.json["detail"], self.text
        return self.json

    def refuses(self, *fields: str) -> None:
        """Asserts a 400 whose `errors` name these fields, wherever in the request they are."""
        errors = self.expect(400)["errors"]
        assert errors and all(error["message"] for error in errors), self.text
        for field in fields:
            assert any(field in error["field"] for error in errors), self.text


def path_of(record: Json) -> str:
    kind = "approvals" if "allowedOperatorIds" in record else "runs" if "steps" in record else "waits"
    return f"/v1/{kind}/{record['id']}"


class Http:
    def __init__(self, url: str, key: str | None = None) -> None:
        self.url = url
        self.key = key
        self.pool = urllib3.PoolManager(maxsize=64, retries=False, timeout=PATIENCE_SECONDS)

    def send(self, method: str, path: str, body: Json = None, headers: dict[str, str] | None = None) -> Reply:
        """Sends bytes as they are, and any other body as JSON."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body, ensure_ascii=False).encode()
        usual = {"content-type": "application/json"} if body is not None else {}
        if self.key:
            usual["authorization"] = f"Bearer {self.key}"
        answer = self.pool.request(method, self.url + path, body=body, headers=usual | (headers or {}), redirect=False)
        return Reply(answer.status, answer.headers, answer.data.decode())

    def get(self, path: str, **query: Json) -> Reply:
        return self.send("GET", f"{path}?{urlencode(query)}" if query else path)

    def post(self, path: str, body: Json = None, headers: dict[str, str] | None = None) -> Reply:
        return self.send("POST", path, body, headers)

    def put(self, path: str, body: Json) -> Reply:
        return self.send("PUT", path, body)

    def delete(self, path: str) -> Reply:
        return self.send("DELETE", path)


class Client(Http):
    """The API as one account uses it."""

    def __init__(self, url: str, key: str | None, name: str = "admin", key_id: str = "") -> None:
        super().__init__(url, key)
        self.name = name
        self.key_id = key_id

    def publish(self, code: str, **fields: Json) -> Json:
        return self.post("/v1/events", {"eventCode": code, **fields}).expect(201)

    def wait(self, code: str, **fields: Json) -> Json:
        return self.post("/v1/waits", {"eventCode": code, **fields}).expect(201)

    def read(self, record: Json) -> Json:
        return self.get(path_of(record)).expect(200)

    def cancel(self, record: Json) -> Reply:
        return self.post(f"{path_of(record)}/cancel")

    def closed(self, record: Json) -> Json:
        def look() -> Json:
            seen = self.get(path_of(record), waitSeconds=10).expect(200)
            return seen["status"] != "WAITING" and seen

        return eventually(look, f"{record['id']} to close")

    def items(self, path: str, **query: Json) -> list[Json]:
        """Follows a list to its end."""
        page = self.get(path, **query).expect(200)
        items = list(page["items"])
        while page["nextCursor"] is not None:
            page = self.get(path, **query, cursor=page["nextCursor"]).expect(200)
            items += page["items"]
        return items

    def listed(self, path: str, count: int, **query: Json) -> list[Json]:
        """Waits for a list, which may trail writes, to hold exactly `count` items."""

        def look() -> list[Json]:
            items = self.items(path, **query)
            return items if len(items) == count else []

        return eventually(look, f"{count} items in {path} {query}")

    def account(self, role: str, name: str = "", **fields: Json) -> "Client":
        """Makes an account with one key, and returns a client that uses it."""
        name = name or unique(role.lower())
        self.put(f"/v1/accounts/{name}", {"role": role, **fields}).expect(201)
        issued = self.post(f"/v1/accounts/{name}/keys").expect(201)
        return Client(self.url, issued["key"], name, issued["keyId"])

    def ask(self, *approvers: "Client", **fields: Json) -> Json:
        request = {"allowedOperatorIds": [approver.name for approver in approvers], **fields}
        return self.post("/v1/approvals", request).expect(201)

    def decide(self, approval: Json, decision: str, **fields: Json) -> Reply:
        return self.post(f"{path_of(approval)}/decisions", {"decision": decision, **fields})

    def trigger(self, *actions: Json, **event: Json) -> Json:
        """Resumes a new wait that has these actions, and returns the wait as it was created."""
        code = unique("trigger")
        wait = self.wait(code, notify=list(actions))
        self.publish(code, **event)
        return wait

    def delivery(self, record: Json, status: str, index: int = 0) -> Json:
        """Waits for one of a record's deliveries to have been tried and to have this status."""

        def look() -> Json:
            for found in self.read(record).get("deliveries", [])[index : index + 1]:
                assert found["status"] in ("PENDING", status), found
                if found["status"] == status and (status != "PENDING" or found["attempts"]):
                    return found
            return None

        return eventually(look, f"a {status} delivery of {record['id']}")
