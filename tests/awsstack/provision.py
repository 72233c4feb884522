"""Creates the deployment's tables and queues in the emulators."""

import json

from .deployment import Deployment, Queue, Table
from .emulators import Emulators
from .template import text

_TABLE_SETTINGS = ("AttributeDefinitions", "KeySchema", "BillingMode", "GlobalSecondaryIndexes")


async def _create_table(emulators: Emulators, table: Table) -> None:
    request = {name: table.properties[name] for name in _TABLE_SETTINGS if name in table.properties}
    if stream := table.properties.get("StreamSpecification"):
        request["StreamSpecification"] = stream | {"StreamEnabled": True}
    await emulators.call("dynamodb", "CreateTable", TableName=table.name, **request)
    if expiry := table.properties.get("TimeToLiveSpecification"):
        await emulators.call("dynamodb", "UpdateTimeToLive", TableName=table.name, TimeToLiveSpecification=expiry)


async def _create_queue(emulators: Emulators, queue: Queue) -> None:
    attributes = {
        name: json.dumps(value) if isinstance(value, dict) else text(value)
        for name, value in queue.properties.items()
        if name not in ("QueueName", "Tags")
    }
    await emulators.call("sqs", "CreateQueue", QueueName=queue.name, Attributes=attributes)


async def provision(emulators: Emulators, deployment: Deployment) -> None:
    for table in deployment.tables:
        await _create_table(emulators, table)
    # A dead-letter queue must exist before the queue that names it.
    for queue in sorted(deployment.queues, key=lambda queue: "RedrivePolicy" in queue.properties):
        await _create_queue(emulators, queue)
