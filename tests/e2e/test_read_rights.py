"""A record shows its reader nothing of a definition, nor an event that it may not read."""

import time

import pytest

from support import flows
from support.client import path_of
from support.common import at_once, has, unique
from support.sources import Source

pytestmark = pytest.mark.hosts("local", "stack")


def test_a_tasks_actions_are_not_shown_by_the_records_that_it_makes(api, approver, receiver):
    config = {"allowedOperatorIds": [approver.name], "notify": [receiver.action(body={"routingKey": "hunter2"})]}
    approval = flows.child(api, flows.start(api, flows.task(api, "WAIT_APPROVAL", config)))
    assert "hunter2" not in approver.get(f"/v1/approvals/{approval['id']}").text


def claim_of_a_moved_source(api):
    """An open claim, an account that may read it, and the code that its source now holds, which that account lacks."""
    source, secret = Source(api), unique("secret")
    wait, reader = source.claim(), api.account("OPERATOR", allow={"eventCodes": [source.code]})
    api.put(source.path, {"eventCode": secret}).expect(200)
    reader.read(wait)
    return wait, reader, secret


def test_a_claimed_event_is_read_only_with_its_own_code(api):
    wait, reader, secret = claim_of_a_moved_source(api)
    api.publish(secret)
    has(api.closed(wait), status="RESUMED")
    reader.get(path_of(wait)).expect(403)


def test_a_long_poll_does_not_show_a_claimed_event_of_another_code(api):
    wait, reader, secret = claim_of_a_moved_source(api)

    def publish_during_the_poll():
        # Nothing shows from outside that the server has taken the poll up.
        time.sleep(0.3)
        api.publish(secret)

    at_once(lambda: reader.get(path_of(wait), waitSeconds=25).expect(403), publish_during_the_poll)
