//! A step's state, as its run keeps and shows it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use waitpoint_validation::{Stamp, choice};

use super::Output;
use crate::{Id, Kind};

choice! {
    pub enum StepStatus {
        Pending = "PENDING",
        Waiting = "WAITING",
        Succeeded = "SUCCEEDED",
        Skipped = "SKIPPED",
        Failed = "FAILED",
        TimedOut = "TIMED_OUT",
        Cancelled = "CANCELLED",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub name: String,
    pub status: StepStatus,
    /// How many attempts have failed.
    pub retried: u32,
    pub links: Links,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Stamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) output: Option<Output>,
    /// What was sent to it from outside, perhaps before it began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reply: Option<Output>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The deliveries of its actions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) deliveries: Vec<Id>,
}

/// The records through which a step does its work.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Links(pub Vec<Id>);

impl Links {
    pub(crate) fn to(id: &Id) -> Self {
        Self(vec![id.clone()])
    }

    pub fn of(&self, kind: Kind) -> Option<&Id> {
        self.0.iter().find(|id| id.kind() == Some(kind))
    }
}

impl Step {
    pub(super) fn pending(name: String) -> Self {
        Self {
            name,
            status: StepStatus::Pending,
            retried: 0,
            links: Links::default(),
            ended_at: None,
            output: None,
            reply: None,
            error: None,
            deliveries: Vec::new(),
        }
    }

    pub(super) fn kept(&self) -> impl Iterator<Item = &Output> {
        self.output.iter().chain(&self.reply)
    }

    /// Whether it may have left a record of its own open.
    pub(super) fn was_cut_short(&self) -> bool {
        matches!(self.status, StepStatus::TimedOut | StepStatus::Cancelled)
    }

    pub(super) fn view(&self) -> Value {
        let mut view = json!({"name": self.name, "status": self.status});
        for (field, kind) in
            [("waitId", Kind::Wait), ("approvalId", Kind::Approval), ("runId", Kind::Run)]
        {
            self.links.of(kind).into_iter().for_each(|id| view[field] = id.to_string().into());
        }
        self.error.iter().for_each(|error| view["error"] = error.as_str().into());
        if self.retried > 0 {
            view["attempts"] = (self.retried + 1).into();
        }
        self.ended_at.into_iter().for_each(|at| view["endedAt"] = at.to_string().into());
        view
    }
}
