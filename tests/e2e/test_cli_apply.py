"""`waitpoint apply` and `export`, and the commands for the tasks that they save."""

import json

import pytest

from support.common import has
from support.conductor import Conductor, action, started_by
from support.conductor import task as conductor_task
from support.definitions import Definitions
from support.pages import blocks

pytestmark = pytest.mark.hosts("local")

SECRET = "s3cret-of-the-sender"

# Each definition comes before those that it names.
EVERY_KIND = """\
kind: workflow
name: NAME
steps:
  - name: arrive
    sources: [{eventCode: NAME.arrived}]
  - name: announce
    task: NAME
---
kind: timeout-handler
name: NAME
eventSource: NAME
actions:
  - type: publish
    eventCode: NAME.unclaimed
---
kind: task
name: NAME
config:
  action: PUBLISH
  eventCode: NAME.ready
  businessKey: 007
  payload: {z: 123456789012345678901234567890, 007: no, day: 2027-01-02, price: 1.10}
---
kind: task
name: NAME.ask
published: false
description: "Not a variable: ${env::HOME}"
config: {action: WAIT_APPROVAL, allowedOperatorIds: [NAME]}
---
kind: task
name: NAME.scan
config: {action: PROBE_FILE, fileResourceId: NAME, eventCode: NAME.landed}
---
kind: EventSource
name: NAME
eventCode: NAME.held
---
kind: file-resource
name: NAME
type: S3
bucket: inbox
---
kind: hook
name: NAME
scheme: github
secrets:
  - ${env:HOOK_SECRET}
event: {eventCode: NAME.pushed}
---
kind: account
name: NAME
role: approver
"""


def task(more="", config="{eventCode: NAME.ready}"):
    return f"kind: task\nname: NAME\nconfig: {config}\n{more}"


@pytest.mark.hosts("local", "stack")
def test_every_kind_is_saved_once(files):
    files.write("all.yaml", EVERY_KIND)
    assert files.effects("--dry-run", HOOK_SECRET=SECRET) == ["CREATED"] * 9
    files.stored("accounts", 404)
    assert files.effects(HOOK_SECRET=SECRET) == ["CREATED"] * 9
    assert files.effects(HOOK_SECRET=SECRET) == ["UNCHANGED"] * 9
    has(files.stored("tasks"), version=1, publishedVersion=1)
    has(files.stored("file-resources"), kind="S3", bucket="inbox")
    draft = files.api.get(f"/v1/tasks/{files.name}.ask").expect(200)
    has(draft, publishedVersion=None, description="Not a variable: ${env:HOME}")


def test_values_arrive_as_they_were_written(files):
    files.apply(stdin=EVERY_KIND, HOOK_SECRET=SECRET)
    out, _ = files.run("run", files.name)
    assert '"businessKey":"007"' in out
    assert '{"z":123456789012345678901234567890,"007":"no","day":"2027-01-02","price":1.10}' in out


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_an_export_holds_no_secret_and_applies_as_no_change(launch, terminal, tmp_path, flags):
    files = Definitions(terminal, launch().api, tmp_path)
    files.apply(stdin=EVERY_KIND, HOOK_SECRET=SECRET)
    files.run("accounts", "keys", "issue", "admin")
    Conductor(files.api).register(conductor_task("a", "WAIT"))
    export, _ = files.run("export", *flags)
    assert SECRET not in export and "createdAt" not in export
    assert files.effects(stdin=export) == ["UNCHANGED"] * 11
    assert files.effects(stdin=export.replace(".pushed", ".merged")).count("REPLACED") == 1
    edited = EVERY_KIND.replace(".pushed", ".merged")
    assert files.effects(stdin=edited, HOOK_SECRET=SECRET) == ["UNCHANGED"] * 9


@pytest.mark.hosts("local", "stack")
def test_conductors_definitions_are_exported_and_applied(files):
    conductor, name = Conductor(files.api), f"{files.name} flow"
    for version in (2, 1):
        conductor.register(conductor_task("a", "WAIT"), name=name, version=version, status="${env:X}", owner=None)
    handler = conductor.handler(f"waitpoint:{files.name}", action("start_workflow", name=name), condition="$.n > 1")
    export = files.run("export", "conductor-workflow", name)[0] + "---\n"
    export += files.run("export", "event-handlers", handler["name"])[0]
    assert files.effects(stdin=export) == ["UNCHANGED"] * 3

    conductor.remove(handler)
    assert files.api.delete(f"/api/metadata/workflow/{files.name}%20flow/2").status == 200
    assert files.effects(stdin=export) == ["UNCHANGED", "CREATED", "CREATED"]
    assert files.effects(stdin=export.replace("WAIT", "HUMAN").replace("> 1", "> 2")) == ["REPLACED"] * 3
    files.api.publish(files.name, payload={"n": 3})
    started = started_by(conductor.executions(handler)[0])
    has(conductor.read(started)["tasks"][0], taskType="HUMAN")

    complaints = files.complaints(stdin=export.replace("> 1", ">").replace("WAIT", "FORK", 1))
    for complaint, cause in zip(complaints, ["tasks[0].type is FORK", "condition is not JavaScript"], strict=True):
        assert cause in complaint
    assert "there is no event-handler absent" in files.run("export", "event-handler", "absent", code=1)[1]


def test_the_manuals_example_applies(launch, terminal, tmp_path):
    files = Definitions(terminal, launch().api, tmp_path)
    example = blocks("cli.md", "yaml")[0]
    assert files.effects(stdin=example, GITHUB_HOOK_SECRET=SECRET) == ["CREATED"] * 3


def test_a_dry_run_shows_the_lines_that_would_change(files):
    files.apply(stdin=task("retries: 1", "{eventCode: a, summary: b}"))
    out, err = files.apply("--dry-run", stdin=task("retries: 2", "{summary: b, eventCode: a}"))
    [change] = json.loads(out)
    assert [line for line in change["diff"] if line[0] in "+-"] == ["- retries: 1", "+ retries: 2"]
    assert "- retries: 1\n+ retries: 2" in err
    has(files.stored("tasks"), version=1, retries=1)


def test_a_draft_is_published_without_a_new_version(files):
    files.apply(stdin=task("published: false"))
    assert "publish" in files.run("run", files.name, code=1)[1]
    assert files.effects(stdin=task()) == ["PUBLISHED"]
    has(files.stored("tasks"), version=1, publishedVersion=1)


def test_a_variable_loses_the_line_end_that_a_file_gave_it(files):
    files.apply(stdin=task("description: ${env:VALUE}"), VALUE="nightly\r")
    has(files.stored("tasks"), description="nightly")


def test_a_variables_value_is_never_printed(files):
    document = task("description: ${env:VALUE}")
    files.apply(stdin=document, VALUE="first-s3cret")
    shown = "".join(files.apply("--dry-run", stdin=document, VALUE="second-s3cret"))
    assert "s3cret" not in shown and "+ description: ${env:VALUE}" in shown
    [complaint] = files.complaints(stdin=task("schedule:\n  expression: ${env:VALUE}"), VALUE="rate(s3cret)")
    assert "schedule.expression" in complaint and "s3cret" not in complaint


def test_every_fault_is_named_at_once_and_nothing_is_saved(files):
    files.write("a.yaml", "kind: account\nname: NAME\nrole: operator\n---\nkind: tsk\n")
    files.write("b.yaml", task("retrys: 1\ndescription: ${env:UNSET}\n", "\n  eventCode: a b"))
    files.write("c.yaml", "kind: hook\nname: [NAME\n")
    files.write("d.json", '[\n{"kind": "account",\n "name": "NAME", "role": "admin"}]')
    files.write("e.json", '{"kind": "account",\n "enabled": True}')
    files.write("f.yaml", "kind: account\nname: NAME.f\nrole: operator\ndisplayName: Mr ${env:HOME}\n")
    expected = [
        ("a.yaml:5:", "kind must be one of"),
        ("a.yaml:5:", "name is required"),
        ("b.yaml:4:", "config.eventCode"),
        ("b.yaml:5:", "retrys"),
        ("b.yaml:6:", "UNSET, which is not set"),
        ("c.yaml:2:", "YAML"),
        ("d.json:3:", "also defined at a.yaml:1"),
        ("e.json:2:", "JSON"),
        ("f.yaml:4:", "whole value"),
    ]
    for complaint, (place, cause) in zip(files.complaints(), expected, strict=True):
        assert complaint.startswith(place) and cause in complaint, complaint
    files.stored("accounts", 404)


@pytest.mark.parametrize("scope", ["eventSource: NAME", "anyEventSource: true"])
def test_two_handlers_for_one_source_are_refused(files, scope):
    files.write("source.yaml", "kind: event-source\nname: NAME\neventCode: NAME\n")
    for file in "ab":
        actions = "actions: [{type: publish, eventCode: NAME.late}]"
        files.write(f"{file}.yaml", f"kind: timeout-handler\nname: NAME.{file}\n{scope}\n{actions}\n")
    [complaint] = files.complaints()
    assert complaint.startswith("b.yaml:3:") and "a.yaml:1" in complaint
    files.stored("event-sources", 404)


def test_a_folder_may_come_from_windows_and_hold_other_things(files):
    files.write(
        "TASK.YML", "\ufeff---\r\n# nothing\r\n---\r\n" + task("description: |\n  a\n  b\n---\n").replace("\n", "\r\n")
    )
    files.write(
        "deep/account.JSON",
        "\ufeff" + json.dumps({"kind": "account", "name": "NAME", "role": "admin", "displayName": "😀"}),
    )
    for other in ("README.md", ".hidden/ci.yaml", "._TASK.YML"):
        files.write(other, "not: [a definition")
    files.write("empty.yaml", "")
    (files.folder / ".#TASK.YML").symlink_to("an editor's lock")
    assert files.effects() == ["CREATED"] * 2
    has(files.stored("tasks"), description="a\nb\n")
    has(files.stored("accounts"), displayName="😀")


def test_finding_nothing_is_an_error(files):
    assert "no definitions" in files.apply(code=1)[1]
    assert "absent.yaml" in files.run("apply", "-f", "absent.yaml", code=1)[1]


def test_an_earlier_version_is_published_again(files):
    for key in ("first", "second"):
        files.apply(stdin=task(config=f"{{eventCode: NAME, businessKey: {key}}}"))
    assert [saved["version"] for saved in json.loads(files.run("tasks", "versions", files.name)[0])] == [2, 1]
    files.run("tasks", "publish", files.name, "--version", "1")
    run = json.loads(files.run("run", files.name)[0])
    has(run["output"]["event"], businessKey="first")
    assert [listed["id"] for listed in json.loads(files.run("runs", "--name", files.name)[0])] == [run["id"]]


def test_run_exits_by_how_the_run_ended(files):
    files.apply(
        stdin=task(config='{action: WAIT_EVENT, eventCode: NAME, businessKey: "${input.id}", timeoutSeconds: 1}')
    )
    has(json.loads(files.run("run", files.name, "--input", '{"id":"1"}', code=124)[0]), status="TIMED_OUT")
    has(json.loads(files.run("run", files.name, code=6)[0]), status="FAILED")
    files.apply(stdin=task(config="{action: WAIT_EVENT, eventCode: NAME}"))
    again = ["run", files.name, "--idempotency-key", files.name]
    files.run("cancel", json.loads(files.run(*again, "--detach")[0])["id"])
    has(json.loads(files.run(*again, code=5)[0]), status="CANCELLED")
