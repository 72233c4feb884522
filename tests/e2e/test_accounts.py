"""Accounts, their keys and their `allow` lists."""

import pytest

from support.client import Client, path_of
from support.common import eventually, has, ids, unique

pytestmark = pytest.mark.hosts("local", "stack")


def refused(client):
    eventually(lambda: client.get("/v1/approvals", limit=1).status == 401, "the key to be refused")


def test_an_account_is_put_read_listed_and_deleted(api):
    name = unique("Az09._:@")
    path = f"/v1/accounts/{name}"
    made = api.put(path, {"role": "operator"}).expect(201)
    has(made, id=name, role="OPERATOR", canApprove=False, enabled=True)
    has(made, allow={"eventCodes": ["*"], "tasks": ["*"], "targets": []})
    replaced = api.put(path, {"role": "APPROVER", "displayName": "Releases"}).expect(200)
    has(replaced, role="APPROVER", canApprove=True, displayName="Releases")
    assert api.get(path).expect(200) == replaced
    eventually(lambda: replaced in api.items("/v1/accounts", limit=200), "the account's listing")
    api.delete(path).expect(200, 204)
    api.get(path).expect(404)


def test_a_name_is_1_to_128_of_its_alphabet(api):
    api.put(f"/v1/accounts/{unique('a').ljust(128, 'a')}", {"role": "OPERATOR"}).expect(201)
    for name in ("a" * 129, "a%20b", "caf%C3%A9"):
        api.put(f"/v1/accounts/{name}", {"role": "OPERATOR"}).expect(400)


@pytest.mark.parametrize(
    ("field", "fields"),
    [
        ("role", {"role": None}),
        ("role", {"role": "OWNER"}),
        ("canAprove", {"canAprove": True}),
        ("enabled", {"enabled": "perhaps"}),
        ("eventCode", {"allow": {"eventCode": ["a"]}}),
        ("notify", {"notify": [{"type": "publish", "eventCode": "a"}]}),
    ],
)
def test_a_bad_account_is_refused(api, field, fields):
    path = f"/v1/accounts/{unique('bad')}"
    api.put(path, {"role": "OPERATOR"} | fields).refuses(field)
    api.get(path).expect(404)


def test_the_admin_key_cannot_be_locked_out(api):
    api.put("/v1/accounts/admin", {"role": "APPROVER", "enabled": False}).expect(400, 403, 409)
    api.delete("/v1/accounts/admin").expect(400, 403, 409)


def test_a_key_is_shown_once_and_revoked_alone(host, api, code):
    first = api.account("OPERATOR")
    keys = f"/v1/accounts/{first.name}/keys"
    issued = api.post(keys).expect(201)
    second = Client(host.url, issued["key"])
    has(first.publish(code), publishedBy=first.name)
    assert {key["keyId"] for key in api.listed(keys, 2)} == {first.key_id, issued["keyId"]}
    shown = api.get(keys).text + api.get(f"/v1/accounts/{first.name}").text + host.log.read_text()
    assert first.key not in shown and second.key not in shown

    altered = first.key[:-3] + ("aaa" if not first.key.endswith("aaa") else "bbb")
    Client(host.url, altered).get("/v1/events").expect(401)
    api.delete(f"{keys}/{first.key_id}").expect(200, 204)
    refused(first)
    has(second.publish(code), publishedBy=first.name)


@pytest.mark.hosts("local")
def test_a_key_is_not_stored(host, api):
    operator = api.account("OPERATOR")
    files = [file.read_bytes() for file in host.data.rglob("*") if file.is_file()]
    assert any(operator.key_id.encode() in content for content in files)
    assert not any(operator.key[-24:].encode() in content for content in files)


def test_an_unknown_account_gets_no_key(api):
    api.post("/v1/accounts/nobody/keys").expect(404)


def test_a_disabled_account_is_refused_until_it_is_enabled(api):
    operator = api.account("OPERATOR")
    operator.get("/v1/approvals").expect(200)
    api.put(f"/v1/accounts/{operator.name}", {"role": "OPERATOR", "enabled": False}).expect(200)
    refused(operator)
    api.put(f"/v1/accounts/{operator.name}", {"role": "OPERATOR"}).expect(200)
    eventually(lambda: operator.get("/v1/approvals").status == 200, "the key to work again")


def test_keys_do_not_pass_to_a_new_account_of_the_same_name(api):
    operator = api.account("OPERATOR")
    api.delete(f"/v1/accounts/{operator.name}").expect(200, 204)
    api.put(f"/v1/accounts/{operator.name}", {"role": "ADMIN"}).expect(201)
    refused(operator)


def test_an_operator_works_only_with_the_codes_that_it_is_allowed(api, code):
    operator = api.account("OPERATOR", allow={"eventCodes": [f"{code}.*"]})
    inside, outside = f"{code}.paid", f"{code}-paid"
    for path in ("/v1/events", "/v1/waits"):
        visible = operator.post(path, {"eventCode": inside, "businessKey": code}).expect(201)
        operator.post(path, {"eventCode": outside}).expect(403)
        hidden = api.post(path, {"eventCode": outside, "businessKey": code}).expect(201)
        api.listed(path, 2, businessKey=code)
        assert ids(operator.items(path, businessKey=code)) == [visible["id"]]
        operator.get(f"{path}/{hidden['id']}").expect(403, 404)

    batch = {"events": [{"eventCode": inside}, {"eventCode": outside}]}
    results = operator.post("/v1/events/batch", batch).expect(200)["results"]
    assert [result["status"] for result in results] == [201, 403]
    laundered = {"eventCode": inside, "notify": [{"type": "publish", "eventCode": outside}]}
    operator.post("/v1/waits", laundered).expect(403)


def test_an_operator_cancels_only_what_it_created(api, approver, code):
    mine, other = api.account("OPERATOR"), api.account("OPERATOR")
    for create in (lambda: mine.wait(code), lambda: mine.ask(approver)):
        record = create()
        other.get(path_of(record)).expect(200)
        other.cancel(record).expect(403)
        mine.cancel(record).expect(200)
        api.cancel(create()).expect(200)


def test_an_idempotency_key_is_scoped_by_account_except_for_events(api, code):
    operator = api.account("OPERATOR")
    request = {"eventCode": code, "idempotencyKey": code}
    for path, status in (("/v1/waits", 201), ("/v1/events", 200)):
        api.post(path, request).expect(201)
        operator.post(path, request).expect(status)


@pytest.mark.parametrize(
    "action",
    [
        {"type": "sink", "sink": "sqs:orders"},
        {"type": "eventBridge", "bus": "orders"},
        {"type": "lambda", "functionArn": "arn:aws:lambda:us-east-1:123456789012:function:orders"},
        {
            "type": "startExecution",
            "stateMachineArn": "arn:aws:states:us-east-1:123456789012:stateMachine:orders",
        },
        {"type": "email", "to": "team@example.com.orders"},
    ],
    ids=lambda action: action["type"],
)
@pytest.mark.profile("targets")
def test_the_services_credentials_need_a_covering_target(api, code, action):
    request = {"eventCode": code, "notify": [action]}
    for targets, status in (([], 403), (["*invoices"], 403), (["*orders"], 201)):
        api.account("OPERATOR", allow={"targets": targets}).post("/v1/waits", request).expect(status)
