"""The template's alarms, and the runbook that explains them."""

from awsstack import arn

from .evaluated import template
from .harness import ROOT

TOPIC = arn("sns", "on-call")
WATCHED = template(AlarmTopicArn=TOPIC)
ALARMS = {it["AlarmName"].removeprefix("waitpoint-"): it for _, it in WATCHED.of_type("AWS::CloudWatch::Alarm")}
RUNBOOK = (ROOT / "docs/runbook.md").read_text()


def metrics(alarm):
    return (
        [it["MetricStat"]["Metric"] for it in alarm["Metrics"] if "MetricStat" in it] if "Metrics" in alarm else [alarm]
    )
