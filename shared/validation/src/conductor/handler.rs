//! An event handler: what it listens to, its condition and its actions.

use std::str::FromStr;

use serde_json::{Value, json};

use super::{
    MESSAGE_CODE, TaskStatus, read_data, read_document, read_name, read_template, read_version,
    stored_whole,
};
use crate::action::{Provider, Sink};
use crate::limits::{ACTIONS, CONDITION_CHARS, KEY_CHARS, NAME_CHARS, URL_CHARS};
use crate::matching::Match;
use crate::{Field, Fields, Json, Name, Request, template};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Handler {
    pub document: Json,
    pub name: Name,
    pub event: String,
    pub source: Source,
    pub condition: Condition,
    pub actions: Vec<HandlerAction>,
    pub active: bool,
}

stored_whole!(Handler);

/// Where a handler's messages come from.
#[derive(Debug, Clone)]
pub enum Source {
    Events(Box<Match>),
    Queue(Sink),
}

#[derive(Debug, Clone)]
pub enum Condition {
    Always,
    JavaScript(String),
    /// The name of a member of the payload, whose value decides.
    Member(String),
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct HandlerAction {
    pub word: &'static str,
    pub deed: Deed,
    /// The action's fields that may hold expressions, as one object.
    pub template: Value,
    pub expand_inline_json: bool,
}

#[derive(Debug, Clone)]
pub enum Deed {
    Start { name: Name, version: Option<u32>, task_to_domain: Value },
    Reply(TaskStatus),
}

impl Request for Handler {
    fn read(fields: &mut Fields) -> Self {
        let document = read_document(fields);
        let field = fields.get("event").required();
        let event = field.text(URL_CHARS).unwrap_or_default();
        let action = |item: Field| item.object(HandlerAction::read)?;
        Self {
            document,
            name: read_name(&fields.get("name").required()).unwrap_or_default(),
            source: field.accept(event.parse()).unwrap_or(Source::Events(Box::default())),
            event,
            condition: Condition::read(fields),
            actions: fields.get("actions").required().list(1..=ACTIONS, action).unwrap_or_default(),
            active: fields.get("active").flag().unwrap_or(false),
        }
    }
}

impl Handler {
    pub fn view(&self) -> Value {
        let mut view = self.document.to_value();
        view["active"] = self.active.into();
        view
    }
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let events = |code: &str, business_key| {
            let event_code = code.parse().map_err(|rule| format!("has a code that {rule}"))?;
            Ok(Self::Events(Match { event_code, business_key, ..Match::default() }.into()))
        };
        let (provider, rest) = text.split_once(':').unwrap_or_default();
        if provider.eq_ignore_ascii_case("waitpoint") {
            return events(rest, None);
        }
        match Provider::named(provider) {
            Some(Provider::Sqs) => text.parse().map(Self::Queue),
            Some(Provider::Conductor) if text.chars().count() > KEY_CHARS => {
                Err(format!("is over {KEY_CHARS} characters"))
            }
            Some(Provider::Conductor) => {
                events(MESSAGE_CODE, Some(text.parse::<Sink>()?.to_string()))
            }
            Some(other) => Err(format!(
                "is on {other}, to which Waitpoint sends but does not listen: that needs a consumer \
                that is always connected. Forward its messages to an SQS queue or to POST /v1/events"
            )),
            None => {
                Err("must be conductor:<workflow>:<name>, waitpoint:<event code> or sqs:<queue>"
                    .to_owned())
            }
        }
    }
}

impl Condition {
    fn read(fields: &mut Fields) -> Self {
        let (field, evaluator) = (fields.get("condition"), fields.get("evaluatorType"));
        let text = if field.is_text() {
            field.text(CONDITION_CHARS)
        } else {
            field.flag().map(|flag| flag.to_string())
        };
        let Some(text) = text.filter(|text| !text.trim().is_empty()) else { return Self::Always };
        match evaluator.text(NAME_CHARS).unwrap_or_default().to_ascii_lowercase().as_str() {
            "value-param" => Self::Member(text),
            "python" => evaluator
                .refuse("is python, which is not supported; write the condition in JavaScript")
                .unwrap_or(Self::Always),
            _ => Self::JavaScript(text),
        }
    }
}

impl HandlerAction {
    fn read(fields: &mut Fields) -> Option<Self> {
        fields.ignore_rest();
        let field = fields.get("action").required();
        let (word, status) = match field.text(NAME_CHARS)?.to_ascii_lowercase().as_str() {
            "start_workflow" => ("start_workflow", None),
            "complete_task" => ("complete_task", Some(TaskStatus::Completed)),
            "fail_task" => ("fail_task", Some(TaskStatus::Failed)),
            other => {
                return field.refuse(format!(
                    "is {other}, which is not supported; use start_workflow, complete_task or fail_task"
                ));
            }
        };
        let (deed, template) = fields.get(word).required().object(|details| {
            details.ignore_rest();
            match status {
                Some(status) => (Deed::Reply(status), read_reply(details)),
                None => read_start(details),
            }
        })?;
        let expand_inline_json = fields.get("expandInlineJSON").flag().unwrap_or(false);
        Some(Self { word, deed, template, expand_inline_json })
    }
}

fn read_text(fields: &mut Fields, name: &'static str) -> Option<String> {
    let field = fields.get(name);
    field.text(URL_CHARS).filter(|text| field.accept(template::check_text(text)).is_some())
}

fn read_start(fields: &mut Fields) -> (Deed, Value) {
    let deed = Deed::Start {
        name: read_name(&fields.get("name").required()).unwrap_or_default(),
        version: read_version(&fields.get("version")),
        task_to_domain: read_data(&fields.get("taskToDomain")),
    };
    let mut template = json!({"correlationId": read_text(fields, "correlationId")});
    template["input"] = read_template(&fields.get("input"));
    (deed, template)
}

fn read_reply(fields: &mut Fields) -> Value {
    let mut template = Value::from_iter(
        ["workflowId", "taskId", "taskRefName", "reasonForIncompletion"]
            .map(|name| (name, read_text(fields, name))),
    );
    let has = |name: &str| !template[name].is_null();
    let named = has("taskId") || has("workflowId") && has("taskRefName");
    fields
        .get("taskId")
        .refuse_if(!named, "is required, unless workflowId and taskRefName are given");
    template["output"] = read_template(&fields.get("output"));
    template
}
