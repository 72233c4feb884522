"""The template's alarms, and their entries in the runbook."""

import re

from awsstack.deployment import Deployment

from .alarms import ALARMS, RUNBOOK, TOPIC, WATCHED, metrics
from .evaluated import DEFAULT

DEPLOYED = Deployment(WATCHED)


def watched(namespace, name):
    found = [it for alarm in ALARMS.values() for it in metrics(alarm)]
    return {it["Dimensions"][0]["Value"] for it in found if (it["Namespace"], it["MetricName"]) == (namespace, name)}


def test_alarms_exist_only_with_a_topic_and_tell_it_of_both_changes():
    assert not list(DEFAULT.of_type("AWS::CloudWatch::Alarm"))
    assert {(*it["AlarmActions"], *it["OKActions"]) for it in ALARMS.values()} == {(TOPIC, TOPIC)}


def test_every_alarm_points_at_an_entry_that_says_what_to_look_at_and_do():
    entries = dict(re.findall(r"^### (\S+)\n(.*?)(?=^#|\Z)", RUNBOOK, re.M | re.S))
    assert entries.keys() == ALARMS.keys()
    for name, alarm in ALARMS.items():
        assert alarm["AlarmDescription"].endswith(f"docs/runbook.md#{name}")
        assert "**Look**" in entries[name] and "**Do**" in entries[name], name


def test_the_runbook_counts_the_metrics_that_are_paid_for():
    assert f"{len(ALARMS)} alarms read {sum(len(metrics(it)) for it in ALARMS.values())} metrics" in RUNBOOK


def test_every_function_and_dead_letter_queue_is_watched():
    functions = {it.name for it in DEPLOYED.functions}
    assert watched("AWS/Lambda", "Errors") == watched("AWS/Lambda", "Throttles") == functions
    dead_letters = {it.name for it in DEPLOYED.queues if "RedrivePolicy" not in it.properties}
    assert watched("AWS/SQS", "ApproximateNumberOfMessagesVisible") == dead_letters


def test_an_expression_uses_each_of_its_metrics():
    for alarm in (it for it in ALARMS.values() if "Metrics" in it):
        expression, *inputs = alarm["Metrics"]
        assert set(re.findall(r"\b[a-z]\w*", expression["Expression"])) == {it["Id"] for it in inputs}


def test_silence_raises_one_alarm():
    assert [name for name, it in ALARMS.items() if it["TreatMissingData"] == "breaching"] == ["sweep-stopped"]


def test_lambda_keeps_the_line_of_metrics_and_drops_its_own_routine_lines():
    logging = WATCHED.source["Globals"]["Function"]["LoggingConfig"]
    assert logging["ApplicationLogLevel"] in ("TRACE", "DEBUG", "INFO")
    assert (logging["LogFormat"], logging["SystemLogLevel"]) == ("JSON", "WARN")
    assert all(it["LoggingConfig"].keys() == {"LogGroup"} for _, it in WATCHED.of_type("AWS::Serverless::Function"))
