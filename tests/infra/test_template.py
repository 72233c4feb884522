"""What infra/template.yaml promises about data, privilege and failure."""

import hashlib
import json
import re

import pytest
from samcli.lib.providers.sam_function_provider import SamFunctionProvider
from samcli.lib.providers.sam_stack_provider import SamLocalStackProvider

from awsstack import StackError, arn
from awsstack.deployment import Deployment
from awsstack.policy import Access, Policy

from .evaluated import API_URL, DEFAULT, DEPLOYED, EVERY_FUNCTION, HASH, PATH, listed, template
from .harness import ROOT

TABLE = DEFAULT.attribute("Table", "Arn")


def allowed_to(action, resource, deployment=DEPLOYED):
    return {function.binary for function in deployment.functions if function.policy.allows(Access(action, resource))}


def function_of(name, **parameters):
    return dict(template(**parameters).of_type("AWS::Serverless::Function"))[f"{name}Function"]


def test_every_function_crate_is_deployed():
    assert {manifest.parent.name for manifest in ROOT.glob("functions/*/Cargo.toml")} == EVERY_FUNCTION


@pytest.mark.parametrize(("overrides", "expected"), [({}, "x86_64"), ({"Architecture": "arm64"}, "arm64")])
def test_sam_builds_each_crate_for_the_chosen_architecture(overrides, expected):
    stacks, _ = SamLocalStackProvider.get_stacks(str(PATH), parameter_overrides=overrides)
    functions = list(SamFunctionProvider(stacks).get_all())
    assert len(functions) == len(EVERY_FUNCTION)
    for function in functions:
        assert (function.architecture, function.metadata["BuildMethod"]) == (expected, "rust-cargolambda")
        assert (PATH.parent / function.codeuri).resolve() == ROOT / "functions" / function.metadata["BuildProperties"][
            "Binary"
        ]


def test_the_table_outlives_the_stack_and_can_be_restored():
    table = DEFAULT.resources["Table"]
    assert (table["DeletionPolicy"], table["UpdateReplacePolicy"]) == ("RetainExceptOnCreate", "Retain")
    assert table["Properties"]["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]
    assert table["Properties"]["TimeToLiveSpecification"] == {"AttributeName": "x", "Enabled": True}


def test_an_existing_table_takes_the_place_of_the_stacks_own_everywhere():
    table = arn("dynamodb", "table/restored")
    stream = f"{table}/stream/2027-01-02T09:30:00.000"
    moved = template(ExistingTableName="restored", ExistingStreamArn=stream)
    assert "Table" not in moved.resources
    for before, after in zip(DEPLOYED.functions, Deployment(moved).functions, strict=True):
        was, now = (repr([it.environment, it.policy.statements, it.triggers]) for it in (before, after))
        assert now == was.replace(DEFAULT.attribute("Table", "StreamArn"), stream).replace(
            "waitpoint-Table", "restored"
        )


def test_only_a_hash_is_accepted_as_the_admin_key_and_only_http_functions_get_it():
    with pytest.raises(StackError, match="never the key itself"):
        template(AdminKeySha256="my-admin-key")
    holders = {function.binary for function in DEPLOYED.functions if HASH in function.environment.values()}
    assert holders == {route.binary for route in DEPLOYED.routes}


@pytest.mark.parametrize(
    ("action", "resource", "expected"),
    [
        ("dynamodb:PutItem", TABLE, EVERY_FUNCTION),
        ("dynamodb:PutItem", f"{TABLE}-of-another-stack", set()),
        ("dynamodb:Scan", TABLE, set()),
        ("dynamodb:UpdateItem", TABLE, set()),
        ("dynamodb:ConditionCheckItem", TABLE, set()),
        ("dynamodb:Query", f"{TABLE}/index/state", {"api", "wait-resume", "file-probe"}),
        ("dynamodb:GetRecords", DEFAULT.attribute("Table", "StreamArn"), {"wait-resume"}),
        ("sqs:SendMessage", DEFAULT.attribute("TimerQueue", "Arn"), {"wait-resume"}),
        ("sqs:SendMessage", DEFAULT.attribute("DeliveryQueue", "Arn"), {"wait-resume"}),
        ("sqs:ReceiveMessage", DEFAULT.attribute("DeliveryQueue", "Arn"), {"deliver"}),
        ("sqs:SendMessage", DEFAULT.attribute("ProbeQueue", "Arn"), {"wait-resume"}),
        ("sqs:ReceiveMessage", DEFAULT.attribute("ProbeQueue", "Arn"), {"file-probe"}),
        ("sqs:ReceiveMessage", DEFAULT.attribute("IngestQueue", "Arn"), {"publish"}),
        ("sqs:SendMessage", DEFAULT.attribute("IngestQueue", "Arn"), {"publish"}),
    ],
)
def test_who_may_do_what(action, resource, expected):
    assert allowed_to(action, resource) == expected


def test_no_grant_is_a_wildcard_where_iam_can_be_exact():
    for function in DEPLOYED.functions:
        for statement in function.policy.statements:
            assert not any("*" in action for action in listed(statement["Action"]))
            assert "*" not in listed(statement["Resource"]) or statement["Action"] == "dynamodb:ListStreams"


def test_each_function_writes_only_to_its_own_expiring_log():
    groups = dict(DEFAULT.of_type("AWS::Logs::LogGroup"))
    assert len(groups) == len(EVERY_FUNCTION)
    for logical_id, group in groups.items():
        [writer] = allowed_to("logs:PutLogEvents", DEFAULT.attribute(logical_id, "Arn"))
        assert group == {"LogGroupName": f"/aws/lambda/waitpoint-{writer}", "RetentionInDays": "30"}


def test_every_queue_mapping_reports_failures_and_has_a_dead_letter_queue():
    mappings = [(function, it) for function in DEPLOYED.functions for it in function.triggers if it.kind == "SQS"]
    assert 2 * len(mappings) == len(DEPLOYED.queues)
    for function, trigger in mappings:
        queue = DEPLOYED.queue(trigger.properties["Queue"]).properties
        assert trigger.properties["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
        assert queue["VisibilityTimeout"] >= 6 * function.timeout
        dead_letters = DEPLOYED.queue(queue["RedrivePolicy"]["deadLetterTargetArn"])
        assert dead_letters.properties["MessageRetentionPeriod"] == 14 * 86_400


def test_a_bad_stream_record_is_given_up_before_the_stream_forgets_it():
    [stream] = [it.properties for function in DEPLOYED.functions for it in function.triggers if it.kind == "DynamoDB"]
    assert stream["StartingPosition"] == "TRIM_HORIZON"
    assert stream["MaximumRetryAttempts"] > 0 and 0 < stream["MaximumRecordAgeInSeconds"] < 86_400
    assert DEPLOYED.queue(stream["DestinationConfig"]["OnFailure"]["Destination"]).logical_id == "TimerQueue"


def test_an_event_that_lambda_gives_up_on_goes_to_the_ingest_queue():
    assert function_of("Publish")["DeadLetterQueue"]["TargetArn"] == DEFAULT.attribute("IngestQueue", "Arn")


def test_lambda_does_not_cut_the_timers_that_set_timers():
    assert function_of("WaitResume")["RecursiveLoop"] == "Allow"


def test_an_idle_stack_pays_for_no_metrics_and_no_extra_pollers():
    def sweep(**parameters):
        return json.loads(function_of("WaitResume", **parameters)["Events"]["Sweep"]["Properties"]["Input"])

    assert (sweep(), sweep(AlarmTopicArn=arn("sns", "on-call"))) == ({"sweep": True}, {"sweep": True, "metrics": True})
    assert not any("ScalingConfig" in it.properties for function in DEPLOYED.functions for it in function.triggers)


def test_concurrency_is_reserved_only_on_request_since_a_new_account_has_none_to_spare():
    assert not any("ReservedConcurrentExecutions" in it for _, it in DEFAULT.of_type("AWS::Serverless::Function"))
    assert function_of("Api", ApiConcurrency="300")["ReservedConcurrentExecutions"] == "300"
    mapping = function_of("Deliver", DeliverConcurrency="50")["Events"]["Delivery"]["Properties"]
    assert mapping["ScalingConfig"] == {"MaximumConcurrency": "50"}


@pytest.mark.parametrize(("shards", "seconds"), [("4", 0), ("5", 1)])
def test_the_stream_waits_for_fuller_batches_only_when_set_up_for_load(shards, seconds):
    stream = function_of("WaitResume", Shards=shards)["Events"]["Stream"]["Properties"]
    assert stream["MaximumBatchingWindowInSeconds"] == seconds


def test_the_default_throttle_is_within_every_regions_quota():
    assert all(route.rate <= 2500 and route.burst <= 1250 for route in DEPLOYED.routes)


def test_every_route_is_throttled_and_outlasts_a_long_poll():
    throttled = Deployment(template(ThrottleRate="5", ThrottleBurst="9"))
    timeouts = {function.binary: function.timeout for function in throttled.functions}
    for route in throttled.routes:
        assert (route.rate, route.burst) == (5, 9)
        assert 25 < timeouts[route.binary] < route.timeout


@pytest.mark.parametrize(
    ("parameter", "action", "kind"),
    [
        ("SmtpSecretArn", "secretsmanager:GetSecretValue", "secret:"),
        ("CallbackStateMachineArns", "states:SendTaskSuccess", "stateMachine:"),
        ("CallbackStateMachineArns", "states:SendTaskFailure", "stateMachine:"),
        ("CallbackFunctionArns", "lambda:SendDurableExecutionCallbackSuccess", "function:"),
        ("CallbackFunctionArns", "lambda:SendDurableExecutionCallbackFailure", "function:"),
        ("TargetQueueArns", "sqs:SendMessage", ""),
        ("HandlerQueueArns", "sqs:ChangeMessageVisibility", ""),
        ("TargetEventBusArns", "events:PutEvents", "event-bus/"),
        ("TargetFunctionArns", "lambda:InvokeFunction", "function:"),
        ("TargetStateMachineArns", "states:StartExecution", "stateMachine:"),
    ],
)
def test_deliver_alone_reaches_a_target_and_only_once_it_is_listed(parameter, action, kind):
    version = ":*" if parameter == "CallbackFunctionArns" else ""
    target, other = (arn(action.partition(":")[0], kind + name + version) for name in ("orders", "payroll"))
    assert "deliver" not in allowed_to(action, None)
    granted = Deployment(template(MailFrom="waitpoint@example.com", **{parameter: target}))
    assert allowed_to(action, target, granted) == {"deliver"}
    assert allowed_to(action, other, granted) == set()


def test_probes_may_only_list_and_only_the_buckets_given():
    assert allowed_to("s3:ListBucket", None) == set()
    granted = Deployment(template(ProbeBucketArns="arn:aws:s3:::uploads"))
    assert allowed_to("s3:ListBucket", "arn:aws:s3:::uploads", granted) == {"api", "file-probe"}
    assert allowed_to("s3:ListBucket", "arn:aws:s3:::payroll", granted) == set()
    assert allowed_to("s3:GetObject", None, granted) == set()


def test_every_queue_and_function_of_the_stack_is_reserved():
    names = {it.name for it in [*DEPLOYED.queues, *DEPLOYED.functions]}
    for function in DEPLOYED.functions:
        assert set(function.environment["WAITPOINT_RESERVED_TARGETS"].split(",")) == names


@pytest.mark.parametrize(("given", "expected"), [("", API_URL), ("https://wait.example", "https://wait.example")])
def test_links_point_at_the_api_unless_told_otherwise(given, expected):
    functions = Deployment(template(PublicUrl=given)).functions
    assert {function.environment["WAITPOINT_PUBLIC_URL"] for function in functions} == {expected}


def test_callers_may_invoke_only_api_and_publish():
    callers = Policy(dict(DEFAULT.of_type("AWS::IAM::ManagedPolicy"))["CallerPolicy"]["PolicyDocument"]["Statement"])
    invocable = {it.binary for it in DEPLOYED.functions if callers.allows(Access("lambda:InvokeFunction", it.arn))}
    assert invocable == {"api", "publish"}


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        ({"SmtpSecretArn": arn("secretsmanager", "secret:smtp")}, "needs MailFrom"),
        ({"ExistingTableName": "restored"}, "go together"),
        ({"ExistingStreamArn": arn("dynamodb", "table/restored/stream/1")}, "go together"),
        ({"AdminKeySha256": hashlib.sha256().hexdigest()}, "empty key"),
        ({"ClockSkew": "2s"}, "at most 1s"),
        ({"Retention": "30"}, "such as 30d"),
        ({"PublicUrl": "wait.example"}, "must be a URL"),
        ({"AllowHosts": "https://hooks.internal"}, "no scheme"),
        ({"AllowHosts": "*.internal"}, "no scheme"),
        ({"DeliverConcurrency": "1"}, "from 2 to 1000"),
    ],
)
def test_a_setting_that_would_stop_a_function_from_starting_is_refused(parameters, complaint):
    with pytest.raises(StackError, match=complaint):
        template(**parameters)


@pytest.mark.parametrize(
    ("parameter", "good", "useless"),
    [
        ("ProbeBucketArns", "arn:aws:s3:::uploads", "arn:aws:s3:::uploads/*"),
        ("CallbackFunctionArns", arn("lambda", "function:durable:*"), arn("lambda", "function:durable")),
    ],
)
def test_an_arn_that_iam_would_take_and_never_match_is_refused(parameter, good, useless):
    pattern = re.compile(DEFAULT.source["Parameters"][parameter]["AllowedPattern"])
    assert [bool(pattern.fullmatch(it)) for it in ("", good, useless)] == [True, True, False]
