"""The console's editors, in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from support import flows
from support.browser import press
from support.client import Client
from support.common import has, unique
from support.hosts import Settings
from support.session import Session
from support.signing import new_secret
from support.story import BIG

pytestmark = pytest.mark.hosts("local")

KEYS = {"eventCode": "", "businessKey": "", "correlationKey": ""}
DEFAULTS = {
    "PUBLISH": KEYS
    | {"summary": "", "payload": "", "idempotencyKey": "", "occurredAt": "", "suppressSameInbound": True},
    "WAIT_EVENT": KEYS | {"timeoutSeconds": "", "lookbackSeconds": "0"},
    "WAIT_APPROVAL": {"allowedOperatorIds": "", "timeoutSeconds": "", "businessKey": "", "correlationKey": ""}
    | {"summary": "", "payload": "", "requiredApprovals": "1", "requiredRejections": "1", "excludeRequester": False},
    "PROBE_FILE": KEYS
    | {"summary": "", "fileResourceId": "", "filePath": "/", "filePattern": "*", "pathRegex": "", "recursive": False}
    | {"fileCaseSensitive": True, "minStableAgeSeconds": "30", "maxMatches": "100", "maxDepth": "16"}
    | {"maxScannedEntries": "100000", "scanTimeoutSeconds": "60"},
}
SHOWN_CONFIG = """inputs => Object.fromEntries(inputs.filter(input => input.checkVisibility())
    .map(input => [input.name.replace('config.', ''), input.type == 'checkbox' ? input.checked : input.value]))"""


def field(within, label):
    return within.get_by_label(re.compile(f"^{re.escape(label)}")).locator("visible=true")


def group(within, name):
    return within.get_by_role("group", name=name, exact=True)


def add(within, noun):
    within.get_by_role("button", name=f"Add {noun}").click()


def expect_notice(page, text):
    expect(page.get_by_role("status")).to_contain_text(text)


def test_the_task_form_shows_each_actions_fields_with_their_defaults(console, api):
    page = console(api, "new/tasks")
    for action, defaults in DEFAULTS.items():
        field(page, "Action").select_option(action)
        shown = page.locator("[name^='config.']").evaluate_all(SHOWN_CONFIG)
        assert shown == {"action": action, **defaults}


def test_creating_publishing_and_running_a_task(console, api, code):
    name = unique("task")
    page = console(api, "new/tasks")
    field(page, "Occurred at").fill("2027-01-02T09:30:00+01:00")
    field(page, "Event payload").fill(f'{{"rows": ${{input.rows}}, "total": {BIG}}}')
    press(page, "Save draft")
    for label, complaint in (("Name", "required"), ("Event code", "required"), ("Occurred at", "2027-01-02T08:30")):
        expect(field(page, label)).to_have_accessible_description(re.compile(complaint))
    for label, text in (("Name", name), ("Event code", code), ("Occurred at", ""), ("Business key", "one")):
        field(page, label).fill(text)
    press(page, "Save and publish")
    expect_notice(page, "Published")

    field(page, "Business key").fill("two")
    press(page, "Save draft")
    expect_notice(page, "draft")
    page.get_by_role("link", name="Version 1").click()
    expect(field(page, "Business key")).to_have_value("one")
    press(page, "Publish")
    expect(page.get_by_role("complementary")).to_contain_text("Runs use version 2")

    page.get_by_role("link", name="Run task").click()
    field(page, "Input").fill(f'{{"rows": {BIG + 1}}}')
    press(page, "Run")
    expect(page.locator(".title")).to_contain_text("Succeeded")
    has(api.listed("/v1/events", 1, eventCode=code)[0], businessKey="two", payload={"rows": BIG + 1, "total": BIG})

    page.goto("/console/new/tasks")
    field(page, "Name").fill(name)
    field(page, "Event code").fill("other")
    press(page, "Save draft")
    expect(field(page, "Name")).to_have_accessible_description(re.compile("taken"))


def test_choosing_approvers(console, api, approver):
    name = unique("task")
    page = console(api, "new/tasks")
    field(page, "Name").fill(name)
    field(page, "Action").select_option("WAIT_APPROVAL")
    page.get_by_label(approver.name).check()
    field(page, "Other approvers").fill("${input.lead}")
    press(page, "Save draft")
    expect_notice(page, "draft")
    has(api.get(f"/v1/tasks/{name}").expect(200)["config"], allowedOperatorIds=[approver.name, "${input.lead}"])


def test_saving_keeps_secrets_and_what_the_form_does_not_show(console, api, code, receiver):
    secret = new_secret()
    action = receiver.action(secret=secret, headers={"x-token": "hidden-token"}, body={"total": BIG})
    config = {"sources": [{"eventCode": code}], "notify": [action], "filePattern": "*.csv", "skipOn": []}
    name = flows.task(api, "WAIT_EVENT", config, notify=[action | {"on": ["SUCCEEDED", "FAILED"]}])
    before = api.get(f"/v1/tasks/{name}").expect(200)

    page = console(api, f"tasks/{name}")
    assert not any(hidden in page.content() for hidden in (secret, "hidden-token", receiver.root))
    field(page, "Description").fill("Edited")
    press(page, "Save and publish")
    expect_notice(page, "Published")
    after = api.get(f"/v1/tasks/{name}").expect(200)
    has(after, description="Edited", version=2, config=before["config"], notify=before["notify"])

    flows.start(api, name)
    api.publish(code)
    for request in receiver.received(2):
        assert (request.headers["x-token"], request.json) == ("hidden-token", {"total": BIG})
        assert "webhook-signature" in request.headers


def test_picking_a_folder(console, launch, tmp_path):
    (tmp_path / "in" / "new <b> files").mkdir(parents=True)
    api = launch(Settings(flags=["--file-root", str(tmp_path)])).api
    page = console(api, "new/file-resources")
    field(page, "Name").fill("drop")
    field(page, "Kind").select_option("LOCAL")
    field(page, "Root").fill(str(tmp_path))
    press(page, "Save")
    expect_notice(page, "Saved")

    page.goto("/console/new/tasks")
    field(page, "Action").select_option("PROBE_FILE")
    press(page, "Browse")
    expect(page.get_by_role("alert")).to_contain_text("Choose a file resource")
    for label, text in (("Name", "probe"), ("File resource", "drop"), ("Event code", "file.landed")):
        field(page, label).fill(text)
    for button in ("Browse", "in/", "new <b> files/"):
        press(page, button)
    expect(group(page, "Folders")).to_contain_text("no folders inside")
    press(page, "Use this folder")
    expect(group(page, "Folders")).to_have_count(0)
    press(page, "Save draft")
    expect_notice(page, "draft")
    has(api.get("/v1/tasks/probe").expect(200)["config"], fileResourceId="drop", filePath="/in/new <b> files/")


@pytest.mark.parametrize("script", [True, False])
def test_building_a_workflow_with_a_skip_event(console, api, script):
    flow = flows.Flow(api)
    page = console(api, "new/workflows", java_script_enabled=script)
    field(page, "Name").fill(flow.name)
    for number, name in enumerate(["placed", "mistake", "checked"], 1):
        if number > 1:
            add(page, "step")
        field(group(page, f"Step {number}"), "Step name").fill(name)
        field(group(page, f"Step {number}"), "Event code").fill(f"{flow.name}.{name}")
    press(page, "Remove step 2")
    expect(group(page, "Step 3")).to_have_count(0)
    add(group(page, "Step 2"), "skip event")
    skip = group(page, "Skip event 1")
    field(skip, "Event code").fill(f"{flow.name}.trusted")
    add(skip, "filter condition")
    field(skip, "Parameter").fill("$.[")
    field(skip, "Operator").select_option("gt")
    field(skip, "Value").fill(str(BIG))
    press(page, "Save")
    expect(field(skip, "Parameter")).to_have_attribute("aria-invalid", "true")
    field(skip, "Parameter").fill("$.score")
    press(page, "Save")
    expect_notice(page, "Saved")

    flow.send("placed")
    flow.send("trusted", payload={"score": BIG})
    taken = flow.send("trusted", payload={"score": BIG + 1})
    run = flow.outcome()
    assert flows.child(api, run, 1)["event"]["id"] == taken["id"]
    page.goto(f"/console/runs/{run['id']}")
    expect(page.locator(".steps li")).to_have_text([re.compile("placed.*Succeeded"), re.compile("checked.*Skipped")])


def test_an_account_from_its_first_key_to_its_deletion(console, api):
    name = unique("ci")
    page = console(api, "new/accounts")
    field(page, "Name").fill(name)
    field(page, "Event codes").fill("build.*\ndeploy.*")
    press(page, "Save")
    press(page, "Issue a key")
    account = Client(api.url, page.locator("#new-key").inner_text())
    account.publish("build.done")
    account.post("/v1/events", {"eventCode": "order.paid"}).expect(403)

    page.get_by_role("link", name="Back to the account").click()
    press(page, "Revoke")
    press(page, "Revoke the key")
    expect_notice(page, "revoked")
    assert Session(api.url).sign_in(account.key).status == 401
    press(page, "Delete")
    press(page, "Delete the account")
    expect_notice(page, "Deleted")
    api.get(f"/v1/accounts/{name}").expect(404)
    page.goto("/console/audit")
    expect(page.get_by_role("row", name=name)).to_contain_text(["Deleted", "Key revoked", "Key issued", "Saved"])


def test_a_source_its_handler_and_a_hook(console, api, code):
    name, secret = unique("parcels"), new_secret()
    page = console(api)

    def make(kind, texts, choices=()):
        page.goto(f"/console/new/{kind}")
        for label, value in choices:
            field(page, label).select_option(value)
        for label, text in {"Name": name, **texts}.items():
            field(page, label).fill(text)
        press(page, "Save")
        expect_notice(page, "Saved")

    make("event-sources", {"Event code": code, "Event timeout": "0"})
    make("timeout-handlers", {"Event source": name, "Event code": f"{code}.lost"}, [("Type", "publish")])
    make("hooks", {"Secrets": secret, "Event code": code, "Business key": "${body.id}"})
    assert secret not in page.content()
    api.publish(code)
    api.listed("/v1/events", 1, eventCode=f"{code}.lost")
    page.goto(f"/console/held?source={name}")
    expect(page.get_by_role("row", name=code)).to_contain_text("Handled")
