"""`waitpoint ask`, `approve`, `reject`, `approvals`, `accounts` and `deliveries`."""

import json
import os
import select
import signal
import subprocess

import pytest

from support.cli import finish, variables_of
from support.client import Client
from support.common import PATIENCE_SECONDS, eventually, has, unique
from support.hosts import clean_environment

pytestmark = pytest.mark.hosts("local")


def ask(terminal, client, approver, *flags):
    asking = terminal.start(client, "ask", "--approver", approver.name, "--summary", "Go?", *flags)
    [approval] = approver.listed("/v1/approvals", 1)
    return asking, approval


@pytest.mark.hosts("local", "stack")
@pytest.mark.parametrize(("command", "status", "exit_code"), [("approve", "APPROVED", 0), ("reject", "REJECTED", 3)])
def test_ask_blocks_until_a_decision(api, approver, terminal, command, status, exit_code):
    asking, approval = ask(terminal, api, approver)
    listing = terminal.run(approver, "approvals")
    assert approval["id"] in listing and "Go?" in listing
    terminal.run(approver, command, approval["id"], "--comment", "Checked")
    closed = json.loads(finish(asking, exit_code)[0])
    has(closed, status=status)
    has(closed["decisions"][0], comment="Checked")


def test_silence_exits_124_and_a_late_approval_fails(api, approver, terminal):
    asking, approval = ask(terminal, api, approver, "--timeout", "1s")
    has(json.loads(finish(asking, 124)[0]), status="TIMED_OUT")
    assert "TIMED" in terminal.fails(approver, "approve", approval["id"]).upper()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_approval(api, approver, terminal, how):
    asking, approval = ask(terminal, api, approver)
    asking.send_signal(how)
    assert asking.wait(PATIENCE_SECONDS) not in (0, 3, 124)
    has(api.read(approval), status="CANCELLED")


def test_a_cancelled_approval_is_no_success(api, approver, terminal):
    asking, approval = ask(terminal, api, approver)
    api.cancel(approval).expect(200)
    has(json.loads(finish(asking, 5)[0]), status="CANCELLED")


def test_an_excluded_requester_is_refused(api, approver, terminal):
    requester = api.account("OPERATOR", canApprove=True)
    flags = ["--approver", requester.name, "--exclude-requester"]
    _, approval = ask(terminal, requester, approver, *flags)
    assert "request" in terminal.fails(requester, "approve", approval["id"])
    has(api.read(approval), decisions=[])


def test_a_summary_cannot_drive_the_terminal(api, approver):
    approval = api.ask(approver, summary="\x9b\x1b[2J")
    approver.listed("/v1/approvals", 1)
    screen, tty = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(tty, "wb") as out:
        env = clean_environment() | variables_of(approver)
        subprocess.run(["waitpoint", "approvals"], env=env, stdout=out, check=True, timeout=PATIENCE_SECONDS)
        listing = b""
        while b"\n" not in listing.partition(approval["id"].encode())[2]:
            assert select.select([shown], [], [], PATIENCE_SECONDS)[0], listing
            listing += shown.read(4096)
    assert b"\x1b[2J" not in listing and "\x9b".encode() not in listing


def test_accounts_and_keys_are_managed(api, terminal, code):
    name = unique("shop")
    terminal.run(api, "accounts", "save", name, "--role", "operator", "--allow-event-codes", f"{code}.*")
    issued = json.loads(terminal.run(api, "accounts", "keys", "issue", name))
    shop = Client(api.url, issued["key"])
    has(shop.publish(f"{code}.paid"), publishedBy=name)
    assert name in terminal.run(api, "accounts")
    terminal.fails(shop, "accounts")

    terminal.run(api, "accounts", "save", name, "--can-approve", "true")
    account = api.get(f"/v1/accounts/{name}").expect(200)
    assert (account["canApprove"], account["allow"]["eventCodes"]) == (True, [f"{code}.*"])
    terminal.run(api, "accounts", "keys", "revoke", name, issued["keyId"])
    eventually(lambda: shop.get("/v1/events").status == 401, "the key to be refused")


def test_a_dead_delivery_is_listed_and_retried(api, receiver, terminal):
    receiver.answer_with(410)
    wait = api.trigger(receiver.action())
    delivery_id = api.delivery(wait, "DEAD")["id"]
    assert delivery_id in terminal.run(api, "deliveries", "--status", "dead")
    receiver.answer_with(200)
    terminal.run(api, "deliveries", "retry", delivery_id)
    api.delivery(wait, "DELIVERED")
