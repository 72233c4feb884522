//! Plans: the versions of tasks and workflows. One never changes, so a run keeps the one it began with.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use waitpoint_validation::action::Action;
use waitpoint_validation::conductor::WorkflowDef;
use waitpoint_validation::task::Task;
use waitpoint_validation::workflow::Workflow;
use waitpoint_validation::{Name, Stamp};

use super::{Progress, Run};
use crate::definitions::{Definition, Spec};
use crate::ports::{Condition, Write};
use crate::storage::{Record, Wake, identified};
use crate::{Engine, Error, Id, Kind, Result};

const PLANS_CACHED: usize = 1024;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Plan {
    pub id: Id,
    /// The definition that it is a version of.
    pub definition: Id,
    pub name: Name,
    pub version: u32,
    pub created_at: Stamp,
    pub steps: Steps,
}

impl Record for Plan {
    identified!(Kind::Plan);
}

/// All that the runner needs to know about a kind of definition is in this type's methods.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Steps {
    Task(Box<Task>),
    Workflow(Workflow),
    Conductor(Box<WorkflowDef>),
}

impl Steps {
    pub fn names(&self) -> Vec<String> {
        match self {
            Self::Task(task) => vec![task.config.action.to_string()],
            Self::Conductor(workflow) => {
                workflow.tasks.iter().map(|task| task.reference.to_string()).collect()
            }
            Self::Workflow(workflow) => {
                workflow.steps.iter().map(|step| step.name.clone()).collect()
            }
        }
    }

    pub fn notify(&self) -> &[Action] {
        match self {
            Self::Task(task) => &task.notify,
            Self::Workflow(workflow) => &workflow.notify,
            Self::Conductor(_) => &[],
        }
    }

    /// How often a failed step is tried again, and after how long.
    pub fn retries(&self) -> (u32, Duration) {
        match self {
            Self::Task(task) => {
                (task.retries as u32, Duration::from_secs(task.retry_delay_seconds))
            }
            Self::Workflow(_) | Self::Conductor(_) => (0, Duration::ZERO),
        }
    }
}

impl Plan {
    pub fn id_of<S: Spec>(definition: &Definition<S>, version: u32) -> Id {
        Id::derived(
            Kind::Plan,
            &[definition.id(), &definition.secret.to_string(), &version.to_string()],
        )
    }

    pub fn of<S: Spec>(definition: &Definition<S>, version: u32, steps: Steps) -> Self {
        let (name, created_at) = (definition.name.clone(), definition.updated_at);
        Self {
            id: Self::id_of(definition, version),
            definition: definition.id().clone(),
            name,
            version,
            created_at,
            steps,
        }
    }

    pub fn write(&self, engine: &Engine) -> Write {
        engine.put(self, Wake::No, Condition::Always)
    }

    /// Does the run's current step, or finds how far it has got. It may be called any number of times.
    pub async fn work(&self, engine: &Engine, run: &Run) -> Result<Progress> {
        match &self.steps {
            Steps::Task(task) => engine.task_step(run, self, task).await,
            Steps::Workflow(workflow) => engine.workflow_step(run, workflow).await,
            Steps::Conductor(workflow) => engine.conductor_step(run, workflow).await,
        }
    }
}

#[derive(Default)]
pub(crate) struct PlanCache(Mutex<HashMap<Id, Arc<Plan>>>);

impl Engine {
    pub(crate) async fn plan(&self, id: &Id) -> Result<Arc<Plan>> {
        if let Some(plan) = self.plans.0.lock().get(id) {
            return Ok(plan.clone());
        }
        // It is written in one transaction with whatever names it, and may become readable a moment later.
        let missing = || Error::Unavailable(format!("{id} is not readable yet"));
        let plan = Arc::new(self.load::<Plan>(id).await?.ok_or_else(missing)?.record);
        let mut plans = self.plans.0.lock();
        if plans.len() >= PLANS_CACHED {
            plans.clear();
        }
        plans.insert(id.clone(), plan.clone());
        Ok(plan)
    }
}
