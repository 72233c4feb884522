"""An event source with a code of its own."""

from support.client import Client
from support.common import Json, unique
from support.flows import define


class Source:
    def __init__(self, api: Client, **fields: Json) -> None:
        self.api = api
        self.code = unique("held")
        self.name = define(api, "event-sources", {"eventCode": self.code, **fields})
        self.path = f"/v1/event-sources/{self.name}"

    def send(self, **fields: Json) -> Json:
        return self.api.publish(self.code, **fields)

    def claim(self, **fields: Json) -> Json:
        return self.api.post("/v1/waits", {"eventSource": self.name, **fields}).expect(201)

    def holds(self, status: str, count: int) -> list[Json]:
        """Waits for exactly `count` of its events to have this status, and returns them oldest first."""
        return self.api.listed(f"{self.path}/events", count, status=status)[::-1]

    def events(self, status: str, count: int) -> list[Json]:
        return [hold["event"] for hold in self.holds(status, count)]
