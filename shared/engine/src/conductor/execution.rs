//! Executions: one handler's work on one message. It is stored before it is run, and what each
//! action makes is named after it, so running it again after a crash changes nothing.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use waitpoint_validation::conductor::{
    Condition, ExecutionQuery, ExecutionStatus, Handler, MESSAGE_CODE,
};
use waitpoint_validation::{Json, Name, Stamp};

use super::actions::expand_inline_json;
use super::handlers::{Subscription, Version, id_of};
use crate::access::Permission;
use crate::deliveries::{Cause, id_in_lane};
use crate::events::Event;
use crate::id::digest;
use crate::storage::{Filing, Record, Shelf, Stored, Wake, identified};
use crate::{Caller, Engine, Error, Id, Kind, Page, Result};

/// A message, wherever it came from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Incoming {
    pub id: String,
    /// Or why it cannot be kept.
    pub payload: Result<Json, String>,
    pub by: Name,
    pub cause: Option<Cause>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Execution {
    pub(super) id: Id,
    created_at: Stamp,
    ended_at: Option<Stamp>,
    subscription: Subscription,
    pub(super) message: Incoming,
    status: ExecutionStatus,
    error: Option<String>,
    actions: Vec<Json>,
}

fn shelf_of(handler: &str) -> Shelf {
    Shelf::label("execution", handler)
}

impl Record for Execution {
    identified!(Kind::Execution);

    fn filing(&self) -> Filing {
        Filing {
            listed_at: Some(self.created_at),
            due: self.ended_at.is_none().then_some(self.created_at),
            label: Some(shelf_of(&self.subscription.handler)),
            kept_from: self.ended_at,
            ..Filing::default()
        }
    }
}

impl Execution {
    pub(super) fn lineage(&self) -> Cause {
        let cause = self.message.cause.clone().unwrap_or_else(|| Cause::root(&self.id));
        cause.via(&id_of(&self.subscription.handler))
    }

    fn view(self) -> Value {
        let mut view = json!({
            "id": self.id,
            "name": self.subscription.handler,
            "messageId": self.message.id,
            "status": self.status,
            "error": self.error,
            "createdAt": self.created_at.to_string(),
            "endedAt": self.ended_at.as_ref().map(Stamp::to_string),
        });
        view["actions"] = self.actions.iter().map(Json::to_value).collect();
        view["payload"] = self.message.payload.ok().as_ref().map(Json::to_value).into();
        view
    }
}

/// As in Conductor, only `true` and a number above zero pass.
fn passes(value: &Value) -> bool {
    value == true || value.as_f64().is_some_and(|number| number > 0.0)
}

impl Engine {
    pub(crate) async fn hand_to_handler(
        &self,
        event: &Event,
        subscription: &Subscription,
    ) -> Result<()> {
        let task_id = event
            .request
            .idempotency_key
            .as_ref()
            .filter(|_| *event.request.event_code == *MESSAGE_CODE);
        let message = Incoming {
            id: task_id.map_or_else(|| event.id.to_string(), String::clone),
            payload: Ok(event.request.payload.clone().unwrap_or_else(|| Json::of(&Value::Null))),
            by: event.published_by.clone(),
            cause: Some(event.cause()),
        };
        self.start_execution(subscription, event.position().as_str(), message).await
    }

    /// Stores the execution that `once` names, unless it exists. Its wake-up gives it a timer.
    pub(super) async fn start_execution(
        &self,
        subscription: &Subscription,
        once: &str,
        message: Incoming,
    ) -> Result<()> {
        let handler = &subscription.handler;
        let execution = Execution {
            id: id_in_lane(Kind::Execution, handler, &digest(&[handler, once])),
            created_at: self.now(),
            ended_at: None,
            subscription: subscription.clone(),
            message,
            status: ExecutionStatus::InProgress,
            error: None,
            actions: Vec::new(),
        };
        self.insert(execution, Wake::Yes).await.map(drop)
    }

    /// After an error it is still due, and so is run again.
    pub(crate) async fn execute(&self, mut execution: Stored<Execution>) -> Result<()> {
        let version = &execution.subscription.version;
        let missing = || Error::Unavailable(format!("{version} is not readable yet"));
        let handler = self.load::<Version>(version).await?.ok_or_else(missing)?.record.handler;
        let payload = execution.message.payload.as_ref().map(Json::to_value);
        let verdict = match &payload {
            Ok(payload) => self.condition_holds(&handler, payload).await?,
            Err(reason) => Err((*reason).clone()),
        };
        let (payload, mut outcomes) = (payload.unwrap_or_default(), Vec::new());
        let status = match verdict {
            Ok(true) => {
                for number in 0..handler.actions.len() {
                    outcomes.push(self.perform(&execution, &handler, number, &payload).await?);
                }
                let failed = outcomes.iter().find_map(|outcome| outcome["error"].as_str());
                execution.error = failed.map(str::to_owned);
                if failed.is_some() { ExecutionStatus::Failed } else { ExecutionStatus::Completed }
            }
            Ok(false) => ExecutionStatus::Skipped,
            Err(reason) => {
                execution.error = Some(reason);
                ExecutionStatus::Failed
            }
        };
        if status == ExecutionStatus::Failed {
            tracing::warn!(execution = %execution.id, handler = %handler.name, "an event handler failed");
        }
        execution.actions = outcomes.iter().map(Json::of).collect();
        (execution.status, execution.ended_at) = (status, Some(self.now()));
        self.replace(&mut execution, Wake::No).await.map(drop)
    }

    /// The inner error is the condition's own fault.
    async fn condition_holds(
        &self,
        handler: &Handler,
        payload: &Value,
    ) -> Result<Result<bool, String>> {
        let expanded = || expand_inline_json(payload.clone());
        Ok(match &handler.condition {
            Condition::Always => Ok(true),
            Condition::Member(name) => Ok(passes(&expanded()[name])),
            Condition::JavaScript(source) => {
                let value = self.scripts()?.evaluate(source, &Json::of(&expanded())).await?;
                value
                    .map(|value| passes(&value))
                    .map_err(|reason| format!("the condition {reason}"))
            }
        })
    }

    /// A handler's executions outlast the handler.
    pub async fn executions(
        &self,
        caller: &Caller,
        handler: &str,
        query: &ExecutionQuery,
    ) -> Result<Page<Value>> {
        caller.require(Permission::Administer)?;
        let source = self.shelved(&shelf_of(handler));
        let page = self.page(&source, &query.paging, |_, execution: &Execution| {
            query.status.is_none_or(|status| status == execution.status)
                && query.message_id.as_ref().is_none_or(|id| *id == execution.message.id)
        });
        Ok(page.await?.map(Execution::view))
    }
}
