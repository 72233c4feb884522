//! A workflow's steps that run a task.

use waitpoint_validation::task::{NewRun, RunStatus, TaskAction};
use waitpoint_validation::{Json, Stamp};

use crate::Kind;
use crate::runs::{Anchor, Ending, Links, Progress, Run, Running, StepStatus};
use crate::storage::Stored;
use crate::tasks::Start;
use crate::{Engine, Error, Result};

/// Where the step after a task begins. A task that waits ends at the stamp of what it waited for.
/// Any other runs whenever the stream gets to it, so only the time that its work took counts.
fn after_task(began: Anchor, task: &Run, waits: bool) -> Anchor {
    let (opens, ended) = (began.earliest, task.body.anchor);
    if waits {
        Anchor {
            opens,
            starts: ended.starts.max(began.starts),
            earliest: ended.earliest.max(opens),
        }
    } else {
        Anchor { opens, starts: began.starts + task.body.worked, earliest: opens }
    }
}

/// What a task's closed run means for its step, if it ended by the workflow's deadline or not.
fn ending_of(task: &Run, next: Anchor, deadline: Stamp) -> Ending {
    let (name, error) = (&task.body.name, task.body.error.as_deref().unwrap_or_default());
    let status = match task.status {
        _ if next.starts > deadline => {
            let error = format!("the task {name} had not ended by {deadline}");
            return Ending::unsuccessful(StepStatus::TimedOut, deadline, error);
        }
        RunStatus::Failed => StepStatus::Failed,
        RunStatus::TimedOut => StepStatus::TimedOut,
        RunStatus::Cancelled => StepStatus::Cancelled,
        RunStatus::Running | RunStatus::Succeeded => {
            return Ending { anchor: next, ..Ending::new(StepStatus::Succeeded, next.starts) };
        }
    };
    Ending::unsuccessful(status, next.starts, format!("the task {name}: {error}"))
}

impl Engine {
    pub(super) async fn nested_task_step(
        &self,
        run: &Run,
        task: &str,
        input: Option<&Json>,
    ) -> Result<Progress> {
        let (now, deadline) = (self.now(), run.deadline.unwrap_or(Stamp::NEVER));
        let child = match self.child::<Running>(run).await? {
            Some(child) => child,
            None => match self.start_nested(run, task, input).await {
                Err(refusal) if !refusal.is_transient() => {
                    let error = refusal.to_string();
                    return Ok(Ending::unsuccessful(StepStatus::Failed, now, error).into());
                }
                started => started?,
            },
        };
        let action = self.plan(&child.body.plan).await?.task()?.config.action;
        let waits = matches!(action, TaskAction::WaitEvent | TaskAction::WaitApproval);
        // Stopping a wait reads all of its window first, so an event that came in time still wins.
        let child = if waits && now >= self.surely_after(deadline) {
            self.stop(child, "its workflow took longer than its timeoutSeconds").await?
        } else {
            self.advance(child).await?
        };
        let links = Links([std::slice::from_ref(&child.id), &child.body.step().links.0].concat());
        if child.is_open() {
            return Ok(Progress::Pending { links, due: run.deadline.filter(|_| waits) });
        }
        Ok(Progress::from(Ending {
            links,
            output: self.output(child.body.step().output.as_ref()).await?,
            own_events: (!waits).then(|| self.own_events_of(&child)),
            ..ending_of(&child, after_task(run.body.anchor, &child, waits), deadline)
        }))
    }

    async fn start_nested(
        &self,
        run: &Run,
        task: &str,
        input: Option<&Json>,
    ) -> Result<Stored<Run>> {
        // No delivery lies between a task that publishes and a workflow that its event starts.
        let cause = run.lineage().deeper();
        if let Some(reason) = self.loop_limit(&cause).await? {
            return Err(Error::Conflict(reason));
        }
        let data = self.step_data(run, run.body.current - 1, None).await?;
        let start = Start {
            request: NewRun::filled_in(input, &data)?,
            inbound: run.body.event.clone(),
            cause: Some(cause),
            firing: None,
        };
        let plan = self.published_plan(task).await?;
        let mut child =
            self.draft_task_run(&run.created_by, Some(run.child_id(Kind::Run)), &plan, start)?;
        // The event that ended the step before is not the task's to wait for.
        let anchor = run.body.anchor;
        child.body.anchor = Anchor { opens: anchor.earliest + Stamp::TICK, ..anchor };
        child.body.own_events.clone_from(&run.body.own_events);
        (child.parent, child.unowned) = (Some(run.id.clone()), true);
        Ok(self.store_once(child).await?.0)
    }
}
