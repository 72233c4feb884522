//! The workflow form: steps, each with its source and skip events.

use maud::{Markup, html};
use serde_json::Value;
use waitpoint_engine::definitions::Definition;
use waitpoint_validation::workflow::Workflow;

use super::Editable;
use super::fields::{ACTION, DESCRIPTION, ENABLED, LOOKBACK, MATCH, RUN_NOTIFY, SKIP_EVENTS};
use crate::form::{Catalog, Field, Input, field, more, section};
use crate::links;
use crate::view::parts::{enabled, link};

const COMBINE: Input =
    Input::Choice(&[("ANY", "any one source event"), ("ALL", "all the source events")]);
const ON_SKIP: Input = Input::Choice(&[
    ("PASS_ON", "pass the event on"),
    ("NEXT", "go on to the next step"),
    ("FINISH", "finish the run"),
]);
const CORRELATE_BY: Input = Input::Choice(&[
    ("correlationKey", "a correlation key"),
    ("businessKey", "a business key"),
    ("none", "no key"),
]);

const EVENT_STEP: &[Field] = &[
    field("sources", "Source events", Input::Rows("source event", MATCH))
        .required()
        .help("What the step waits for. A field left empty accepts anything."),
    SKIP_EVENTS.help("One of these skips the step and its actions, and wins over a source event."),
    more(
        "Any or all, after a skip, timeout and lookback",
        &[
            field("combine", "The step needs", COMBINE).default("ANY"),
            field("onSkip", "After a skip", ON_SKIP).default("PASS_ON").help(
                "A passed event also skips the next step, unless it is one of that step's sources.",
            ),
            field("timeoutSeconds", "Step timeout (seconds)", Input::Number)
                .help("A step that times out ends the run."),
            LOOKBACK,
        ],
    ),
    field("actions", "Actions", Input::Rows("action", ACTION))
        .help("They run once, when the step's sources are met. Text may hold ${event.…}."),
];

const TASK_STEP: &[Field] = &[
    field("task", "Task", Input::Name(Catalog::Tasks))
        .required()
        .help("The run goes on when it succeeds."),
    field("input", "Input (JSON)", Input::Json),
];

fn kind_of(step: &Value) -> &'static str {
    if step["task"].is_null() { "events" } else { "task" }
}

const STEP: &[Field] = &[
    field("name", "Step name", Input::Text).required(),
    field(
        "kind",
        "The step",
        Input::Switch(&[("events", "waits for events"), ("task", "runs a task")], kind_of),
    ),
    section("", EVENT_STEP).only_when("kind", &["events"]),
    section("", TASK_STEP).only_when("kind", &["task"]),
];

impl Editable for Workflow {
    const TITLE: &str = "Workflows";
    const ABOUT: &str = "An event starts a run of a workflow, and later events with the same key take it from step to step.";
    const COLUMNS: &[&str] = &["Steps", "State", "Runs"];
    const FIELDS: &[Field] = &[
        DESCRIPTION,
        field("correlateBy", "A run's events share", CORRELATE_BY).default("correlationKey"),
        field("timeoutSeconds", "Run timeout (seconds)", Input::Number)
            .default("2592000")
            .help("2592000 is 30 days."),
        ENABLED.help("A disabled workflow starts no new runs."),
        field("steps", "Steps", Input::Rows("step", STEP))
            .required()
            .help("The first step's events start a run."),
        RUN_NOTIFY,
    ];

    fn cells(workflow: &Definition<Self>) -> Vec<Markup> {
        let steps: Vec<_> = workflow.spec.steps.iter().map(|step| &*step.name).collect();
        vec![
            html! { span.clipped { (steps.join(" → ")) } },
            enabled(workflow.spec.enabled),
            link(&links::with("/console/runs", [("name", &*workflow.name)]), "Its runs"),
        ]
    }
}
