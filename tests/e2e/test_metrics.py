"""The status figures at /metrics and in the sweep's line for CloudWatch, under the names that alarms use."""

import json
import re

import pytest

from infra.alarms import ALARMS, RUNBOOK, TOPIC, metrics
from support.common import HOUR, eventually
from support.flows import task
from support.profiles import loopback_allowed

NAMES = dict(re.findall(r"^\| `(\w+)` \| `(waitpoint_\w+)` \|", RUNBOOK, re.M))


def scraped(host):
    reply = host.api.get("/metrics")
    assert (reply.status, reply.headers["content-type"].split(";")[0]) == (200, "text/plain")
    gauges = dict(line.split() for line in reply.text.splitlines() if not line.startswith("#"))
    assert gauges.keys() == set(NAMES.values())
    return {name: float(gauges[gauge]) for name, gauge in NAMES.items()}


def logged(host):
    """What CloudWatch would take from the next sweep's line."""
    start = host.log.stat().st_size
    host.control("schedules")
    line = json.loads([it for it in host.log.read_bytes()[start:].splitlines() if b'"_aws"' in it][-1])
    assert abs(line["_aws"]["Timestamp"] / 1000 - host.clock.now().timestamp()) < HOUR
    [directive] = line["_aws"]["CloudWatchMetrics"]
    [dimensions] = [[{"Name": name, "Value": line[name]} for name in it] for it in directive["Dimensions"]]
    alarmed = [it for alarm in ALARMS.values() for it in metrics(alarm) if it["Namespace"] == directive["Namespace"]]
    assert all(it["Dimensions"] == dimensions for it in alarmed)
    figures = {it["Name"]: line[it["Name"]] for it in directive["Metrics"]}
    assert figures.keys() == {it["MetricName"] for it in alarmed} == NAMES.keys()
    return figures


@pytest.mark.hosts("local", "stack")
def test_trouble_shows_in_the_figures(launch, kind, receiver):
    settings = loopback_allowed()
    settings.parameters["AlarmTopicArn"] = TOPIC
    host = launch(settings)
    api, figures = host.api, logged if kind == "stack" else scraped
    assert {name for name, value in figures(host).items() if value} <= {"StreamLagSeconds"}

    receiver.answer_with(410)
    api.delivery(api.trigger(receiver.action()), "DEAD")
    receiver.answer_with(503)
    api.delivery(api.trigger(receiver.action()), "PENDING")
    task(api, "PROBE_FILE", {"fileResourceId": "gone", "eventCode": "x"}, schedule={"expression": "rate(1 day)"})
    eventually(lambda: scraped(host)["FailingSchedules"], "the schedule's first run to fail")
    host.clock.advance(2 * HOUR)

    for seen in (figures(host), scraped(host)):
        assert (seen["DeadDeliveries"], seen["FailingSchedules"], seen["SetAsideRecords"]) == (1, 1, 0)
        assert seen["OldestPendingDeliverySeconds"] > ALARMS["stuck-delivery"]["Threshold"]


@pytest.mark.hosts("local", "stack")
def test_only_an_admin_may_scrape(host, api):
    host.anonymous.get("/metrics").expect(401)
    api.account("OPERATOR").get("/metrics").expect(403)
