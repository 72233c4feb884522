"""Fills a host with one of everything that the console shows."""

from dataclasses import dataclass
from urllib.parse import quote

from support import flows
from support.client import Client
from support.hosts import Host
from support.receiver import Receiver
from support.signing import new_secret

DEFINITIONS = ["tasks", "workflows", "event-sources", "timeout-handlers", "hooks", "file-resources", "accounts"]
LISTS = ["", "inbox", "events", "waits", "approvals", "runs", "held", "deliveries", "status", "audit", *DEFINITIONS]
FORMS = [f"new/{kind}" for kind in ["events", "runs", *DEFINITIONS]]
BIG = 12345678901234567891


@dataclass
class Story:
    """`user` is an ADMIN with a request in its inbox. `pages` are those of the records, below /console/."""

    user: Client
    pages: list[str]


def define(api: Client, receiver: Receiver, text: str) -> list[str]:
    big = {"parameter": "$.total", "operator": "lt", "value": BIG}
    steps = [
        {"name": "Placed", "sources": [{"eventCode": "order.placed"}]},
        {
            "name": f"Fraud check{text}",
            "sources": [{"eventCode": "fraud.cleared"}],
            "skipOn": [{"eventCode": "customer.trusted", "filter": big}],
            "onSkip": "NEXT",
        },
        {"name": "Paid", "sources": [{"eventCode": "order.paid"}], "actions": [receiver.action()]},
        {"name": "Shipped", "sources": [{"eventCode": "order.shipped"}], "timeoutSeconds": 2 * 86400},
    ]
    described = {"description": f"For the shop{text}"}
    config = {"eventCode": "report.ready", "summary": f"Rows{text}", "payload": {"rows": BIG}}
    definitions = {
        "workflows/fulfilment": described | {"correlateBy": "businessKey", "steps": steps},
        "tasks/daily-report": described | {"config": config, "schedule": {"expression": "cron(0 6 1 1 ? 2099)"}},
        "event-sources/returns": {"eventCode": "parcel.returned", "eventTimeoutSeconds": 86400},
        "timeout-handlers/unclaimed": described | {"eventSource": "returns", "actions": [receiver.action()]},
        "hooks/payments": {"scheme": "stripe", "secrets": [new_secret()], "event": config},
        "file-resources/uploads": {"kind": "S3", "bucket": "shop-uploads", "prefix": f"in{text}"},
    }
    for path, body in definitions.items():
        api.put(f"/v1/{path}", body).expect(201)
    api.post("/v1/tasks/daily-report/publish").expect(200)
    return list(definitions)


def tell(host: Host, receiver: Receiver, text: str = "") -> Story:
    """`text` is added to every text that a user can choose."""
    api, key = host.api, f"order-812{text}"
    user = api.account("ADMIN", "on-call", canApprove=True, displayName=f"On call{text}")
    finance, shop = api.account("APPROVER", "finance"), api.account("OPERATOR", "shop")
    definitions = define(api, receiver, text)

    def later(seconds: int, code: str, **fields: object) -> dict:
        host.clock.advance(seconds)
        return shop.publish(code, **{"businessKey": key, **fields})

    payload = {"total": BIG, "note": f"Leave at the door{text}"}
    event = later(0, "order.placed", summary=f"3 items, express{text}", payload=payload)
    run = flows.runs(api, "fulfilment", 1)[0]
    flows.child(api, run, 1)
    later(2, "customer.trusted", payload={"total": 1840})
    flows.child(api, run, 2)
    host.clock.advance(5)
    decided = shop.ask(finance, businessKey=key, summary=f"Discount of 15%{text}")
    host.clock.advance(412)
    finance.decide(decided, "APPROVE", comment=f"Agreed with the customer{text}").expect(200)
    later(95, "order.paid")
    wait = flows.child(api, run, 3)
    receiver.received()
    later(3 * 3600, "order.Shipped", summary=f"Handed to the carrier{text}")

    other = f"order-977{text}"
    asked = shop.ask(user, businessKey=other, summary=f"Refund in full{text}", payload=payload, timeoutSeconds=86400)
    later(60, "parcel.returned", businessKey=other)
    report = flows.ended(api, flows.start(api, "daily-report", input=payload))
    receiver.answer_with(410)
    dead = api.delivery(api.trigger(receiver.action()), "DEAD")
    records = {"events": [event], "waits": [wait], "approvals": [decided, asked], "runs": [run, report]}
    pages = [f"{kind}/{record['id']}" for kind, each in (records | {"deliveries": [dead]}).items() for record in each]
    return Story(user, [f"timeline?key={quote(key)}", *pages, *definitions, "accounts/on-call"])
