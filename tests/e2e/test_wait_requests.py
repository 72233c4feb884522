"""The limits of a wait's request, from both sides."""

from datetime import timedelta, timezone

import pytest

from support.client import path_of
from support.clock import stamp
from support.common import DAY, has

pytestmark = pytest.mark.hosts("local", "stack")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("eventCode", bad) for bad in (None, "", "a b", "a" * 129)],
        *[(key, bad) for key in ("businessKey", "correlationKey") for bad in ("", None, "k" * 257)],
        ("sourceType", "t" * 129),
        ("sourceName", "n" * 129),
        ("idempotencyKey", "k" * 257),
        *[("timeoutSeconds", bad) for bad in (0, -1, 1.5, "soon", True, 3654 * DAY, 10**30)],
        *[("lookbackSeconds", bad) for bad in (-1, 30 * DAY + 1, "long")],
        *[("deadlineAt", bad) for bad in ("tomorrow", "2001-01-01T00:00:00Z", "2999-01-01T00:00:00Z")],
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_field_is_refused(api, code, field, value):
    api.post("/v1/waits", {"eventCode": code, field: value}).refuses(field)


@pytest.mark.parametrize(
    ("field", "value"),
    [("timeoutSeconds", 1), ("timeoutSeconds", 3650 * DAY), ("lookbackSeconds", 30 * DAY)],
)
def test_a_limit_itself_is_accepted(api, code, field, value):
    has(api.wait(code, **{field: value}), **{field: value})


def test_a_deadline_may_be_given_in_any_offset(host, api, code):
    deadline = host.clock.now(plus=DAY).astimezone(timezone(timedelta(hours=9)))
    assert stamp(api.wait(code, deadlineAt=deadline.isoformat())["deadline"]) == deadline


def test_a_timeout_and_a_deadline_exclude_each_other(host, api, code):
    both = {"timeoutSeconds": 60, "deadlineAt": host.clock.now(plus=DAY).isoformat()}
    api.post("/v1/waits", {"eventCode": code, **both}).refuses()


@pytest.mark.parametrize("seconds", [-1, 26, "long"])
def test_a_long_poll_is_0_to_25_seconds(api, code, seconds):
    wait = api.wait(code)
    api.get(path_of(wait), waitSeconds=0).expect(200)
    api.get(path_of(wait), waitSeconds=seconds).refuses("waitSeconds")


def test_an_unknown_wait_cannot_be_cancelled(api):
    api.post("/v1/waits/unknown/cancel").expect(404)
