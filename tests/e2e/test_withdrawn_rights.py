"""Rights that are withdrawn, or never given, after a record was made."""

import pytest

from support.common import has, unique

pytestmark = pytest.mark.hosts("local", "stack")


def test_a_deleted_accounts_wait_sends_nothing_more(api, receiver, code):
    author = api.account("OPERATOR")
    wait = author.wait(code, notify=[receiver.action()])
    api.delete(f"/v1/accounts/{author.name}").expect(204)
    api.publish(code)
    assert "deleted" in api.delivery(wait, "DEAD")["lastError"]


def test_a_claimed_event_is_read_only_with_its_own_code(api, code):
    source, secret = unique("source"), unique("secret")
    api.put(f"/v1/event-sources/{source}", {"eventCode": code}).expect(201)
    wait = api.post("/v1/waits", {"eventSource": source}).expect(201)
    reader = api.account("OPERATOR", allow={"eventCodes": [code]})
    reader.read(wait)
    api.put(f"/v1/event-sources/{source}", {"eventCode": secret}).expect(200)
    api.publish(secret)
    has(api.closed(wait), status="RESUMED")
    reader.get(f"/v1/waits/{wait['id']}").expect(403)


def test_an_action_that_is_longer_once_stored_can_still_be_read(api, code):
    payload = ",".join(["1e5"] * 4000)
    body = f'{{"eventCode":"{code}","notify":[{{"type":"publish","eventCode":"b","payload":[{payload}]}}]}}'
    wait = api.post("/v1/waits", body.encode()).expect(201)
    has(api.read(wait), status="WAITING")
