"""The faults that the clients are put through. Each checks the promises, and gives a tally."""

import signal
import time
from collections import Counter

from awsstack.chaos import MISHAPS
from awsstack.hindrances import HINDRANCES
from support.common import eventually
from support.history.clients import Clients
from support.hosts import Host, Stack
from support.receiver import Receiver

OUTCOMES = ("RESUMED", "TIMED_OUT", "CANCELLED", "webhooks")


def after(clients: Clients, answers: int) -> None:
    enough = clients.acknowledged + answers
    eventually(lambda: clients.acknowledged >= enough, "the clients to be answered")


def checked(clients: Clients) -> Counter[str]:
    clients.check()
    tally = clients.tally()
    assert all(tally[outcome] for outcome in OUTCOMES), tally
    return tally


def kill_the_server(host: Host, receiver: Receiver, kills: int) -> Counter[str]:
    clients = Clients(host, receiver)
    with clients.running(12):
        for kill in range(1, kills + 1):
            after(clients, clients.dice.randint(50, 300))
            host.stop(signal.SIGKILL)
            if kill % 4 == 0:
                # One more falls while the server recovers.
                host.spawn()
                time.sleep(clients.dice.uniform(0, 0.2))
                host.stop(signal.SIGKILL)
            # In every other life, only the change feed resumes a wait.
            host.env["WAITPOINT_SETTLE_ON_PUBLISH"] = str(kill % 2 == 0)
            host.start()
    tally = checked(clients)
    assert tally["status None"], "no kill fell during a request"
    assert '"ERROR"' not in host.log.read_text()
    return tally


def disturb_the_functions(host: Stack, receiver: Receiver, answers: int) -> Counter[str]:
    clients, odds = Clients(host, receiver), {"rate": 0.02, "seed": 1}
    host.control("faults", {"chaos": odds, "hindrances": odds})
    with clients.running(8):
        while clients.acknowledged < answers:
            after(clients, 20)
    host.control("faults", {})
    counted = host.usage()["mishaps"]
    faults = {name: counted.get(name, 0) for name in [*MISHAPS, *HINDRANCES]}
    print("", *(f"{count:6} {name}" for name, count in faults.items()), sep="\n")
    tally = checked(clients)
    assert all(faults.values()), f"some kind of fault never happened: {faults}"
    return tally
