"""The CDK construct, held equal to what SAM makes of infra/template.yaml."""

import copy
import json

import pytest
from samtranslator.translator.transform import transform

from awsstack import arn
from awsstack.template import text

from .cdk import Symbolic, run
from .evaluated import DEFAULT, EVERY_FUNCTION, HASH, listed

EVERYTHING = {
    "Architecture": "arm64",
    "MemorySize": "128",
    "Shards": "32",
    "Retention": "86400s",
    "ClockSkew": "20ms",
    "SettleOnPublish": "false",
    "ThrottleRate": "5",
    "ThrottleBurst": "9",
    "ApiConcurrency": "300",
    "DeliverConcurrency": "50",
    "LogRetentionDays": "7",
    "PublicUrl": "https://wait.example",
    "AllowHosts": "a.internal,b.internal",
    "MailFrom": "waitpoint@example.com",
    "SmtpSecretArn": arn("secretsmanager", "secret:smtp-AbCdEf"),
    "BrokersSecretArn": arn("secretsmanager", "secret:brokers-AbCdEf"),
    "DeliverSubnetIds": "subnet-1,subnet-2",
    "DeliverSecurityGroupIds": "sg-1",
    "CallbackStateMachineArns": arn("states", "stateMachine:waiting-*"),
    "CallbackFunctionArns": arn("lambda", "function:durable:*"),
    "TargetQueueArns": f"{arn('sqs', 'a')},{arn('sqs', 'b')}",
    "HandlerQueueArns": arn("sqs", "handled"),
    "TargetEventBusArns": arn("events", "event-bus/orders"),
    "TargetFunctionArns": arn("lambda", "function:ship"),
    "TargetStateMachineArns": arn("states", "stateMachine:started"),
    "ProbeBucketArns": "arn:aws:s3:::uploads,arn:aws:s3:::exports",
    "AlarmTopicArn": arn("sns", "on-call"),
    "ExistingTableName": "restored",
    "ExistingStreamArn": arn("dynamodb", "table/restored/stream/2027-01-02T09:30:00.000"),
}
# What only one of the two spells out, and means the same when left out.
DEFAULTS = [("Path", "/"), ("ReturnData", True), ("Tags", [{"Key": "lambda:createdBy", "Value": "SAM"}])]


def synthesise(folder, parameters):
    for binary in EVERY_FUNCTION:
        (folder / binary).mkdir()
    argument = json.dumps({"code": {"prebuilt": str(folder)}, "parameters": parameters})
    return Symbolic(folder, run(folder, "node", "dist/test/synth.js", argument), {})


def expand(folder, parameters):
    source = copy.deepcopy(DEFAULT.source)
    for resource in source["Resources"].values():
        if "CodeUri" in resource["Properties"]:
            resource["Properties"]["CodeUri"] = "s3://bucket/key"
    return Symbolic(folder, json.dumps(transform(source, parameters, None)), parameters)


def plain(value, name=None):
    """The value without the differences that CloudFormation and IAM ignore."""
    if name == "Statement":
        return sorted(
            (action, json.dumps(resource), json.dumps({**it, "Action": None, "Resource": None}, sort_keys=True))
            for it in value
            for action in listed(it["Action"])
            for resource in listed(it.get("Resource"))
        )
    if name == "FunctionName":
        return value.replace(".Ref>", ".Arn>")
    if isinstance(value, dict):
        return {key: plain(it, key) for key, it in value.items() if key != "Code" and (key, it) not in DEFAULTS}
    return [plain(it) for it in value] if isinstance(value, list) else text(value)


def resources(template):
    return {
        logical_id: {
            "Type": it["Type"],
            "Policies on removal": [it.get(policy, "Delete") for policy in ("DeletionPolicy", "UpdateReplacePolicy")],
            **plain(template.evaluate(it["Properties"])),
        }
        for logical_id, it in template.resources.items()
    }


@pytest.fixture(scope="module", autouse=True)
def compiled(tmp_path_factory):
    run(tmp_path_factory.mktemp("tsc"), "npm", "run", "build")


def test_the_comparison_sets_every_parameter():
    assert EVERYTHING.keys() | {"AdminKeySha256"} == DEFAULT.source["Parameters"].keys()


@pytest.mark.parametrize("given", [{}, EVERYTHING], ids=["defaults", "everything"])
def test_the_construct_has_the_templates_resources_and_permissions(tmp_path, given):
    parameters = {"AdminKeySha256": HASH} | given
    made = resources(synthesise(tmp_path, parameters))
    expected = resources(expand(tmp_path, parameters))
    assert made.keys() == expected.keys()
    for logical_id in expected:
        assert made[logical_id] == expected[logical_id], logical_id


def test_the_grants_and_the_checks_of_settings(tmp_path):
    assert "# fail 0" in run(tmp_path, "node", "--test-reporter=tap", "dist/test/waitpoint.test.js")
