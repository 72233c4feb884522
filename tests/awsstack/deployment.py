"""What a template deploys, as plain values: tables, queues, functions with their roles and triggers, and routes."""

from dataclasses import dataclass
from typing import Any, TypeVar

from . import StackError
from .policy import Access, Policy
from .template import Template, text

_KNOWN_TYPES = {
    "AWS::ApiGatewayV2::Api",
    "AWS::ApiGatewayV2::Integration",
    "AWS::ApiGatewayV2::Route",
    "AWS::ApiGatewayV2::Stage",
    "AWS::DynamoDB::Table",
    "AWS::IAM::ManagedPolicy",
    "AWS::IAM::Role",
    "AWS::Lambda::Permission",
    "AWS::SQS::Queue",
    "AWS::Serverless::Function",
    # The rest only observe the deployment, so the stack leaves them out.
    "AWS::CloudWatch::Alarm",
    "AWS::CloudWatch::Dashboard",
    "AWS::Logs::LogGroup",
    "AWS::Logs::MetricFilter",
    "AWS::SNS::Subscription",
    "AWS::SNS::Topic",
}
_ENVIRONMENT_BYTES_MAX = 4096


@dataclass(frozen=True)
class Table:
    name: str
    stream_arn: str
    properties: dict[str, Any]


@dataclass(frozen=True)
class Queue:
    logical_id: str
    name: str
    url: str
    arn: str
    properties: dict[str, Any]


@dataclass(frozen=True)
class Trigger:
    """One entry of a function's `Events`."""

    name: str
    kind: str
    properties: dict[str, Any]


@dataclass(frozen=True)
class Function:
    binary: str
    name: str
    arn: str
    timeout: int
    memory: int
    environment: dict[str, str]
    policy: Policy
    triggers: list[Trigger]

    def require(self, resource: str, *actions: str) -> None:
        """Lambda refuses to create a mapping whose role lacks what the mapping needs."""
        for action in actions:
            if not self.policy.allows(Access(action, resource)):
                raise StackError(f"the role of {self.binary} must allow {action} on {resource}")


@dataclass(frozen=True)
class Route:
    key: str
    binary: str
    timeout: float
    rate: float
    burst: float


class Deployment:
    def __init__(self, template: Template) -> None:
        for logical_id, resource in template.resources.items():
            if resource["Type"] not in _KNOWN_TYPES:
                raise StackError(f"the stack cannot run {logical_id}, of type {resource['Type']}")
        get = template.attribute
        self.outputs = template.outputs()
        self.tables = [
            Table(get(it, "Ref"), get(it, "StreamArn"), properties)
            for it, properties in template.of_type("AWS::DynamoDB::Table")
        ] or [_existing_table(template)]
        self.queues = [
            Queue(it, get(it, "QueueName"), get(it, "Ref"), get(it, "Arn"), properties)
            for it, properties in template.of_type("AWS::SQS::Queue")
        ]
        self.functions = [_function(template, *it) for it in template.of_type("AWS::Serverless::Function")]
        self.routes = [_route(template, it, self.functions) for _, it in template.of_type("AWS::ApiGatewayV2::Route")]

    def queue(self, arn: str) -> Queue:
        return _named({queue.arn: queue for queue in self.queues}, arn, "queue")

    def table_of_stream(self, arn: str) -> Table:
        return _named({table.stream_arn: table for table in self.tables}, arn, "stream")


T = TypeVar("T")


def _named(known: dict[str, T], name: str, kind: str) -> T:
    if name not in known:
        raise StackError(f"the template defines no {kind} {name}")
    return known[name]


def _existing_table(template: Template) -> Table:
    """A restored table is not the template's to make, so the stack stands an empty one in its place."""
    name, stream = (template.evaluate({"Ref": it}) for it in ("ExistingTableName", "ExistingStreamArn"))
    return Table(name, stream, template.evaluate(template.source["Resources"]["Table"]["Properties"]))


def _policy(template: Template, role_arn: str) -> Policy:
    roles = {template.attribute(it, "Arn"): role for it, role in template.of_type("AWS::IAM::Role")}
    managed = {template.attribute(it, "Ref"): policy for it, policy in template.of_type("AWS::IAM::ManagedPolicy")}
    role = _named(roles, role_arn, "role")
    policies = role.get("Policies", []) + [_named(managed, it, "policy") for it in role.get("ManagedPolicyArns", [])]
    return Policy(statement for policy in policies for statement in policy["PolicyDocument"]["Statement"])


def _function(template: Template, logical_id: str, own: dict[str, Any]) -> Function:
    shared = template.evaluate(template.source.get("Globals", {}).get("Function", {}))
    properties = shared | own
    environment = {
        name: text(value)
        for level in (shared, own)
        for name, value in level.get("Environment", {}).get("Variables", {}).items()
    }
    if sum(len(f"{name}{value}".encode()) for name, value in environment.items()) > _ENVIRONMENT_BYTES_MAX:
        raise StackError(f"the environment of {logical_id} is over Lambda's {_ENVIRONMENT_BYTES_MAX} bytes")
    return Function(
        binary=template.resources[logical_id]["Metadata"]["BuildProperties"]["Binary"],
        name=template.attribute(logical_id, "Ref"),
        arn=template.attribute(logical_id, "Arn"),
        timeout=int(properties.get("Timeout", 3)),
        memory=int(properties.get("MemorySize", 128)),
        environment=environment,
        policy=_policy(template, properties["Role"]),
        triggers=[
            Trigger(f"{logical_id}{name}", event["Type"], event["Properties"])
            for name, event in properties.get("Events", {}).items()
            if text(event["Properties"].get("Enabled", True)) == "true"
            and event["Properties"].get("State") != "DISABLED"
        ],
    )


def _route(template: Template, route: dict[str, Any], functions: list[Function]) -> Route:
    key = route["RouteKey"]
    integrations = {f"integrations/{it}": found for it, found in template.of_type("AWS::ApiGatewayV2::Integration")}
    integration = _named(integrations, route["Target"], "integration")
    if text(integration["PayloadFormatVersion"]) != "2.0":
        raise StackError(f"the route {key} must use payload format 2.0")
    function = _named({it.arn: it for it in functions}, integration["IntegrationUri"], "function")
    if not any(
        it["Principal"] == "apigateway.amazonaws.com" and it["FunctionName"] in (function.name, function.arn)
        for _, it in template.of_type("AWS::Lambda::Permission")
    ):
        raise StackError(f"the route {key} needs a permission for API Gateway to invoke {function.binary}")
    stages = {it["StageName"]: it for _, it in template.of_type("AWS::ApiGatewayV2::Stage")}
    stage = _named(stages, "$default", "stage")
    limits = stage.get("DefaultRouteSettings", {}) | stage.get("RouteSettings", {}).get(key, {})
    return Route(
        key=key,
        binary=function.binary,
        timeout=int(integration.get("TimeoutInMillis", 30_000)) / 1000,
        rate=float(limits.get("ThrottlingRateLimit", 10_000)),
        burst=float(limits.get("ThrottlingBurstLimit", 5_000)),
    )
