"""Saving a task: its keys, their defaults, and its drafts and versions."""

import pytest

from support.common import has, in_parallel, unique
from support.flows import define, ended, start, task

pytestmark = pytest.mark.hosts("local", "stack")

# A form posts all 22 keys, whichever action is chosen.
BLANK_FORM = {
    "action": "PUBLISH",
    "fileResourceId": "",
    "filePath": "/",
    "filePattern": "*",
    "recursive": False,
    "fileCaseSensitive": True,
    "minStableAgeSeconds": 30,
    "maxMatches": 100,
    "maxDepth": 16,
    "maxScannedEntries": 100000,
    "scanTimeoutSeconds": 60,
    "eventCode": "",
    "businessKey": "",
    "correlationKey": "",
    "summary": "",
    "payload": "",
    "idempotencyKey": "",
    "occurredAt": "",
    "suppressSameInbound": True,
    "timeoutSeconds": None,
    "lookbackSeconds": 0,
    "allowedOperatorIds": [],
}
REQUIRED = {
    "PUBLISH": {"eventCode": "a"},
    "WAIT_EVENT": {"eventCode": "a"},
    "WAIT_APPROVAL": {"allowedOperatorIds": ["somebody"]},
    "PROBE_FILE": {"eventCode": "a", "fileResourceId": "inbox"},
}
DEFAULTED = {
    "PUBLISH": ["suppressSameInbound"],
    "WAIT_EVENT": ["timeoutSeconds", "lookbackSeconds"],
    "WAIT_APPROVAL": ["timeoutSeconds"],
    "PROBE_FILE": list(BLANK_FORM)[2:11],
}


def save(api, config, **fields):
    return api.put(f"/v1/tasks/{unique('task')}", {"config": config, **fields})


def test_a_new_task_is_a_draft_that_publishes(api, code):
    saved = save(api, {"eventCode": code}).expect(201)
    has(saved, version=1, status="DRAFT", publishedVersion=None, retries=0, retryDelaySeconds=10, schedule=None)
    assert saved["config"] == {"action": "PUBLISH", "eventCode": code, "suppressSameInbound": True}
    assert api.get(f"/v1/tasks/{saved['name']}").expect(200) == saved
    api.post(f"/v1/tasks/{saved['name']}/runs").expect(409)


@pytest.mark.parametrize("action", REQUIRED)
def test_an_action_gets_its_defaults(api, action):
    config = save(api, {"action": action.lower(), **REQUIRED[action]}).expect(201)["config"]
    assert config["action"] == action
    assert {key: config[key] for key in DEFAULTED[action]} == {key: BLANK_FORM[key] for key in DEFAULTED[action]}


@pytest.mark.parametrize("action", REQUIRED)
def test_an_action_requires_only_its_own_keys(api, action):
    form = BLANK_FORM | {"action": action}
    errors = save(api, form).expect(400)["errors"]
    assert {error["field"] for error in errors} == {f"config.{key}" for key in REQUIRED[action]}
    save(api, form | REQUIRED[action]).expect(201)


def test_the_keys_of_other_actions_are_ignored(api, code):
    junk = {"maxDepth": "deep", "allowedOperatorIds": ["nobody"], "timeoutSeconds": -1, "filePath": "${nothing}"}
    run = ended(api, start(api, task(api, "PUBLISH", BLANK_FORM | junk | {"eventCode": code})))
    has(run["output"]["event"], eventCode=code, businessKey=None, summary=None, payload=None)


@pytest.mark.parametrize(
    ("action", "key", "value"),
    [
        ("PUBLISH", "action", "SLEEP"),
        ("PUBLISH", "eventCode", "two words"),
        ("PUBLISH", "eventCode", "x" * 129),
        ("PUBLISH", "eventCode", "conductor.message"),
        ("PUBLISH", "businessKey", "x" * 257),
        ("PUBLISH", "businessKey", "${inptu.id}"),
        ("PUBLISH", "businessKey", "${file.name}"),
        ("PUBLISH", "businesKey", "misspelt"),
        ("PUBLISH", "summary", "x" * 1025),
        ("PUBLISH", "payload", "{not json"),
        ("PUBLISH", "payload", ["x" * (16 * 1024 - 3)]),
        ("PUBLISH", "occurredAt", "yesterday"),
        ("PUBLISH", "suppressSameInbound", "perhaps"),
        ("WAIT_EVENT", "timeoutSeconds", 0),
        ("WAIT_EVENT", "lookbackSeconds", -1),
        ("WAIT_EVENT", "lookbackSeconds", 31 * 86400),
        ("WAIT_EVENT", "filter", {"parameter": "status", "value": 1}),
        ("WAIT_APPROVAL", "timeoutSeconds", "soon"),
        ("WAIT_APPROVAL", "requiredApprovals", 0),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_key_is_refused_when_saved(api, action, key, value):
    save(api, {"action": action, **REQUIRED[action], key: value}).refuses(f"config.{key}")


def test_every_bad_setting_is_named_at_once(api):
    bad = {"retries": -1, "retryDelaySeconds": "x", "taskTimeoutSeconds": 0, "schedule": {"expression": "daily"}}
    save(api, {}, **bad).refuses("config.eventCode", *bad)


@pytest.mark.parametrize("written", ["2027-01-02T09:30:00Z", "2027-01-02T18:30:00+09:00"])
def test_an_occurrence_with_a_zone_is_refused_with_the_text_to_use(api, written):
    reply = save(api, {"eventCode": "a", "occurredAt": written})
    reply.refuses("occurredAt")
    assert "2027-01-02T09:30:00" in reply.json["errors"][0]["message"]


def test_only_the_published_version_runs(api, code):
    name = task(api, "PUBLISH", {"eventCode": code, "summary": "first"})
    path = f"/v1/tasks/{name}"

    def ran():
        run = ended(api, start(api, name))
        return run["version"], run["output"]["event"]["summary"]

    draft = api.put(path, {"config": {"eventCode": code, "summary": "second"}}).expect(200)
    has(draft, version=2, status="DRAFT", publishedVersion=1)
    assert ran() == (1, "first")
    has(api.post(f"{path}/publish").expect(200), version=2, status="PUBLISHED")
    assert ran() == (2, "second")
    api.post(f"{path}/publish", {"version": 3}).expect(404)
    api.post(f"{path}/publish", {"version": 1}).expect(200)
    assert ran() == (1, "first")
    versions = [(v["version"], v["status"], v["config"]["summary"]) for v in api.items(f"{path}/versions", limit=1)]
    assert versions == [(2, "DRAFT", "second"), (1, "PUBLISHED", "first")]


def test_saves_at_the_same_moment_each_get_a_version(api):
    path = f"/v1/tasks/{define(api, 'tasks', {'config': {'eventCode': 'a'}})}"
    saved = in_parallel(lambda n: api.put(path, {"config": {"eventCode": f"a{n}"}}).expect(200), range(6))
    stored = {version["version"]: version["config"] for version in api.items(f"{path}/versions")}
    assert sorted(stored) == list(range(1, 8))
    assert all(stored[version["version"]] == version["config"] for version in saved)


def test_a_run_outlives_its_version_and_its_task(api, code):
    name = task(api, "WAIT_EVENT", {"eventCode": code})
    path, run = f"/v1/tasks/{name}", start(api, name)
    api.delete(path).expect(204)
    api.post(f"{path}/runs").expect(404)
    has(api.put(path, {"config": {"eventCode": f"{code}.new"}}).expect(201), version=1, publishedVersion=None)
    api.post(f"{path}/publish").expect(200)
    has(ended(api, start(api, name))["output"]["event"], eventCode=f"{code}.new")
    event = api.publish(code)
    assert ended(api, run)["output"]["event"] == event
