"""infra/restore against moto, a fake Lambda and the fake SAM CLI."""

import json
import shlex
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import boto3
import pytest
from moto.server import ThreadedMotoServer

from .evaluated import DEFAULT

TIME = "2027-01-02T10:30:00+01:00"
RESTORED = "waitpoint-restored-20270102T093000Z"
ITEM = {"pk": {"S": "wait_1"}, "sk": {"S": "-"}}
SETTINGS = dict(DEFAULT.of_type("AWS::DynamoDB::Table"))["Table"]
SCHEMA = {it: SETTINGS[it] for it in ("AttributeDefinitions", "KeySchema", "BillingMode", "GlobalSecondaryIndexes")}


class FakeLambda(BaseHTTPRequestHandler):
    def do_POST(self):
        payload = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.invoked.append((self.path.split("/")[3], payload))
        self.send_response(200)
        if self.server.failing:
            self.send_header("X-Amz-Function-Error", "Unhandled")
        self.end_headers()
        self.wfile.write(b'{"errorType":"Waitpoint.Unavailable"}' if self.server.failing else b"{}")


@pytest.fixture
def functions():
    with HTTPServer(("127.0.0.1", 0), FakeLambda) as server:
        server.invoked, server.failing = [], False
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def moto_url():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def dynamodb(moto_url, account, functions):
    """A deployed stack, whose table `live` is as a restore leaves one: with no stream, TTL or recovery."""
    session = boto3.Session("test", "test", region_name="eu-west-1")
    dynamodb, stacks = (session.client(it, endpoint_url=moto_url) for it in ("dynamodb", "cloudformation"))
    dynamodb.create_table(TableName="live", **SCHEMA)
    dynamodb.put_item(TableName="live", Item=ITEM)
    body = {"Resources": {}, "Outputs": {"TableName": {"Value": "live"}}}
    stacks.create_stack(StackName="waitpoint", TemplateBody=json.dumps(body))
    account.state["stack"] = {"Architecture": "x86_64", "AdminKeySha256": "kept"}
    account.environment |= {
        "AWS_ENDPOINT_URL": moto_url,
        "AWS_ENDPOINT_URL_LAMBDA": f"http://127.0.0.1:{functions.server_port}",
        "AWS_REGION": "eu-west-1",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    yield dynamodb
    stacks.delete_stack(StackName="waitpoint")
    for name in dynamodb.list_tables()["TableNames"]:
        dynamodb.delete_table(TableName=name)


def stream_of_a_table_like_the_templates(dynamodb, name):
    table = dynamodb.describe_table(TableName=name)["Table"]
    assert table["StreamSpecification"] == SETTINGS["StreamSpecification"] | {"StreamEnabled": True}
    expiry = dynamodb.describe_time_to_live(TableName=name)["TimeToLiveDescription"]
    assert expiry == {
        "TimeToLiveStatus": "ENABLED",
        "AttributeName": SETTINGS["TimeToLiveSpecification"]["AttributeName"],
    }
    backups = dynamodb.describe_continuous_backups(TableName=name)["ContinuousBackupsDescription"]
    assert backups["PointInTimeRecoveryDescription"]["PointInTimeRecoveryStatus"] == "ENABLED"
    assert dynamodb.scan(TableName=name)["Items"] == [ITEM]
    return table["LatestStreamArn"]


def test_a_stack_is_moved_to_its_table_as_it_was_at_a_time(account, dynamodb, functions):
    result = account.run("infra/restore", "--to", TIME)
    assert result.returncode == 0, result.stderr
    assert account.state["stack"] == {
        "Architecture": "x86_64",
        "AdminKeySha256": "kept",
        "ExistingTableName": RESTORED,
        "ExistingStreamArn": stream_of_a_table_like_the_templates(dynamodb, RESTORED),
    }
    assert functions.invoked == [("waitpoint-wait-resume", {"replay": "2027-01-01T21:30:00Z"})]
    assert dynamodb.scan(TableName="live")["Items"] == [ITEM]


def test_a_new_stack_takes_over_the_table_that_a_deleted_one_left(account, dynamodb, functions):
    account.state["stack"] = {}
    result = account.run("infra/restore", "--stack-name", "again", "--table", "live", "Retention=7d")
    assert "export WAITPOINT_KEY=" in result.stdout
    stack = account.state["stack"]
    assert stack["ExistingStreamArn"] == stream_of_a_table_like_the_templates(dynamodb, "live")
    assert (stack["ExistingTableName"], stack["Retention"]) == ("live", "7d")
    [(function, payload)] = functions.invoked
    assert function == "again-wait-resume"
    assert timedelta(hours=12) <= datetime.now(UTC) - datetime.fromisoformat(payload["replay"]) < timedelta(hours=13)


def test_a_run_that_stopped_goes_on_with_the_command_that_it_printed(account, dynamodb, functions):
    account.state["errors"] = {"deploy": "rolled back"}
    stopped = account.run("infra/restore", "--to", TIME, "Retention=7d")
    assert (stopped.returncode, functions.invoked) == (1, [])
    stream = stream_of_a_table_like_the_templates(dynamodb, RESTORED)

    account.state["errors"] = {}
    assert "exists already" in account.run("infra/restore", "--to", TIME).stderr
    [again] = [line for line in stopped.stderr.splitlines() if line.startswith("  infra/restore")]
    assert account.run(*shlex.split(again)).returncode == 0
    assert (account.state["stack"]["ExistingStreamArn"], account.state["stack"]["Retention"]) == (stream, "7d")
    assert len(functions.invoked) == 1


def test_a_failed_replay_fails_the_run(account, dynamodb, functions):
    functions.failing = True
    result = account.run("infra/restore", "--table", "live")
    assert result.returncode == 1
    assert "the replay failed" in result.stderr and "Waitpoint.Unavailable" in result.stderr


def test_a_table_can_be_prepared_without_deploying(account, dynamodb, functions):
    result = account.run("infra/restore", "--table", "live", "--to", TIME, "--no-deploy")
    stream = stream_of_a_table_like_the_templates(dynamodb, RESTORED)
    assert json.loads(result.stdout) == {"tableName": RESTORED, "streamArn": stream}
    assert (account.commands(), functions.invoked) == ([], [])


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "give --to, --table or both"),
        (["--to", "2027-01-02T09:30"], "not a time with its zone"),
        (["--to", TIME, "--stack-name", "absent"], "absent does not exist"),
        (["--table", "misspelt"], "ResourceNotFoundException"),
        (["--table", "foreign"], "lacks Waitpoint's keys"),
    ],
)
def test_a_mistake_changes_nothing(account, dynamodb, functions, arguments, complaint):
    keys = {"KeySchema": SCHEMA["KeySchema"], "AttributeDefinitions": SCHEMA["AttributeDefinitions"][:2]}
    dynamodb.create_table(TableName="foreign", BillingMode="PAY_PER_REQUEST", **keys)
    result = account.run("infra/restore", *arguments)
    assert result.returncode != 0 and complaint in result.stderr
    assert (account.commands(), functions.invoked) == ([], [])
    assert (
        dynamodb.describe_time_to_live(TableName="foreign")["TimeToLiveDescription"]["TimeToLiveStatus"] == "DISABLED"
    )
    assert sorted(dynamodb.list_tables()["TableNames"]) == ["foreign", "live"]
