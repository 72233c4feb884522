//! The form that runs a task's published version.

use maud::html;
use serde_json::{Value, json};
use waitpoint_engine::{Error, Kind};
use waitpoint_validation::task::NewRun;
use waitpoint_validation::{Fields, Json, Name, Request};

use crate::form::{Catalog, Field, Form, Input, field, more};
use crate::links;
use crate::visit::{Notice, Outcome, Screen, Visit};

const FIELDS: &[Field] = &[
    field("task", "Task", Input::Name(Catalog::Tasks)).required(),
    field("input", "Input (JSON)", Input::Json).help("The task reads it as ${input.…}."),
    more(
        "More options",
        &[
            field("inboundEventId", "Inbound event", Input::Text)
                .help("The id of an event, which the task reads as ${event.…}."),
            field("idempotencyKey", "Idempotency key", Input::Text)
                .help("With the same key again you get the first run, and no new one."),
        ],
    ),
];

pub async fn show(visit: &Visit<'_>) -> Outcome {
    page(visit, &Form::of(FIELDS, json!({"task": visit.parameter("task")}))).await
}

fn read(document: &Value) -> Result<(Name, NewRun), Error> {
    Ok(Fields::parse(Json::of(document).text().as_bytes(), |fields| {
        (fields.get("task").required().parsed().unwrap_or_default(), NewRun::read(fields))
    })?)
}

pub async fn submit(visit: &Visit<'_>) -> Outcome {
    let mut form = Form::posted(FIELDS, visit)?;
    if !form.rearrange(visit).await {
        let start = async {
            let (task, request) = read(&form.document()?)?;
            visit.engine.start_run(&visit.caller, &task, request).await
        };
        match start.await {
            Ok(run) => {
                let notice = if run.duplicate { Notice::Repeated } else { Notice::Started };
                return notice.show_at(&links::one(Kind::Run, &run.record.id));
            }
            Err(error) => form.refuse(visit, error),
        }
    }
    page(visit, &form).await
}

async fn page(visit: &Visit<'_>, form: &Form) -> Outcome {
    let fields = form.render(visit, &[], &[("save", "Run")]).await?;
    let content = html! { p.lead { "The run uses the task's published version." } (fields) };
    Screen::new("Run a task", content).status(form.status()).show()
}
