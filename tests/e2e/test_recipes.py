"""The pages under docs/recipes, run from their own text."""

import json

import pytest

from support.cli import finish, variables_of
from support.client import Client
from support.common import DAY, ROOT, has
from support.signing import new_secret


def blocks(page, language):
    text = (ROOT / "docs/recipes" / page).read_text()
    return [block.split("```")[0] for block in text.split(f"```{language}\n")[1:]]


@pytest.fixture
def sh(terminal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda script, client, **env: terminal.spawn(["sh", "-euc", script], variables_of(client) | env)


@pytest.mark.hosts("stack")
@pytest.mark.profile("targets")
def test_an_order_waits_for_a_payment_that_comes_early_twice_or_never(host, api, aws, sh):
    page, secret = "step-functions-payment.md", new_secret()
    open_hook, pay = blocks(page, "sh")
    [definition] = blocks(page, "json")
    finish(sh(open_hook, api, STRIPE_SECRET=secret))
    definition = definition.replace("${ApiFunctionArn}", host.info()["outputs"]["ApiFunctionArn"])
    machine = aws.state_machine(json.loads(definition))

    finish(sh(pay, api, STRIPE_SECRET=secret, ORDER_ID="early"))
    executions = {order: aws.execute(machine, {"orderId": order}) for order in ("early", "twice", "never")}
    api.listed("/v1/waits", 3, eventCode="payment.succeeded")
    for _ in range(2):
        finish(sh(pay, api, STRIPE_SECRET=secret, ORDER_ID="twice"))
    for order in ("early", "twice"):
        assert json.loads(aws.ended(executions[order])["output"]) == {"orderId": order, "payment": {"amount": 4200}}
    api.listed("/v1/events", 2, eventCode="payment.succeeded")

    host.clock.advance(3 * DAY + 1)
    has(aws.ended(executions["never"]), status="FAILED", error="Unpaid")


@pytest.mark.hosts("local", "stack")
def test_a_deploy_job_goes_on_only_when_somebody_else_approves(host, api, sh, tmp_path):
    make_accounts, job, decide = blocks("deploy-approval.md", "sh")
    finish(sh(make_accounts, api))
    ci, author, colleague = [
        Client(host.url, (tmp_path / f"{name}.key").read_text().strip()) for name in ("ci", "release-a", "release-b")
    ]

    def start():
        running = sh(job, ci, VERSION="1.2", AUTHOR="release-a")
        [approval] = colleague.listed("/v1/approvals", 1, status="WAITING")
        return running, approval["id"]

    running, approval_id = start()
    finish(sh(decide, author, APPROVAL_ID=approval_id), 1)
    finish(sh(decide, colleague, APPROVAL_ID=approval_id))
    assert finish(running)[0] == "Deploying 1.2, approved by release-b\n"

    running, approval_id = start()
    finish(sh(decide.replace("waitpoint approve ", "waitpoint reject "), colleague, APPROVAL_ID=approval_id))
    assert finish(running, 3)[0] == ""
