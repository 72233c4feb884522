import type { Duration } from "aws-cdk-lib";
import * as sfn from "aws-cdk-lib/aws-stepfunctions";
import { LambdaInvoke } from "aws-cdk-lib/aws-stepfunctions-tasks";
import type { Construct } from "constructs";

import type { Waitpoint } from "./waitpoint.js";

/** Any text may come from the state's input, as `JsonPath.stringAt("$.orderId")`. */
interface Request {
  readonly businessKey?: string;
  readonly correlationKey?: string;
  /** @default one that is the same for a state's retries, and new each time that it is entered */
  readonly idempotencyKey?: string;
  /** Further fields of the request, such as `filter`, `skipOn`, `payload` or `notify`. */
  readonly fields?: Readonly<Record<string, unknown>>;
}

interface WaitProps extends Request {
  readonly waitpoint: Waitpoint;
  /** After this the state fails with `Waitpoint.TimedOut`. @default never */
  readonly timeout?: Duration;
  /** Settings of the state itself, such as `resultPath`. */
  readonly state?: Omit<sfn.TaskStateJsonPathBaseProps, "integrationPattern">;
}

export interface WaitForEventProps extends WaitProps {
  readonly eventCode: string;
  /** How long before the state began an event counts. @default none */
  readonly lookback?: Duration;
}

export interface WaitForApprovalProps extends WaitProps {
  /** The ids of the accounts that may decide. */
  readonly approvers: readonly string[];
  readonly summary?: string;
  /** @default 1 */
  readonly requiredApprovals?: number;
}

abstract class Wait extends LambdaInvoke {
  constructor(scope: Construct, id: string, props: WaitProps, own: Record<string, unknown>) {
    const { waitpoint, businessKey, correlationKey } = props;
    const request = {
      businessKey,
      correlationKey,
      timeoutSeconds: props.timeout?.toSeconds(),
      idempotencyKey: props.idempotencyKey ?? keyOfThisEntry(props),
      ...own,
      ...props.fields,
      taskToken: sfn.JsonPath.taskToken,
    };
    super(scope, id, {
      ...props.state,
      queryLanguage: sfn.QueryLanguage.JSON_PATH,
      lambdaFunction: waitpoint.functions.api,
      integrationPattern: sfn.IntegrationPattern.WAIT_FOR_TASK_TOKEN,
      payload: sfn.TaskInput.fromObject(request),
    });
    this.addRetry({ errors: ["Waitpoint.Unavailable", "Lambda.TooManyRequestsException"], maxAttempts: 6 });
    // Without the permission the deployment succeeds, and every execution hangs.
    const complaint = "Waitpoint may not answer this state: call waitpoint.allowCallbacksTo(stateMachine)";
    this.node.addValidation({ validate: () => (waitpoint.reaches("stepFunctions") ? [] : [complaint]) });
  }
}

/** Its result is the closed wait, with the `event`. */
export class WaitForEvent extends Wait {
  constructor(scope: Construct, id: string, props: WaitForEventProps) {
    super(scope, id, props, { eventCode: props.eventCode, lookbackSeconds: props.lookback?.toSeconds() });
  }
}

/** Its result is the approval, with its `decisions`. A rejection fails it with `Waitpoint.Rejected`. */
export class WaitForApproval extends Wait {
  constructor(scope: Construct, id: string, props: WaitForApprovalProps) {
    const { approvers: allowedOperatorIds, summary, requiredApprovals } = props;
    super(scope, id, props, { allowedOperatorIds, summary, requiredApprovals });
  }
}

/** The keys tell apart a Map's iterations, which can begin in one millisecond. The hash keeps it under 256 characters. */
function keyOfThisEntry({ businessKey, correlationKey }: Request): string {
  const { executionId, stateName, stateEnteredTime } = sfn.JsonPath;
  const parts = [executionId, stateName, stateEnteredTime, businessKey, correlationKey].filter(
    (it) => it !== undefined,
  );
  return sfn.JsonPath.hash(sfn.JsonPath.format(parts.map(() => "{}").join(" "), ...parts), "SHA-256");
}
