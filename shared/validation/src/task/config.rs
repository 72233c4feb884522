//! A task's `config`: its action, and that action's keys.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::payload_text;
use crate::action::Action;
use crate::approval::NewApproval;
use crate::event::NewEvent;
use crate::matching::Match;
use crate::wait::NewWait;
use crate::{Choice, Field, Fields, Json, LocalTime, Request, choice, probe, template};

choice! {
    #[derive(Default)]
    pub enum TaskAction {
        #[default]
        Publish = "PUBLISH",
        WaitEvent = "WAIT_EVENT",
        WaitApproval = "WAIT_APPROVAL",
        ProbeFile = "PROBE_FILE",
    }
}

impl TaskAction {
    /// The keys that it reads. Those of the other actions are kept, and ignored.
    pub fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Publish => &[
                "eventCode",
                "businessKey",
                "correlationKey",
                "summary",
                "payload",
                "idempotencyKey",
                "occurredAt",
                "suppressSameInbound",
            ],
            Self::WaitEvent => &[
                "eventCode",
                "businessKey",
                "correlationKey",
                "timeoutSeconds",
                "lookbackSeconds",
                "sourceType",
                "sourceName",
                "filter",
                "sources",
                "combine",
                "skipOn",
                "deadlineAt",
                "eventSource",
                "notify",
            ],
            Self::WaitApproval => &[
                "allowedOperatorIds",
                "timeoutSeconds",
                "summary",
                "payload",
                "businessKey",
                "correlationKey",
                "requiredApprovals",
                "requiredRejections",
                "excludeRequester",
                "onBehalfOf",
                "notify",
            ],
            Self::ProbeFile => probe::KEYS,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Config {
    pub action: TaskAction,
    /// The `notify` of the wait or approval that it makes.
    pub notify: Vec<Action>,
    /// As it was written, with the action's defaults filled in.
    written: Map<String, Value>,
    template: Value,
}

impl Serialize for Config {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.written.serialize(serializer)
    }
}

impl Config {
    /// The action's own request, with its expressions still in it.
    pub fn template(&self) -> &Value {
        &self.template
    }

    pub(super) fn read(field: &Field) -> Option<Self> {
        let (action, mut written, template) = field.object(|fields| {
            let action: TaskAction = fields.get("action").choice().unwrap_or_default();
            let mut written = Map::from_iter([("action".to_owned(), action.word().into())]);
            written.extend(fields.rest().to_value().as_object().cloned().unwrap_or_default());
            TaskAction::ALL.iter().for_each(|other| fields.ignore(other.keys()));
            let template = own_keys(action, &written, fields);
            (action, written, template)
        })?;
        let (settings, notify) =
            field.reread(&Json::of(&template), |fields| read_action(action, fields))?;
        for (key, value) in settings {
            let given = written.get(&key).and_then(Value::as_str);
            if !given.is_some_and(template::has_expression) {
                written.insert(key, value);
            }
        }
        Some(Self { action, notify, written, template: template.into() })
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value == ""
}

/// A blank that was written out means "left out", even in a match. One that an expression gives does not.
fn own_keys(
    action: TaskAction,
    written: &Map<String, Value>,
    fields: &mut Fields,
) -> Map<String, Value> {
    let mut own = Map::new();
    for &key in action.keys() {
        let Some(mut value) = written.get(key).filter(|value| !is_blank(value)).cloned() else {
            continue;
        };
        let field = fields.get(key);
        match (key, &mut value) {
            ("payload", Value::String(text)) if !template::is_whole_expression(text) => {
                value = field.accept(payload_text::parse(text)).unwrap_or_default();
            }
            ("occurredAt", Value::String(text)) => {
                if let Ok((time, true)) = LocalTime::parse_noting_zone(text) {
                    field.refuse::<()>(format!(
                        "must be in UTC, without Z or an offset: write {time}"
                    ));
                }
            }
            ("sources" | "skipOn", Value::Array(matches)) => {
                let blank = |key: &String, value: &Value| {
                    Match::FIELDS.contains(&key.as_str()) && is_blank(value)
                };
                matches
                    .iter_mut()
                    .filter_map(Value::as_object_mut)
                    .for_each(|one| one.retain(|key, value| !blank(key, value)));
            }
            _ => {}
        }
        if key != "notify" {
            let file = (action == TaskAction::ProbeFile).then_some("file");
            field.accept(template::check_roots(
                &value,
                &["input", "event", "schedule"].into_iter().chain(file).collect::<Vec<_>>(),
            ));
        }
        own.insert(key.to_owned(), value);
    }
    own
}

/// Checks what can be checked before the expressions are filled in. Gives the settings that have
/// defaults, each as its value, and the actions.
fn read_action(action: TaskAction, fields: &mut Fields) -> (Map<String, Value>, Vec<Action>) {
    fields.expect_expressions();
    let (settings, notify) = match action {
        TaskAction::Publish => (
            json!({"suppressSameInbound": NewEvent::read(fields).suppress_same_inbound}),
            Vec::new(),
        ),
        TaskAction::WaitEvent => {
            let wait = NewWait::read(fields);
            (
                json!({"timeoutSeconds": wait.timeout_seconds, "lookbackSeconds": wait.lookback_seconds}),
                wait.notify,
            )
        }
        TaskAction::WaitApproval => {
            let approval = NewApproval::read(fields);
            let settings = json!({
                "timeoutSeconds": approval.timeout_seconds,
                "requiredApprovals": approval.required_approvals,
                "requiredRejections": approval.required_rejections,
                "excludeRequester": approval.exclude_requester,
            });
            (settings, approval.notify)
        }
        TaskAction::ProbeFile => (probe::read_config(fields).into(), Vec::new()),
    };
    (settings.as_object().cloned().unwrap_or_default(), notify)
}
