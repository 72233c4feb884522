"""Tasks that run by themselves."""

import signal
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from support.clock import stamp
from support.common import DAY, HOUR, at_once, eventually, has
from support.flows import define, runs, task
from support.hosts import Stack

pytestmark = [pytest.mark.hosts("local", "stack"), pytest.mark.profile("clock")]


@pytest.fixture
def scheduled(api, code):
    """Makes tasks that publish their date, and deletes them before another test moves the clock."""
    names = []

    def make(expression, **zone):
        config = {"eventCode": code, "businessKey": "${schedule.date}"}
        names.append(task(api, "PUBLISH", config, schedule={"expression": expression, **zone}))
        return names[-1]

    yield make
    for name in names:
        api.delete(f"/v1/tasks/{name}").expect(204, 404)


def entries(api, name):
    return [entry for entry in api.get("/v1/status").expect(200)["schedules"] if entry["task"] == name]


def next_firing(host, name):
    """Waits for the schedule to have dealt with every firing up to now."""

    def look():
        return [entry["nextAt"] for entry in entries(host.api, name) if stamp(entry["nextAt"]) > host.clock.now()]

    return eventually(look, f"the next firing of {name}")[0]


def move_to(host, moment):
    host.clock.advance(int((moment - host.clock.now()).total_seconds()))


def test_a_rate_runs_once_for_each_firing_although_the_sweep_fires_twice(host, api, code, scheduled):
    name = scheduled("rate(2 hours)")
    first = stamp(next_firing(host, name))
    for count in (2, 3):
        host.clock.advance_to(next_firing(host, name))
        if isinstance(host, Stack):
            at_once(*[lambda: host.control("schedules")] * 2)
        assert stamp(next_firing(host, name)) == first + timedelta(hours=2 * (count - 1))
        latest, *_ = runs(api, name, count, status="SUCCEEDED")
    has(latest, requestedBy=f"schedule:{name}")
    api.listed("/v1/events", 3, eventCode=code)
    [entry] = entries(api, name)
    has(entry, lastRunId=latest["id"], lastRunStatus="SUCCEEDED", lastSuccessAt=latest["resolvedAt"])


def test_cron_and_its_date_follow_the_time_zone(host, api, code, scheduled):
    move_to(host, host.clock.now(plus=DAY).replace(hour=12, minute=0))
    name = scheduled("cron(0 6 * * ? *)", timeZone="Asia/Tokyo")
    firing = next_firing(host, name)
    assert stamp(firing) == host.clock.now().replace(hour=21, minute=0, second=0, microsecond=0)
    assert api.items("/v1/runs", name=name) == []
    host.clock.advance_to(firing)
    [event] = api.listed("/v1/events", 1, eventCode=code)
    assert event["businessKey"] == str(stamp(firing).date() + timedelta(days=1))


@pytest.mark.parametrize(("month", "times"), [(3, ["02:30", "03:00", "02:30"]), (10, ["02:30"] * 3)])
def test_a_daily_schedule_runs_once_on_the_day_the_clocks_change(host, api, code, scheduled, month, times):
    last = datetime(host.clock.now().year + 1, month, 31, tzinfo=UTC)
    sunday = last - timedelta(days=last.isoweekday() % 7)
    move_to(host, sunday - timedelta(hours=36))
    name, firings = scheduled("cron(30 2 * * ? *)", timeZone="Europe/Berlin"), []
    for _ in times:
        firing = next_firing(host, name)
        firings.append(stamp(firing).astimezone(ZoneInfo("Europe/Berlin")).strftime("%H:%M"))
        host.clock.advance_to(firing)
    assert firings == times
    dates = sorted(event["businessKey"] for event in api.listed("/v1/events", 3, eventCode=code))
    assert dates == [str(sunday.date() + timedelta(days=day)) for day in (-1, 0, 1)]


def test_after_downtime_only_the_latest_firing_is_made_up_for(host, api, code, scheduled):
    move_to(host, host.clock.now(plus=DAY).replace(hour=12))
    name = scheduled("cron(0 6 * * ? *)")
    next_firing(host, name)
    if isinstance(host, Stack):
        host.clock.advance(5 * DAY)
    else:
        host.stop(signal.SIGKILL)
        host.clock.advance(5 * DAY)
        host.start()
    assert stamp(next_firing(host, name)).date() == host.clock.now(plus=DAY).date()
    runs(api, name, 1, status="SUCCEEDED")
    has(api.listed("/v1/events", 1, eventCode=code)[0], businessKey=str(host.clock.now().date()))


def test_only_a_published_version_has_a_schedule(host, api, code, scheduled):
    hourly = {"config": {"eventCode": code}, "schedule": {"expression": "rate(1 hour)"}}
    draft = define(api, "tasks", hourly)
    kept, unscheduled, deleted = names = [scheduled("rate(1 hour)") for _ in range(3)]
    rhythm, *_ = [next_firing(host, name) for name in names]
    for name, body in ((kept, hourly), (unscheduled, hourly | {"schedule": None})):
        api.put(f"/v1/tasks/{name}", body).expect(200)
        api.post(f"/v1/tasks/{name}/publish").expect(200)
    api.delete(f"/v1/tasks/{deleted}").expect(204)
    assert next_firing(host, kept) == rhythm
    host.clock.advance(HOUR)
    assert [run["version"] for run in runs(api, kept, 2)] == [2, 1]
    assert [len(api.items("/v1/runs", name=name)) for name in (draft, unscheduled, deleted)] == [0, 1, 1]
    assert entries(api, draft) == entries(api, unscheduled) == entries(api, deleted) == []


@pytest.mark.parametrize(
    "schedule",
    [
        {"expression": "0 6 * * *"},
        {"expression": "cron(0 6 * * * *)"},
        {"expression": "cron(0 24 * * ? *)"},
        {"expression": "rate(30 seconds)"},
        {"expression": "rate(1 day)", "timeZone": "CEST"},
    ],
    ids=str,
)
def test_a_bad_schedule_is_refused(api, code, schedule):
    reply = api.put(f"/v1/tasks/{code}", {"config": {"eventCode": code}, "schedule": schedule})
    reply.refuses(f"schedule.{list(schedule)[-1]}")
