"""The checker of histories notices each way of breaking a promise."""

import copy
from types import SimpleNamespace

import pytest

from support.clock import stamp
from support.history import ECHO
from support.history.checker import violations
from support.history.clients import CODE, Clients
from support.profiles import loopback_allowed


def true_history(clients):
    """One wait of each outcome."""
    key = clients.new_key()

    def wait(**fields):
        return clients.create(key, "wait", eventCode=CODE, **fields)

    cancelled, timed_out = wait(), wait(timeoutSeconds=100)
    clients.cancel(key, cancelled)
    clients.host.clock.advance(101)
    clients.read(key, timed_out, 10)
    resumed = wait(timeoutSeconds=100, notify=clients.actions(key))
    clients.publish(key)
    clients.publish(key)
    clients.read(key, resumed, 10)
    clients.cancel(key, resumed)
    return clients.histories[key]


def parts_of(history):
    by_status = {record.get("status"): record for record in history.final}
    first, second = [call for call in history.calls if call.verb == "publish"]
    [echo] = [record for record in history.final if record.get("eventCode") == ECHO]
    created = next(call for call in history.calls if call.verb == "wait" and call.request.get("notify"))
    return SimpleNamespace(
        **vars(history),
        resumed=by_status["RESUMED"],
        timed_out=by_status["TIMED_OUT"],
        cancelled=by_status["CANCELLED"],
        first=first,
        second=second,
        echo=echo,
        created=created,
        long_after=stamp(by_status["RESUMED"]["deadline"]),
    )


def again(call, **changes):
    return type(call)(**vars(call) | changes)


def as_claim(wait, name):
    return wait | {"id": name, "eventSource": "source", "idempotencyKey": name, "notify": []}


# What the checker must say, and the change to a true history that must make it say so.
FORGERIES = [
    ("is gone", lambda h: h.final.remove(h.second.answer)),
    ("payload of", lambda h: h.second.answer.update(payload="other")),
    ("was refused", lambda h: h.calls.append(again(h.first, status=404))),
    ("is open with an event", lambda h: h.resumed.update(status="WAITING", event=None)),
    ("has not timed out", lambda h: h.timed_out.update(status="WAITING")),
    ("a claim is open", lambda h: h.final.append(as_claim(h.created.answer, "claim"))),
    ("two outcomes", lambda h: h.webhooks[0].record.update(status="TIMED_OUT")),
    ("open again", lambda h: h.calls.append(again(h.created, verb="read", request=h.resumed, sent=h.long_after))),
    ("after a cancel's 200", lambda h: h.cancelled.update(status="SKIPPED")),
    ("after a cancel's 409", lambda h: h.resumed.update(status="CANCELLED")),
    ("nobody cancelled", lambda h: h.timed_out.update(status="CANCELLED")),
    ("claimed 2 times", lambda h: h.final.extend(as_claim(h.resumed, name) for name in "ab")),
    ("timed out early", lambda h: h.timed_out.update(resolvedAt=h.timed_out["createdAt"])),
    ("timed out in spite of", lambda h: h.resumed.update(status="TIMED_OUT", event=None)),
    ("passed over", lambda h: h.resumed.update(event=h.second.answer)),
    ("passed over", lambda h: h.resumed.update(status="CANCELLED", event=None)),
    ("outside its window", lambda h: h.timed_out.update(status="RESUMED", event=h.first.answer)),
    ("not stored under its key", lambda h: h.resumed["event"].update(id="evt_other")),
    ("made two records", lambda h: h.final.append(h.second.answer | {"id": "evt_twin"})),
    ("created twice", lambda h: h.calls.append(h.second)),
    ("under 0 ids", lambda h: h.webhooks.clear()),
    ("under 2 ids", lambda h: h.webhooks.append(again(h.webhooks[0], id="other"))),
    ("published 0 events", lambda h: h.final.remove(h.echo)),
    ("published 2 events", lambda h: h.final.append(h.echo | {"id": "evt_twin"})),
]


@pytest.mark.hosts("local")
def test_the_checker_passes_a_true_history_and_catches_each_forgery(launch, receiver):
    clients = Clients(launch(loopback_allowed()), receiver)
    history = true_history(clients)
    clients.check()
    for complaint, forge in FORGERIES:
        forged = copy.deepcopy(history)
        forge(parts_of(forged))
        assert complaint in " ".join(violations(forged))
