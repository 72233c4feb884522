//! Replies: what a task update or a handler says of a task. One is kept in the run, with its step,
//! whether or not the task has begun, and the first that ends a task is final.

use std::time::Duration;

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use waitpoint_validation::conductor::{self, TaskStatus, Update};
use waitpoint_validation::{Json, Stamp};

use super::task_id;
use crate::access::Permission;
use crate::deliveries::Delivery;
use crate::operations::Deed;
use crate::runs::{Run, StepStatus};
use crate::storage::{Stored, Wake};
use crate::{Caller, Engine, Error, Id, Kind, Result};

/// A consumer's reply can overtake the record that its message was sent. An update waits this long
/// for that record, so that its caller finds the task completed.
const OVERTAKING: Duration = Duration::from_secs(3);
const OVERTAKING_PAUSE: Duration = Duration::from_millis(25);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Reply {
    pub update: Update,
    pub at: Stamp,
    /// By this a request knows its own reply again after a lost answer, and so does an action that is run twice.
    source: String,
}

impl Reply {
    pub fn applied_to(&self, mut output: Value) -> Value {
        match (output.as_object_mut(), self.update.output.to_value()) {
            (Some(fields), Value::Object(added)) if !self.update.replaces => fields.extend(added),
            (_, whole) => output = whole,
        }
        output
    }

    /// This reply on top of one that left the task in progress.
    fn after(mut self, earlier: Option<&Self>) -> Result<Self> {
        if let Some(earlier) = earlier {
            let output = conductor::data(&self.applied_to(earlier.update.output.to_value()));
            self.update.output = output.map_err(|reason| Error::invalid("outputData", reason))?;
            self.update.replaces |= earlier.update.replaces;
        }
        Ok(self)
    }
}

#[derive(Debug, Clone, Copy)]
pub enum TaskName<'a> {
    Id(&'a str),
    Reference {
        workflow: &'a str,
        reference: &'a str,
    },
    /// Whichever task the workflow is on.
    Current {
        workflow: &'a str,
    },
}

#[derive(Debug, Clone)]
pub struct Updated {
    pub workflow: Id,
    pub reference: String,
    /// `None` if the task has not begun.
    pub task: Option<Id>,
    /// False if the task or its workflow had already ended.
    pub taken: bool,
}

/// Who replies.
#[derive(Clone, Copy)]
pub(super) enum Replier<'a> {
    Caller(&'a Caller),
    Action(&'a str),
}

impl Engine {
    pub async fn update_task(
        &self,
        caller: &Caller,
        task: TaskName<'_>,
        update: Update,
    ) -> Result<Updated> {
        caller.require(Permission::Administer)?;
        let (mut run, number, taken) = self.reply(task, update, Replier::Caller(caller)).await?;
        let patience = self.now() + OVERTAKING;
        while taken && self.now() < patience && self.is_first_sending(&run, number).await? {
            self.ports.clock.sleep_until(self.now() + OVERTAKING_PAUSE).await;
        }
        if taken && run.is_open() && run.body.current == number {
            run = self.advance(self.find(&run.id).await?).await?;
        }
        self.updated(run.record, number, taken).await
    }

    async fn is_first_sending(&self, run: &Run, number: usize) -> Result<bool> {
        let Some(id) = run.body.steps[number].links.of(Kind::Delivery) else { return Ok(false) };
        Ok(self.load::<Delivery>(id).await?.is_some_and(|delivery| delivery.attempts == 0))
    }

    pub(super) async fn updated(&self, run: Run, number: usize, taken: bool) -> Result<Updated> {
        let (workflow, reference) = (run.id.clone(), run.body.steps[number].name.clone());
        let task =
            self.gather(run).await?.course()?.tasks().nth(number).map(|task| task.id.clone());
        Ok(Updated { workflow, reference, task, taken })
    }

    /// Gives the run, moved on, with the task's number and whether the reply was taken.
    pub(super) async fn reply(
        &self,
        task: TaskName<'_>,
        update: Update,
        replier: Replier<'_>,
    ) -> Result<(Stored<Run>, usize, bool)> {
        let (mut run, number) = self.named_task(task).await?;
        let source = match replier {
            Replier::Action(name) => name.to_owned(),
            Replier::Caller(_) => format!("{:x}", self.random()),
        };
        let reply = Reply { update, at: self.now(), source };
        loop {
            let step = &run.body.steps[number];
            let earlier = self.reply_to(&run, number).await?;
            let open =
                run.is_open() && matches!(step.status, StepStatus::Pending | StepStatus::Waiting);
            if !open
                || earlier
                    .as_ref()
                    .is_some_and(|first| first.update.status != TaskStatus::InProgress)
            {
                let own = earlier.is_some_and(|first| first.source == reply.source);
                return Ok((run, number, own));
            }
            let detail = format!("{} {}", step.name, reply.update.status);
            let note = match replier {
                Replier::Caller(caller) => {
                    Some(self.audit_write(caller, Deed::Updated, &run.id, Some(detail)))
                }
                Replier::Action(_) => None,
            };
            let kept =
                self.keep_output(&run, Json::of(&reply.clone().after(earlier.as_ref())?)).await?;
            let superseded = run.body.steps[number].reply.replace(kept.clone());
            // Due at once, so that the sweep moves the run on even if this process and the feed both fail.
            run.body.due = Some(run.created_at);
            if self.replace_with(&mut run, Wake::Yes, note.into_iter().collect()).await? {
                self.release_output(superseded.filter(|old| *old != kept).as_ref()).await?;
                return Ok((self.advance(run).await?, number, true));
            }
            run = self.find(&run.id).await?;
            if run.body.steps[number].reply.as_ref() != Some(&kept) {
                self.release_output(Some(&kept)).await?;
            }
            run = self.advance(run).await?;
        }
    }

    /// The run is brought up to date first: a task whose time has passed takes no reply.
    async fn named_task(&self, task: TaskName<'_>) -> Result<(Stored<Run>, usize)> {
        let run = match task {
            TaskName::Id(id) => self.run_of_task(id).await?,
            TaskName::Reference { workflow, .. } | TaskName::Current { workflow } => {
                self.conductor_run(workflow).await?
            }
        };
        let number = match task {
            TaskName::Id(id) => {
                task_id::number_in(&run, id).ok_or_else(|| Kind::Step.not_found(id))?
            }
            TaskName::Current { .. } => run.body.current,
            TaskName::Reference { reference, .. } => {
                let found = run.body.steps.iter().position(|step| step.name == reference);
                found.ok_or_else(|| {
                    Error::NotFound(format!("the workflow {} has no task {reference:.128}", run.id))
                })?
            }
        };
        Ok((self.advance(run).await?, number))
    }

    pub(super) async fn run_of_task(&self, task: &str) -> Result<Stored<Run>> {
        let missing = || Kind::Step.not_found(task);
        let run = self.load::<Run>(&task_id::run_of(task).ok_or_else(missing)?).await?;
        run.filter(|run| run.body.conductor.is_some()).ok_or_else(missing)
    }

    /// One entry for each task that has begun.
    pub(super) async fn replies(&self, run: &Run) -> Result<Vec<Option<Reply>>> {
        let reads: Vec<_> =
            (0..=run.body.current).map(|number| self.reply_to(run, number)).collect();
        try_join_all(reads).await
    }

    async fn reply_to(&self, run: &Run, number: usize) -> Result<Option<Reply>> {
        let damaged = |_| Error::Internal(format!("a reply in {} is damaged", run.id));
        let json = self.output(run.body.steps[number].reply.as_ref()).await?;
        json.map(|json| serde_json::from_str(json.text()).map_err(damaged)).transpose()
    }
}
