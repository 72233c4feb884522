//! A task's definition, and requests to publish and run one.

mod config;
mod payload_text;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use config::{Config, TaskAction};

use crate::action::{Action, Occasion};
use crate::fields::stored_as_sent;
use crate::limits::{RETRIES, RETRY_DELAY_SECONDS, SUMMARY_CHARS, TIMEOUT_SECONDS};
use crate::schedule::Schedule;
use crate::template::Renderer;
use crate::{Fields, Invalid, Json, Request, choice};

choice! {
    pub enum RunStatus {
        Running = "RUNNING",
        Succeeded = "SUCCEEDED",
        Failed = "FAILED",
        TimedOut = "TIMED_OUT",
        Cancelled = "CANCELLED",
    }
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Task {
    pub description: Option<String>,
    pub config: Config,
    pub schedule: Option<Schedule>,
    pub task_timeout_seconds: Option<u64>,
    pub retries: u64,
    pub retry_delay_seconds: u64,
    pub notify: Vec<Action>,
}

stored_as_sent!(Task);

impl Request for Task {
    fn read(fields: &mut Fields) -> Self {
        Self {
            description: fields.get("description").text(SUMMARY_CHARS),
            config: Config::read(&fields.get("config").required()).unwrap_or_default(),
            schedule: Schedule::read(&fields.get("schedule")),
            task_timeout_seconds: fields.get("taskTimeoutSeconds").number(1..=TIMEOUT_SECONDS),
            retries: fields.get("retries").number(0..=RETRIES).unwrap_or(0),
            retry_delay_seconds: fields
                .get("retryDelaySeconds")
                .number(0..=RETRY_DELAY_SECONDS)
                .unwrap_or(10),
            notify: Action::read_list(&fields.get("notify"), Occasion::RunEnded),
        }
    }
}

/// Which version to publish: the latest, if none is named.
#[derive(Debug, Clone, Copy, Default)]
pub struct Publication(pub Option<u32>);

impl Request for Publication {
    fn read(fields: &mut Fields) -> Self {
        Self(fields.get("version").number(1..=u32::MAX.into()).map(|version| version as u32))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct NewRun {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inbound_event_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notify: Vec<Action>,
}

impl Request for NewRun {
    fn read(fields: &mut Fields) -> Self {
        Self {
            input: fields.get("input").payload(),
            inbound_event_id: fields.get("inboundEventId").key(),
            idempotency_key: fields.get("idempotencyKey").key(),
            notify: Action::read_list(&fields.get("notify"), Occasion::RunEnded),
        }
    }
}

impl NewRun {
    /// A run whose input is a template filled in from `data`, and then held to the limits.
    pub fn filled_in(template: Option<&Json>, data: &Value) -> Result<Self, Invalid> {
        let input = template.map(|template| Renderer::new(data).json(template)).transpose();
        let input = input.map_err(|reason| Invalid::field("input", reason))?;
        Self::parse(Json::of(&BTreeMap::from([("input", input)])).text().as_bytes())
    }
}
