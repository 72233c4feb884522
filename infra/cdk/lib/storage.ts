import { Duration, RemovalPolicy } from "aws-cdk-lib";
import * as dynamodb from "aws-cdk-lib/aws-dynamodb";
import * as sqs from "aws-cdk-lib/aws-sqs";
import type { Construct } from "constructs";

import type { ExistingTable } from "./props.js";

const INDEXES = [
  ["list", "lp", "ls"],
  ["state", "sp", "ss"],
  ["key", "kp", "ks"],
] as const;

export function table(scope: Construct, existing?: ExistingTable): dynamodb.ITable {
  if (existing) {
    const { tableName, streamArn: tableStreamArn } = existing;
    return dynamodb.Table.fromTableAttributes(scope, "Table", { tableName, tableStreamArn });
  }
  const keys = (partition: string, sort: string) => ({
    partitionKey: { name: partition, type: dynamodb.AttributeType.STRING },
    sortKey: { name: sort, type: dynamodb.AttributeType.STRING },
  });
  const created = new dynamodb.Table(scope, "Table", {
    ...keys("pk", "sk"),
    billingMode: dynamodb.BillingMode.PAY_PER_REQUEST,
    stream: dynamodb.StreamViewType.NEW_IMAGE,
    timeToLiveAttribute: "x",
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
  });
  for (const [indexName, partition, sort] of INDEXES) {
    created.addGlobalSecondaryIndex({
      indexName,
      ...keys(partition, sort),
      projectionType: dynamodb.ProjectionType.KEYS_ONLY,
    });
  }
  return created;
}

export interface Channel {
  readonly queue: sqs.Queue;
  readonly deadLetters: sqs.Queue;
}

export type Channels = Readonly<Record<"ingest" | "timer" | "delivery" | "probe", Channel>>;

/** Each visibility timeout is six times its function's timeout, as Lambda advises. */
export function channels(scope: Construct): Channels {
  const channel = (id: string, visibleAfterSeconds: number): Channel => {
    const encryption = sqs.QueueEncryption.SQS_MANAGED;
    const deadLetters = new sqs.Queue(scope, `${id}DeadLetterQueue`, {
      encryption,
      retentionPeriod: Duration.days(14),
    });
    const queue = new sqs.Queue(scope, `${id}Queue`, {
      encryption,
      visibilityTimeout: Duration.seconds(visibleAfterSeconds),
      deadLetterQueue: { queue: deadLetters, maxReceiveCount: 5 },
    });
    return { queue, deadLetters };
  };
  return {
    ingest: channel("Ingest", 180),
    timer: channel("Timer", 360),
    delivery: channel("Delivery", 360),
    probe: channel("Probe", 360),
  };
}
