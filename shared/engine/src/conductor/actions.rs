//! A handler's actions: `start_workflow`, `complete_task` and `fail_task`.

use serde_json::{Value, json};
use waitpoint_validation::conductor::{self, Deed, Handler, Start, TaskStatus, Update};
use waitpoint_validation::limits::KEY_CHARS;
use waitpoint_validation::template::{Renderer, as_text};
use waitpoint_validation::{Json, Request};

use super::TaskName;
use super::execution::Execution;
use super::replies::Replier;
use crate::runs::Run;
use crate::{Engine, Error, Result};

/// The fields of a reply that say which task it is for, and why it failed.
const REPLY_FIELDS: [&str; 4] = ["workflowId", "taskId", "taskRefName", "reasonForIncompletion"];

/// Parses the JSON that the payload, or a member of an object in it, holds as text.
pub(super) fn expand_inline_json(value: Value) -> Value {
    match value {
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
            Json::parse(text.as_bytes()).map_or(Value::String(text), |json| json.to_value())
        }
        Value::Object(fields) => {
            fields.into_iter().map(|(name, value)| (name, expand_inline_json(value))).collect()
        }
        Value::Array(items) => items
            .into_iter()
            .map(|item| if item.is_string() { item } else { expand_inline_json(item) })
            .collect(),
        other => other,
    }
}

fn text(value: &Value) -> Option<String> {
    (!value.is_null() && value != "").then(|| as_text(value))
}

/// One action at work on one message.
struct Act<'a> {
    execution: &'a Execution,
    handler: &'a Handler,
    /// The same each time that the execution is run.
    name: String,
    /// The action's template, filled in.
    filled: Value,
}

impl Act<'_> {
    /// One of its objects, with the two keys that say where it came from.
    fn stamped(&self, field: &str) -> Value {
        let mut fields = self.filled[field].clone();
        fields["conductor.event.messageId"] = self.execution.message.id.clone().into();
        fields["conductor.event.name"] = self.handler.event.clone().into();
        fields
    }

    fn target(&self, fields: &[&str]) -> Value {
        let short = |text: String| text.chars().take(KEY_CHARS).collect::<String>();
        fields.iter().map(|field| (*field, text(&self.filled[field]).map(short))).collect()
    }
}

impl Engine {
    /// Gives the action's outcome as an execution shows it. Only the service's own fault is an error.
    pub(super) async fn perform(
        &self,
        execution: &Execution,
        handler: &Handler,
        number: usize,
        payload: &Value,
    ) -> Result<Value> {
        let action = &handler.actions[number];
        let expanded = action.expand_inline_json.then(|| expand_inline_json(payload.clone()));
        let payload = expanded.as_ref().unwrap_or(payload);
        let mut outcome = json!({"action": action.word, "status": "COMPLETED"});
        let done = async {
            let filled = Renderer::new(payload).value(&action.template);
            let filled = filled.map_err(|reason| Error::invalid(action.word, reason))?;
            let act =
                Act { execution, handler, name: format!("{} {number}", execution.id), filled };
            match &action.deed {
                Deed::Start { name, version, task_to_domain } => {
                    outcome["target"] = act.target(&["correlationId"]);
                    outcome["target"]["name"] = name.to_string().into();
                    let own = task_to_domain.as_object().is_some_and(|domains| !domains.is_empty());
                    let domains = if own { task_to_domain } else { &payload["taskToDomain"] };
                    let mut request = json!({"name": name, "version": version});
                    request["taskToDomain"] = Some(domains.clone()).filter(Value::is_object).into();
                    self.start_for(&act, request).await
                }
                Deed::Reply(status) => {
                    outcome["target"] = act.target(&REPLY_FIELDS[..3]);
                    self.reply_for(&act, *status).await
                }
            }
        };
        match done.await {
            Ok(output) => outcome["output"] = output,
            Err(error) if error.is_transient() => return Err(error),
            Err(refusal) => {
                (outcome["status"], outcome["error"]) =
                    ("FAILED".into(), refusal.to_string().into());
            }
        }
        Ok(outcome)
    }

    async fn start_for(&self, act: &Act<'_>, mut request: Value) -> Result<Value> {
        let id = Run::id_from(&[&act.name]);
        if self.live_item(&id).await?.is_none() {
            request["correlationId"] = text(&act.filled["correlationId"]).into();
            let mut start = Start::from_json(&Json::of(&request))?;
            start.input = act.stamped("input");
            let plan = self.registered_plan(&start.name, start.version).await?;
            let mut run =
                self.draft_workflow(&act.execution.message.by, Some(id.clone()), &plan, start)?;
            (run.cause, run.unowned) = (Some(act.execution.lineage().via(&plan.definition)), true);
            run.body
                .conductor
                .iter_mut()
                .for_each(|context| context.event = Some(act.handler.event.clone()));
            self.store_once(run).await?;
        }
        Ok(json!({"workflowId": id}))
    }

    async fn reply_for(&self, act: &Act<'_>, status: TaskStatus) -> Result<Value> {
        let [workflow, id, reference, reason] = REPLY_FIELDS.map(|field| text(&act.filled[field]));
        let task = match (&id, &workflow, &reference) {
            (Some(id), ..) => TaskName::Id(id),
            (None, Some(workflow), Some(reference)) => TaskName::Reference { workflow, reference },
            _ => {
                let message = "gave nothing, and nor did both workflowId and taskRefName";
                return Err(Error::invalid("taskId", message));
            }
        };
        let mut output = act.stamped("output");
        for field in REPLY_FIELDS {
            if output.get(field).is_none() {
                output[field] = act.filled[field].clone();
            }
        }
        let output = conductor::data(&output).map_err(|reason| Error::invalid("output", reason))?;
        let (run, number, taken) = self
            .reply(task, Update::new(status, output, reason), Replier::Action(&act.name))
            .await?;
        let updated = self.updated(run.record, number, taken).await?;
        let effect = match (taken, &updated.task) {
            (false, _) => "ALREADY_ENDED",
            (true, None) => "KEPT_UNTIL_IT_BEGINS",
            (true, Some(_)) => "APPLIED",
        };
        Ok(
            json!({"workflowId": updated.workflow, "taskRefName": updated.reference, "taskId": updated.task, "effect": effect}),
        )
    }
}
