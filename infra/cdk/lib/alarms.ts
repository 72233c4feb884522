import * as cloudwatch from "aws-cdk-lib/aws-cloudwatch";
import { SnsAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import type * as sns from "aws-cdk-lib/aws-sns";

import type { Base, Functions } from "./functions.js";
import { BINARIES, camelCase, idOf } from "./names.js";

/** A name, which is its heading in the runbook; what it means; and when it fires. */
type Watch = [string, string, Pick<cloudwatch.AlarmProps, "metric" | "threshold"> & Partial<cloudwatch.AlarmProps>];

const TWO_OF_THREE = { evaluationPeriods: 3, datapointsToAlarm: 2 };

export function alarms(base: Base, functions: Functions, apiId: string, topic: sns.ITopic): void {
  const action = new SnsAction(topic);
  for (const [name, meaning, when] of [...ofTheSweep(functions), ...ofAws(base, functions, apiId)]) {
    const alarm = new cloudwatch.Alarm(base.scope, idOf(name, "Alarm"), {
      alarmName: `${base.name}-${name}`,
      alarmDescription: `${meaning} See docs/runbook.md#${name}`,
      comparisonOperator: cloudwatch.ComparisonOperator.GREATER_THAN_THRESHOLD,
      evaluationPeriods: 1,
      treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING,
      ...when,
    });
    alarm.addAlarmAction(action);
    alarm.addOkAction(action);
  }
}

function ofTheSweep(functions: Functions): Watch[] {
  const dimensionsMap = { FunctionName: functions["wait-resume"].functionName };
  const figure = (metricName: string, statistic = "Minimum") =>
    new cloudwatch.Metric({ namespace: "Waitpoint", metricName, dimensionsMap, statistic });
  const over = (threshold: number, metric: cloudwatch.IMetric) => ({
    metric,
    threshold,
    treatMissingData: cloudwatch.TreatMissingData.IGNORE,
  });
  const silence = {
    metric: figure("StreamLagSeconds", "SampleCount"),
    comparisonOperator: cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD,
    threshold: 1,
    treatMissingData: cloudwatch.TreatMissingData.BREACHING,
  };
  const usingMetrics = { dead: figure("DeadDeliveries", "Maximum") };
  const rise = over(0, new cloudwatch.MathExpression({ expression: "DIFF(dead)", usingMetrics }));
  return [
    ["sweep-stopped", "No sweep has reported for 5 minutes.", silence],
    ["stream-lag", "The stream is over a minute behind, so waits resume late.", over(60, figure("StreamLagSeconds"))],
    ["overdue-timers", "Timeouts, retries or schedules are over 2 minutes late.", over(0, figure("OverdueTimers"))],
    ["set-aside-records", "Handling a record keeps failing.", over(0, figure("SetAsideRecords"))],
    [
      "stuck-delivery",
      "A delivery has been pending for over an hour.",
      over(3600, figure("OldestPendingDeliverySeconds")),
    ],
    ["dead-deliveries", "More deliveries have been given up.", { ...rise, evaluationPeriods: 3, datapointsToAlarm: 1 }],
    ["failing-schedules", "The last run of a scheduled task failed or timed out.", over(0, figure("FailingSchedules"))],
  ];
}

function ofAws({ channels }: Base, functions: Functions, apiId: string): Watch[] {
  const total = (name: string) => {
    const each = BINARIES.map(
      (binary) => [camelCase(binary), functions[binary].metric(name, { statistic: "Sum" })] as const,
    );
    const expression = `SUM([${each.map(([id]) => id).join(", ")}])`;
    return new cloudwatch.MathExpression({ expression, usingMetrics: Object.fromEntries(each) });
  };
  const age = functions["wait-resume"].metric("IteratorAge", { statistic: "Maximum" });
  const dimensionsMap = { ApiId: apiId };
  const failures = new cloudwatch.Metric({
    namespace: "AWS/ApiGateway",
    metricName: "5xx",
    dimensionsMap,
    statistic: "Sum",
  });
  return [
    [
      "iterator-age",
      "A shard of the stream is over 5 minutes behind.",
      { metric: age, threshold: 300_000, evaluationPeriods: 2 },
    ],
    ...Object.entries(channels).map(([name, { deadLetters }]): Watch => [
      `${name}-dead-letters`,
      `The ${name} queue has given up on messages.`,
      { metric: deadLetters.metricApproximateNumberOfMessagesVisible(), threshold: 0 },
    ]),
    ["function-errors", "Functions keep failing.", { metric: total("Errors"), threshold: 2, ...TWO_OF_THREE }],
    [
      "function-throttles",
      "Lambda keeps refusing to run functions.",
      { metric: total("Throttles"), threshold: 0, ...TWO_OF_THREE },
    ],
    ["api-errors", "The HTTP API keeps answering 5xx.", { metric: failures, threshold: 2, ...TWO_OF_THREE }],
  ];
}
