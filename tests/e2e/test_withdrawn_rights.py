"""Rights that are withdrawn after a record was made."""

import pytest

from support import flows

pytestmark = pytest.mark.hosts("local", "stack")


def test_a_deleted_accounts_wait_sends_nothing_more(api, receiver, code):
    author = api.account("OPERATOR")
    wait = author.wait(code, notify=[receiver.action()])
    api.delete(f"/v1/accounts/{author.name}").expect(204)
    api.publish(code)
    assert "deleted" in api.delivery(wait, "DEAD")["lastError"]


def test_a_new_account_does_not_revive_the_actions_of_an_old_one_with_its_name(api, receiver, code):
    author = api.account("OPERATOR")
    wait = author.wait(code, notify=[receiver.action()])
    api.delete(f"/v1/accounts/{author.name}").expect(204)
    api.put(f"/v1/accounts/{author.name}", {"role": "OPERATOR"}).expect(201)
    api.publish(code)
    assert "deleted" in api.delivery(wait, "DEAD")["lastError"]
    assert receiver.requests == []


def test_a_run_sends_nothing_once_its_task_is_withdrawn(api, receiver, code):
    author = api.account("OPERATOR")
    run = flows.start(author, flows.task(api, "WAIT_EVENT", {"eventCode": code}), notify=[receiver.action()])
    api.put(f"/v1/accounts/{author.name}", {"role": "OPERATOR", "allow": {"tasks": []}}).expect(200)
    api.publish(code)
    assert "allow.tasks" in api.delivery(run, "DEAD")["lastError"]


def test_a_runs_input_is_not_sent_again_for_a_demoted_admin(api, receiver, code):
    author = api.account("ADMIN")
    receiver.answer_with(410)
    run = flows.start(author, flows.task(api, "PUBLISH", {"eventCode": code}), notify=[receiver.action()])
    delivery = api.delivery(run, "DEAD")
    api.put(f"/v1/accounts/{author.name}", {"role": "OPERATOR"}).expect(200)
    api.post(f"/v1/deliveries/{delivery['id']}/retry").expect(200)
    assert "ADMIN" in api.delivery(run, "DEAD")["lastError"]


def test_a_link_is_not_sent_to_an_address_that_its_approver_no_longer_has(api, linked, receiver):
    receiver.answer_with(410)
    approval = api.ask(linked)
    delivery = api.delivery(approval, "DEAD")
    api.put(f"/v1/accounts/{linked.name}", {"role": "APPROVER", "notify": [receiver.action()]}).expect(200)
    api.post(f"/v1/deliveries/{delivery['id']}/retry").expect(200)
    assert "no longer" in api.delivery(approval, "DEAD")["lastError"]
