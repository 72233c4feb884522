//! Conductor's workflows and event handlers.
//!
//! A workflow is a run on the one runner. An EVENT task is a delivery with the task's id. A handler
//! is a listener, or polls a queue; each message that it gets becomes an execution.

mod actions;
mod course;
mod definitions;
mod execution;
mod handlers;
mod inbox;
mod replies;
mod step;
mod task_id;
mod view;
mod workflows;

use serde::{Deserialize, Serialize};
use waitpoint_validation::Json;
use waitpoint_validation::conductor::WorkflowDef;

pub(crate) use handlers::Subscription;
pub use replies::{TaskName, Updated};
pub use view::Workflow;

use crate::runs::{Plan, Steps};
use crate::{Error, Result};

/// What a Conductor workflow is started with, besides its input.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Context {
    task_to_domain: Json,
    /// The name of the event whose handler started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<String>,
}

impl Plan {
    fn conductor(&self) -> Result<&WorkflowDef> {
        match &self.steps {
            Steps::Conductor(workflow) => Ok(workflow),
            _ => Err(Error::NotFound(format!("{} is not a Conductor workflow", self.name))),
        }
    }
}
