//! Workflows: runs that events start, and that go from step to step on events with one key.

mod admit;
mod message;
mod step;
mod task_step;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use waitpoint_validation::action::Action;
use waitpoint_validation::workflow::{CorrelateBy, Work, Workflow};
use waitpoint_validation::{Name, Stamp};

pub(crate) use admit::Gathering;

use crate::definitions::{Definition, Spec};
use crate::events::{Intake, Listener, Listening};
use crate::ports::Write;
use crate::runs::{Plan, Steps};
use crate::storage::KeyKind;
use crate::{Engine, Error, Id, Kind, Result};

/// An event's claim on one version of a workflow.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Admission {
    workflow: Name,
    plan: Id,
    /// Set if the first step needs several events, which must then be admitted in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    gathers_by: Option<CorrelateBy>,
    /// An old or disabled version starts no runs, but those that it has still take their events.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    retired: bool,
}

fn key_kind(by: CorrelateBy) -> Option<KeyKind> {
    match by {
        CorrelateBy::CorrelationKey => Some(KeyKind::Correlation),
        CorrelateBy::BusinessKey => Some(KeyKind::Business),
        CorrelateBy::Nothing => None,
    }
}

impl Plan {
    fn workflow(&self) -> Result<&Workflow> {
        match &self.steps {
            Steps::Workflow(workflow) => Ok(workflow),
            _ => Err(Error::Internal(format!("{} is not a workflow's version", self.id))),
        }
    }
}

impl Definition<Workflow> {
    /// What an enabled version listens for; `retired_until` once it only lets its runs finish gathering.
    fn listening(&self, retired_until: Option<Stamp>) -> Option<Listening> {
        let first = self.spec.first_step();
        let admission = Admission {
            workflow: self.name.clone(),
            plan: Plan::id_of(self, self.state),
            gathers_by: first.gathers().then_some(self.spec.correlate_by),
            retired: retired_until.is_some(),
        };
        // Each version overwrites the last. Under a name of its own, it could become readable only
        // after the last had gone, and an event that came in between would start no run.
        let name =
            retired_until.map_or_else(|| Self::id_of(&self.name), |_| admission.plan.clone());
        let (name, matches) = (name.to_string(), first.wait().matches().cloned().collect());
        self.spec.enabled.then(|| Listening {
            name,
            listener: Listener { matches, intake: Intake::Workflow(admission) },
            until: retired_until,
        })
    }
}

impl Spec for Workflow {
    const KIND: Kind = Kind::Workflow;
    /// The version.
    type State = u32;

    fn actions(&self) -> Vec<(String, &[Action])> {
        let of_steps =
            self.steps.iter().enumerate().filter_map(|(number, step)| match &step.work {
                Work::Events(step) => Some((format!("steps[{number}].actions"), &step.actions[..])),
                Work::Task { .. } => None,
            });
        of_steps.chain([("notify".to_owned(), &self.notify[..])]).collect()
    }

    fn extras(workflow: &Definition<Self>) -> Value {
        json!({"version": workflow.state})
    }

    async fn prepare(
        engine: &Engine,
        old: Option<&Definition<Self>>,
        new: Option<&mut Definition<Self>>,
    ) -> Result<Vec<Write>> {
        let mut writes = Vec::new();
        if let Some(old) = old {
            let first = old.spec.first_step();
            let longest = Duration::from_secs(
                first.timeout_seconds.unwrap_or(u64::MAX).min(old.spec.timeout_seconds),
            );
            // The margin covers a run that a publish in flight is starting just now.
            let until = engine.now() + longest + Duration::from_secs(900);
            let retired = || old.listening(Some(until)).filter(|_| first.gathers());
            // It takes its own place, so that a full channel never refuses a deletion.
            writes = engine.relisten(retired(), retired()).await?;
        }
        let before = old.and_then(|old| old.listening(None));
        let Some(new) = new else {
            writes.extend(engine.relisten(before, None).await?);
            return Ok(writes);
        };
        for (number, step) in new.spec.steps.iter().enumerate() {
            if let Work::Events(step) = &step.work {
                engine.check_lookback(
                    &format!("steps[{number}].lookbackSeconds"),
                    step.lookback_seconds,
                )?;
            }
        }
        new.state += 1;
        writes.push(Plan::of(new, new.state, Steps::Workflow(new.spec.clone())).write(engine));
        writes.extend(engine.relisten(before, new.listening(None)).await?);
        Ok(writes)
    }
}
