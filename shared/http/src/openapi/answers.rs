//! The schemas of answers.

use serde_json::{Value, json};
use waitpoint_engine::operations::Deed;
use waitpoint_engine::runs::StepStatus;
use waitpoint_engine::waits::Reason;
use waitpoint_validation::Choice;
use waitpoint_validation::action::{ActionType, DeliveryStatus};
use waitpoint_validation::approval::{ApprovalStatus, Verdict};
use waitpoint_validation::matching::Combine;
use waitpoint_validation::source::HoldStatus;
use waitpoint_validation::task::RunStatus;
use waitpoint_validation::wait::WaitStatus;

use super::requests::{DEFINITIONS, definition_fields};
use super::schema::*;
use crate::Code;

pub fn all() -> Properties {
    let definitions = DEFINITIONS.iter().map(|(_, kind, _)| (*kind, definition(kind))).collect();
    [of_events(), of_tracked_records(), of_operations(), definitions].concat()
}

fn strings(names: &[&'static str]) -> Properties {
    names.iter().map(|name| (*name, string())).collect()
}

fn of_events() -> Properties {
    let event = vec![
        ("id!", string()),
        ("eventCode!", string()),
        ("payload!", any()),
        ("occurredAt!", local_time()),
        ("receivedAt!", time()),
        ("publishedBy!", string()),
        ("suppressSameInbound", flag()),
        ("duplicate", flag()),
        ("suppressed", flag()),
    ];
    let optional = strings(&[
        "businessKey",
        "correlationKey",
        "idempotencyKey",
        "summary",
        "sourceType",
        "sourceName",
        "inboundEventId",
    ]);
    let problem = vec![
        ("status!", count()),
        ("code!", choice::<Code>()),
        ("errors", list(named("FieldError"))),
    ];
    vec![
        ("Event", answer([event, optional].concat())),
        (
            "BatchResult",
            answer(vec![
                ("status!", count()),
                ("event", named("Event")),
                ("error", named("Problem")),
            ]),
        ),
        (
            "HookReceipt",
            answer(vec![
                ("eventId!", or_null(string())),
                ("duplicate", flag()),
                ("filtered", flag()),
            ]),
        ),
        (
            "Problem",
            answer([strings(&["type!", "title!", "detail!", "requestId!"]), problem].concat()),
        ),
        ("FieldError", answer(strings(&["field!", "message!"]))),
    ]
}

fn tracked<S: Choice>(own: Properties) -> Value {
    let shared = vec![
        ("id!", string()),
        ("status!", choice::<S>()),
        ("createdAt!", time()),
        ("deadline!", or_null(time())),
        ("resolvedAt!", or_null(time())),
        ("notify!", described(list(free_object()), "Its actions, without their secrets")),
        ("deliveries!", list(named("Delivery"))),
        ("duplicate", flag()),
    ];
    answer([shared, own].concat())
}

fn of_tracked_records() -> Properties {
    let keys = || strings(&["businessKey", "correlationKey", "idempotencyKey", "runId"]);
    let wait = vec![
        ("filter", any()),
        ("sources", list(free_object())),
        ("combine", choice::<Combine>()),
        ("skipOn", list(free_object())),
        ("timeoutSeconds!", or_null(count())),
        ("deadlineAt", time()),
        ("lookbackSeconds!", count()),
        ("event!", described(or_null(named("Event")), "The one that closed it")),
        (
            "events!",
            described(or_null(list(or_null(named("Event")))), "For ALL, one for each source"),
        ),
    ];
    let approval = vec![
        ("allowedOperatorIds!", list(string())),
        ("summary!", or_null(string())),
        ("payload!", any()),
        ("timeoutSeconds!", or_null(count())),
        ("requiredApprovals!", count()),
        ("requiredRejections!", count()),
        ("excludeRequester!", flag()),
        ("onBehalfOf!", list(string())),
        ("requestedBy!", string()),
        ("decisions!", list(named("Decision"))),
    ];
    let decision = vec![
        ("decision!", choice::<Verdict>()),
        ("comment!", or_null(string())),
        ("decidedAt!", time()),
    ];
    let run = vec![
        ("version!", count()),
        ("error!", or_null(string())),
        ("input", described(any(), "For an ADMIN, as are output and log")),
        ("output", any()),
        ("log", list(answer(vec![("at!", time()), ("message!", string())]))),
        ("steps!", list(named("Step"))),
        ("keys!", list(string())),
    ];
    let step =
        vec![("status!", choice::<StepStatus>()), ("attempts", count()), ("endedAt", time())];
    let hold = vec![
        ("event!", named("Event")),
        ("waitId!", or_null(string())),
        ("handler!", or_null(string())),
    ];
    let delivery = vec![
        ("type!", choice::<ActionType>()),
        ("status!", choice::<DeliveryStatus>()),
        ("attempts!", count()),
        ("lastError!", or_null(string())),
        ("nextAttemptAt!", or_null(time())),
        ("createdAt", time()),
    ];
    vec![
        (
            "Wait",
            tracked::<WaitStatus>(
                [
                    strings(&[
                        "eventCode",
                        "eventSource",
                        "sourceType",
                        "sourceName",
                        "createdBy!",
                    ]),
                    keys(),
                    wait,
                ]
                .concat(),
            ),
        ),
        ("Approval", tracked::<ApprovalStatus>([keys(), approval].concat())),
        ("Decision", answer([strings(&["operatorId!", "via!"]), decision].concat())),
        (
            "Run",
            tracked::<RunStatus>(
                [
                    strings(&[
                        "name!",
                        "requestedBy!",
                        "inboundEventId",
                        "idempotencyKey",
                        "parentRunId",
                    ]),
                    run,
                ]
                .concat(),
            ),
        ),
        (
            "Step",
            answer([strings(&["name!", "waitId", "approvalId", "runId", "error"]), step].concat()),
        ),
        (
            "HeldEvent",
            tracked::<HoldStatus>([strings(&["eventSource!", "eventId!"]), hold].concat()),
        ),
        (
            "Delivery",
            answer(
                [strings(&["id!", "destination", "messageType", "recordId"]), delivery].concat(),
            ),
        ),
    ]
}

fn of_operations() -> Properties {
    let schedule = vec![
        ("nextAt!", or_null(time())),
        ("lastRunId!", or_null(string())),
        ("lastRunStatus!", or_null(string())),
        ("lastSuccessAt!", or_null(time())),
    ];
    let status = vec![
        ("streamLagSeconds!", json!({"type": "number"})),
        ("lastSweepAt!", or_null(time())),
        ("overdueTimers!", count()),
        ("setAsideRecords!", count()),
        (
            "setAside!",
            list(answer(
                [strings(&["recordId!", "error!"]), vec![("attempts!", count())]].concat(),
            )),
        ),
        (
            "oldestPendingDelivery!",
            or_null(answer(vec![
                ("id!", string()),
                ("createdAt!", time()),
                ("ageSeconds!", count()),
            ])),
        ),
        ("deadDeliveries!", count()),
        ("schedules!", list(answer([strings(&["task!", "expression!"]), schedule].concat()))),
    ];
    let audit =
        vec![("at!", time()), ("action!", choice::<Deed>()), ("detail!", or_null(string()))];
    let effect = json!({"type": "string", "enum": ["CREATED", "REPLACED", "UNCHANGED"]});
    let kind = json!({"type": "string", "enum": ["event", "wait", "approval", "run"]});
    let file = [strings(&["path!", "outcome!", "reason"]), vec![("event", free_object())]].concat();
    let probe = vec![
        ("items!", list(answer(file))),
        ("nextCursor!", or_null(string())),
        ("scannedEntries!", count()),
        ("createdEvents!", count()),
        ("stoppedBy!", or_null(string())),
    ];
    vec![
        (
            "NearMiss",
            answer(
                [strings(&["eventId!", "detail!"]), vec![("reason!", choice::<Reason>())]].concat(),
            ),
        ),
        ("Moment", answer(vec![("kind!", kind), ("at!", time()), ("record!", free_object())])),
        ("Status", answer(status)),
        (
            "AuditEntry",
            answer([strings(&["id!", "account!", "via!", "kind!", "target!"]), audit].concat()),
        ),
        (
            "Preview",
            answer(vec![
                ("effect!", effect),
                ("before!", or_null(free_object())),
                ("after!", free_object()),
            ]),
        ),
        ("ProbePreview", answer(probe)),
        ("Key", answer(vec![("keyId!", string()), ("createdAt!", time())])),
        ("IssuedKey", answer(strings(&["keyId!", "key!"]))),
    ]
}

/// A definition comes back with its defaults, with markers for its secrets, and otherwise as it was written.
fn definition(kind: &str) -> Value {
    let as_written = |(name, schema): (_, Value)| match schema["type"].as_str() {
        Some("array") => (name, list(any())),
        Some(plain @ ("string" | "integer" | "boolean")) => {
            (name, json!({"type": [plain, "null"]}))
        }
        _ => (name, any()),
    };
    let identity = if matches!(kind, "Account" | "FileResource") { "id!" } else { "name!" };
    let mut fields = vec![(identity, string())];
    fields.extend(definition_fields(kind).into_iter().map(as_written));
    fields.extend([("createdAt!", or_null(time())), ("updatedAt!", or_null(time()))]);
    match kind {
        "Task" => fields.extend([
            ("version!", count()),
            ("status!", string()),
            ("publishedVersion!", or_null(count())),
        ]),
        "Workflow" => fields.push(("version!", count())),
        _ => {}
    }
    answer(fields)
}
