//! The schemas of request bodies.

use serde_json::{Value, json};
use waitpoint_validation::account::Role;
use waitpoint_validation::action::ActionType;
use waitpoint_validation::approval::Verdict;
use waitpoint_validation::filter::Operator;
use waitpoint_validation::hook::Scheme;
use waitpoint_validation::limits::*;
use waitpoint_validation::matching::Combine;
use waitpoint_validation::task::TaskAction;
use waitpoint_validation::workflow::{CorrelateBy, OnSkip};

use super::schema::*;

pub fn all() -> Properties {
    [
        of_events_and_waits(),
        of_definitions(),
        vec![("Action", action()), ("TaskConfig", task_config())],
    ]
    .concat()
}

fn payload() -> Value {
    described(any(), &format!("Any JSON of up to {PAYLOAD_BYTES} bytes"))
}

fn actions() -> Value {
    list_of(0..=ACTIONS, named("Action"))
}

fn matches(at_least: usize) -> Value {
    list_of(at_least..=SOURCES, named("Match"))
}

fn event_fields() -> Properties {
    vec![
        ("businessKey", key()),
        ("correlationKey", key()),
        ("idempotencyKey", key()),
        ("summary", text(SUMMARY_CHARS)),
        ("payload", payload()),
        ("occurredAt", local_time()),
        ("sourceType", text(SOURCE_CHARS)),
        ("sourceName", text(SOURCE_CHARS)),
        ("inboundEventId", key()),
        ("suppressSameInbound", flag()),
    ]
}

fn match_fields() -> Properties {
    vec![
        ("businessKey", key()),
        ("correlationKey", key()),
        ("sourceType", text(SOURCE_CHARS)),
        ("sourceName", text(SOURCE_CHARS)),
        ("filter", named("Filter")),
    ]
}

fn wait_fields() -> Properties {
    let own = vec![
        ("eventCode", described(code(), "Required, unless sources or eventSource is given")),
        ("sources", matches(1)),
        ("combine", choice::<Combine>()),
        ("skipOn", matches(0)),
        ("eventSource", name()),
        ("timeoutSeconds", seconds(1)),
        ("deadlineAt", local_time()),
        ("lookbackSeconds", seconds(0)),
        ("idempotencyKey", key()),
        ("notify", actions()),
    ];
    [own, match_fields()].concat()
}

fn approval_fields() -> Properties {
    vec![
        ("summary", text(SUMMARY_CHARS)),
        ("payload", payload()),
        ("businessKey", key()),
        ("correlationKey", key()),
        ("timeoutSeconds", seconds(1)),
        ("requiredApprovals", number(1..=APPROVERS as u64)),
        ("requiredRejections", number(1..=APPROVERS as u64)),
        ("excludeRequester", flag()),
        ("onBehalfOf", list_of(0..=APPROVERS, name())),
        ("idempotencyKey", key()),
        ("notify", actions()),
    ]
}

fn of_events_and_waits() -> Properties {
    let filter = vec![
        ("parameter", described(text(PATH_CHARS), "An RFC 9535 JSONPath into the payload")),
        ("operator", choice::<Operator>()),
        ("value", any()),
        ("all", list(named("Filter"))),
        ("any", list(named("Filter"))),
        ("not", named("Filter")),
    ];
    let bulk_retry = vec![
        ("status!", json!({"type": "string", "enum": ["DEAD", "PENDING"]})),
        ("since", local_time()),
        ("until", local_time()),
    ];
    vec![
        ("NewEvent", object([vec![("eventCode!", code())], event_fields()].concat())),
        ("NewEvents", object(vec![("events!", list_of(1..=BATCH_EVENTS, named("NewEvent")))])),
        ("Filter", described(object(filter), "A condition, or one of all, any and not")),
        ("Match", object([vec![("eventCode!", code())], match_fields()].concat())),
        ("NewWait", object(wait_fields())),
        (
            "NewApproval",
            object(
                [vec![("allowedOperatorIds!", list_of(1..=APPROVERS, name()))], approval_fields()]
                    .concat(),
            ),
        ),
        (
            "Vote",
            object(vec![("decision!", choice::<Verdict>()), ("comment", text(COMMENT_CHARS))]),
        ),
        (
            "NewRun",
            object(vec![
                ("input", payload()),
                ("inboundEventId", key()),
                ("idempotencyKey", key()),
                ("notify", actions()),
            ]),
        ),
        ("Publication", object(vec![("version", number(1..=u32::MAX.into()))])),
        ("BulkRetry", object(bulk_retry)),
        (
            "ProbeDryRun",
            object(vec![
                ("version", number(1..=u32::MAX.into())),
                ("input", payload()),
                ("cursor", string()),
            ]),
        ),
    ]
}

fn action() -> Value {
    let own = vec![
        ("type!", choice::<ActionType>()),
        (
            "on",
            described(
                list_of(0..=ACTIONS, string()),
                "The outcomes for which it runs; all, if left out",
            ),
        ),
        ("url", described(text(URL_CHARS), "webhook")),
        ("secret", described(text(SECRET_CHARS), "webhook")),
        (
            "headers",
            json!({"type": "object", "additionalProperties": string(), "maxProperties": HEADERS, "description": "webhook"}),
        ),
        ("body", described(any(), "webhook")),
        ("sink", described(text(URL_CHARS), "sink")),
        ("taskToken", described(text(TASK_TOKEN_CHARS), "stepFunctions")),
        ("callbackId", described(text(CALLBACK_ID_CHARS), "lambdaCallback")),
        ("bus", described(text(URL_CHARS), "eventBridge")),
        ("functionArn", described(text(URL_CHARS), "lambda")),
        ("stateMachineArn", described(text(URL_CHARS), "startExecution")),
        ("input", described(any(), "lambda, startExecution, runTask")),
        ("to", described(list_of(1..=RECIPIENTS, string()), "email")),
        ("task", described(name(), "runTask")),
        ("eventCode", described(string(), "publish, which takes the other fields of an event too")),
    ];
    object([own, event_fields()].concat())
}

/// Any of its keys may be given as an expression, and so as text.
fn task_config() -> Value {
    let probe = vec![
        ("allowedOperatorIds", list_of(0..=APPROVERS, name())),
        ("fileResourceId", name()),
        ("filePath", text(FILE_PATH_CHARS)),
        ("filePattern", text(FILE_PATH_CHARS)),
        ("pathRegex", text(REGEX_CHARS)),
        ("recursive", flag()),
        ("fileCaseSensitive", flag()),
        ("minStableAgeSeconds", seconds(0)),
        ("maxMatches", number(1..=PROBE_MATCHES)),
        ("maxDepth", number(0..=PROBE_DEPTH)),
        ("maxScannedEntries", number(1..=PROBE_ENTRIES)),
        ("scanTimeoutSeconds", number(1..=PROBE_SECONDS)),
    ];
    let keys = [event_fields(), wait_fields(), approval_fields(), probe]
        .concat()
        .into_iter()
        .filter(|(key, _)| *key != "inboundEventId");
    let or_expression = |(key, schema): (_, Value)| match schema["type"].as_str() {
        Some("string") => (key, string()),
        Some("integer" | "boolean") => {
            (key, json!({"anyOf": [schema, string(), {"type": "null"}]}))
        }
        _ => (key, schema),
    };
    object(
        [("action", choice::<TaskAction>())].into_iter().chain(keys.map(or_expression)).collect(),
    )
}

pub fn definition_fields(kind: &str) -> Properties {
    let description = ("description", text(SUMMARY_CHARS));
    match kind {
        "Account" => vec![
            ("role!", choice::<Role>()),
            ("canApprove", flag()),
            ("enabled", flag()),
            ("displayName", text(NAME_CHARS)),
            ("notify", actions()),
            ("allow", named("Allow")),
        ],
        "Hook" => vec![
            ("scheme!", choice::<Scheme>()),
            ("secrets!", list_of(1..=HOOK_SECRETS, text(SECRET_CHARS))),
            ("filter", named("Filter")),
            (
                "event!",
                described(free_object(), "An event's fields, with ${body…} and ${headers…}"),
            ),
        ],
        "FileResource" => vec![
            ("kind!", json!({"type": "string", "enum": ["S3", "LOCAL"]})),
            ("bucket", key()),
            ("prefix", text(FILE_PATH_CHARS)),
            ("root", text(FILE_PATH_CHARS)),
            ("enabled", flag()),
        ],
        "Task" => vec![
            description,
            ("config!", named("TaskConfig")),
            ("schedule", named("Schedule")),
            ("taskTimeoutSeconds", seconds(1)),
            ("retries", number(0..=RETRIES)),
            ("retryDelaySeconds", number(0..=RETRY_DELAY_SECONDS)),
            ("notify", actions()),
        ],
        "EventSource" => vec![
            ("eventCode!", code()),
            ("filter", named("Filter")),
            ("eventTimeoutSeconds", seconds(0)),
            ("process", text(NAME_CHARS)),
            ("activity", text(NAME_CHARS)),
        ],
        "TimeoutHandler" => vec![
            description,
            ("eventSource", name()),
            ("anyEventSource", flag()),
            ("actions!", actions()),
        ],
        _ => vec![
            description,
            ("steps!", list_of(1..=STEPS, named("WorkflowStep"))),
            ("correlateBy", choice::<CorrelateBy>()),
            ("timeoutSeconds", seconds(1)),
            ("enabled", flag()),
            ("notify", actions()),
        ],
    }
}

/// Each kind of definition: its path, and the names of its answer's and its request's schemas.
pub const DEFINITIONS: [(&str, &str, &str); 7] = [
    ("accounts", "Account", "AccountSpec"),
    ("hooks", "Hook", "HookSpec"),
    ("file-resources", "FileResource", "FileResourceSpec"),
    ("tasks", "Task", "TaskSpec"),
    ("event-sources", "EventSource", "EventSourceSpec"),
    ("timeout-handlers", "TimeoutHandler", "TimeoutHandlerSpec"),
    ("workflows", "Workflow", "WorkflowSpec"),
];

fn of_definitions() -> Properties {
    let globs = |name| (name, list_of(0..=GLOBS, text(URL_CHARS)));
    let step = vec![
        ("name!", text(NAME_CHARS)),
        ("sources", matches(1)),
        ("combine", choice::<Combine>()),
        ("skipOn", matches(0)),
        ("onSkip", choice::<OnSkip>()),
        ("timeoutSeconds", seconds(1)),
        ("lookbackSeconds", seconds(0)),
        ("actions", actions()),
        ("task", name()),
        ("input", payload()),
    ];
    let expression =
        json!({"type": "string", "examples": ["rate(5 minutes)", "cron(0 6 * * ? *)"]});
    let parts = [
        ("Allow", object(["eventCodes", "tasks", "targets"].map(globs).into())),
        ("Schedule", object(vec![("expression!", expression), ("timeZone", key())])),
        ("WorkflowStep", described(object(step), "It has sources, or after the first step a task")),
    ];
    DEFINITIONS
        .iter()
        .map(|(_, kind, spec)| (*spec, object(definition_fields(kind))))
        .chain(parts)
        .collect()
}
