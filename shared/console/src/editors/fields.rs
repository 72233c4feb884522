//! The fields that several forms share: an event, a match and an action.

use crate::form::{Catalog, Field, Input, field, more, section};

pub const DESCRIPTION: Field = field("description", "Description", Input::LongText);
pub const ENABLED: Field = field("enabled", "Enabled", Input::Flag).default("true");
pub const FILTER: Field = field("filter", "Filter on the payload", Input::Filter);

pub const EVENT_CODE: Field = field("eventCode", "Event code", Input::Text)
    .required()
    .help("What kind of thing happened, such as order.paid.");
pub const BUSINESS_KEY: Field = field("businessKey", "Business key", Input::Text)
    .help("What it happened to, such as an order number.");
pub const CORRELATION_KEY: Field = field("correlationKey", "Correlation key", Input::Text)
    .help("Shared by all the events of one flow.");
pub const SUMMARY: Field =
    field("summary", "Summary", Input::LongText).help("One line for people to read.");
pub const IDEMPOTENCY_KEY: Field = field("idempotencyKey", "Idempotency key", Input::Text)
    .help("Sending the same key again makes no second event.");
pub const OCCURRED_AT: Field = field("occurredAt", "Occurred at", Input::Text)
    .help("In UTC, such as 2027-01-02T09:30:00. Empty means when it is received.");
pub const SUPPRESS: Field = field(
    "suppressSameInbound",
    "Suppress same inbound event",
    Input::Flag,
)
.default("true")
.help(
    "Skip it if the event that caused it has this code and these keys, or has caused one like it.",
);
pub const SOURCE_TYPE: Field = field("sourceType", "Source type", Input::Text);
pub const SOURCE_NAME: Field = field("sourceName", "Source name", Input::Text);
pub const LOOKBACK: Field = field("lookbackSeconds", "Lookback (seconds)", Input::Number)
    .default("0")
    .help("Also take an event that came up to this long before the wait began.");

pub const EVENT: &[Field] = &[
    EVENT_CODE,
    BUSINESS_KEY,
    CORRELATION_KEY,
    SUMMARY,
    field("payload", "Payload (JSON)", Input::Json).help("Up to 16 KiB. Keep secrets out of it."),
    more(
        "More about the event",
        &[
            IDEMPOTENCY_KEY,
            OCCURRED_AT,
            SOURCE_TYPE,
            SOURCE_NAME,
            field("inboundEventId", "Inbound event", Input::Text)
                .help("The id of the event that caused it."),
            SUPPRESS,
        ],
    ),
];

pub const MATCH: &[Field] = &[
    EVENT_CODE.help(""),
    SOURCE_TYPE,
    SOURCE_NAME,
    more("Only with certain keys", &[BUSINESS_KEY.help(""), CORRELATION_KEY.help("")]),
    FILTER,
];

pub const SKIP_EVENTS: Field = field("skipOn", "Skip events", Input::Rows("skip event", MATCH))
    .help("One of these skips the wait, and wins over what it waits for. A field left empty accepts anything.");

const WEBHOOK: Field = section(
    "",
    &[
        field("url", "URL", Input::LongText)
            .required()
            .help("<kept:…> stands for a stored secret. Leave it to keep the secret."),
        field("secret", "Signing secret", Input::LongText)
            .help("whsec_… for Standard Webhooks signatures."),
        more(
            "Headers and body",
            &[
                field("headers", "Headers (JSON)", Input::JsonOrText),
                field("body", "Body (JSON)", Input::Json).help("Empty sends the whole message."),
            ],
        ),
    ],
)
.only_when("type", &["webhook"]);

const RECIPIENTS: Field = field("to", "To", Input::Lines)
    .required()
    .help("One address a line.")
    .only_when("type", &["email"]);

const TYPES: &[(&str, &str)] = &[
    ("webhook", "Call a webhook"),
    ("email", "Send a mail"),
    ("publish", "Publish an event"),
    ("runTask", "Run a task"),
    ("sink", "Send to a queue or broker"),
    ("eventBridge", "Put on an EventBridge bus"),
    ("lambda", "Invoke a Lambda function"),
    ("startExecution", "Start a state machine"),
];

const TYPE: Field = field("type", "Type", Input::Choice(TYPES)).required().default("webhook");

/// An approver is told only by webhook or mail.
pub const PERSONAL_ACTION: &[Field] =
    &[Field { input: Input::Choice(TYPES.split_at(2).0), ..TYPE }, WEBHOOK, RECIPIENTS];

pub const ACTION: &[Field] = &[
    TYPE,
    WEBHOOK,
    RECIPIENTS,
    section("", EVENT).only_when("type", &["publish"]),
    field("task", "Task", Input::Name(Catalog::Tasks)).required().only_when("type", &["runTask"]),
    field("sink", "Sink", Input::Text)
        .required()
        .help("Such as sqs:orders or kafka:topic.")
        .only_when("type", &["sink"]),
    field("bus", "Bus", Input::Text)
        .help("Empty means the default bus.")
        .only_when("type", &["eventBridge"]),
    field("functionArn", "Function ARN", Input::LongText).required().only_when("type", &["lambda"]),
    field("stateMachineArn", "State machine ARN", Input::LongText)
        .required()
        .only_when("type", &["startExecution"]),
    field("input", "Input (JSON)", Input::Json)
        .only_when("type", &["runTask", "lambda", "startExecution"]),
];

const OUTCOMES: Input = Input::Ticks(&[
    ("SUCCEEDED", "Succeeded"),
    ("FAILED", "Failed"),
    ("TIMED_OUT", "Timed out"),
    ("CANCELLED", "Cancelled"),
]);

pub const RUN_NOTIFY: Field = field(
    "notify",
    "When a run ends",
    Input::Rows(
        "notification",
        &[
            section("", ACTION),
            field("on", "Only for these outcomes", OUTCOMES)
                .help("With none ticked, it is always sent."),
        ],
    ),
);
