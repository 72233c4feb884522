"""The host's time zone shows in no answer."""

import pytest

from support.clock import stamp
from support.common import HOUR, has
from support.hosts import Settings


@pytest.mark.hosts("local", "stack")
@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles"])
def test_every_time_is_utc(launch, code, zone):
    host = launch(Settings(env={"TZ": zone}))
    before = host.clock.now()
    deadline = host.clock.now(plus=HOUR)
    wait = host.api.wait(code, deadlineAt=deadline.isoformat())
    event = host.api.publish(code)
    closed = host.api.closed(wait)

    assert stamp(closed["deadline"]) == deadline
    times = [closed["createdAt"], event["receivedAt"], closed["resolvedAt"]]
    assert all(before <= stamp(time) <= host.clock.now() for time in times)
    assert event["receivedAt"].startswith(event["occurredAt"])
    # Los Angeles skips this hour when its clocks go forward.
    for sent in ("2027-03-14T02:30:00", "2027-03-14T11:30:00+09:00"):
        has(host.api.publish(code, occurredAt=sent), occurredAt="2027-03-14T02:30:00")
