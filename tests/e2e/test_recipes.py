"""The pages under docs/recipes, run from their own text."""

import json

import pytest

from support.aws import client as aws_client
from support.cli import finish, variables_of
from support.client import Client
from support.common import DAY, HOUR, eventually, has
from support.flows import runs
from support.pages import blocks
from support.profiles import loopback_allowed
from support.signing import new_secret


@pytest.fixture
def sh(terminal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda script, client, **env: terminal.spawn(["sh", "-euc", script], variables_of(client) | env)


@pytest.mark.hosts("stack")
@pytest.mark.profile("targets")
def test_an_order_waits_for_a_payment_that_comes_early_twice_or_never(host, api, aws, sh):
    page, secret = "recipes/step-functions-payment.md", new_secret()
    open_hook, pay = blocks(page, "sh")
    # Earlier tests may have advanced the host's clock, and a signature must be recent by it.
    pay = pay.replace("$(date +%s)", str(int(host.clock.now().timestamp())))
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
    make_accounts, job, decide = blocks("recipes/deploy-approval.md", "sh")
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


@pytest.mark.hosts("local", "stack")
def test_the_tutorial_prints_what_it_says(api, sh):
    _, first, *rest = blocks("tutorial.md", "sh")
    finish(sh(first, api))
    assert finish(sh("".join(rest), api))[0] == "".join(blocks("tutorial.md", "text"))


@pytest.fixture
def vendor(kind, launch, sh, tmp_path):
    """A host that has the vendor's folder or bucket as a resource, and a way to land files there."""
    settings, inbox = loopback_allowed(), tmp_path / "inbox"
    inbox.mkdir()
    settings.flags += ["--file-root", str(inbox)]
    settings.parameters["ProbeBucketArns"] = "arn:aws:s3:::vendor-files"
    host = launch(settings)
    on_folder, on_bucket, *_ = blocks("recipes/vendor-files.md", "sh")
    if kind == "local":
        finish(sh(on_folder, host.api, INBOX=str(inbox)))
        return host, lambda name: (inbox / name).touch()
    s3 = aws_client("s3", host.info()["awsEndpoint"])
    s3.create_bucket(Bucket="vendor-files")
    finish(sh(on_bucket, host.api, INBOX="vendor-files"))
    return host, lambda name: s3.put_object(Bucket="vendor-files", Key=name, Body=b"")


@pytest.mark.hosts("local", "stack")
def test_a_vendors_files_are_loaded_once_approved_and_a_missing_one_is_reported(vendor, sh, receiver, tmp_path):
    (host, land), page = vendor, "recipes/vendor-files.md"
    api, (*_, define, approve) = host.api, blocks(page, "sh")
    night = host.clock.now(plus=DAY).replace(hour=2, minute=0)
    host.clock.advance(int((night - host.clock.now()).total_seconds()))
    today, tomorrow = str(night.date()), str(host.clock.now(plus=DAY).date())
    for name in (f"orders_{today}.csv", f"prices_{today}.csv", f"customers_{tomorrow}.csv", "readme.txt"):
        land(name)
    (tmp_path / "vendor.yaml").write_text(blocks(page, "yaml")[0])
    finish(sh(define, api, LOADER_URL=f"{receiver.url}/load", ALERT_URL=f"{receiver.url}/alert"))
    runs(api, "load-vendor", 2, status="RUNNING")
    eventually(lambda: not api.items("/v1/runs", name="scan-vendor", status="RUNNING"), "the first scan to end")
    assert api.items("/v1/approvals") == []

    land(f"customers_{today}.csv")
    host.clock.advance(HOUR)
    [approval] = api.listed("/v1/approvals", 1)
    has(approval, summary=f"Load the vendor's files for {today}")
    for account in ("finance-a", "finance-c"):
        assert receiver.requests == []
        approver = Client(host.url, (tmp_path / f"{account}.key").read_text().strip())
        finish(sh(approve, approver, APPROVAL_ID=approval["id"]))
    receiver.received()

    host.clock.advance(3 * HOUR + 60)
    runs(api, "check-vendor", 1, status="SUCCEEDED")
    host.clock.advance(DAY)
    alert = {"text": f"Vendor files are missing for {tomorrow}", "arrived": [f"customers_{tomorrow}.csv"]}
    assert [(sent.path, sent.json) for sent in receiver.received(2)] == [("/load", {"date": today}), ("/alert", alert)]


@pytest.mark.hosts("local")
def test_the_examples_of_event_sources_and_workflows_work(api, sh):
    finish(sh(blocks("event-sources.md", "sh")[0], api))
    api.listed("/v1/event-sources/payments/events", 1, status="CLAIMED")
    finish(sh("waitpoint apply -f -", api), stdin=blocks("workflows.md", "yaml")[0])
    for name in ("order.paid", "order.packed", "parcel.delivered"):
        api.publish(name, businessKey="order-812")
    runs(api, "ship-order", 1, status="SUCCEEDED")
    api.listed("/v1/events", 1, eventCode="order.released", businessKey="order-812")
