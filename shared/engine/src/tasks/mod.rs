//! Tasks: versioned definitions of one step, and starting their runs.

mod schedule;
mod step;
mod versions;

use std::sync::Arc;

use serde_json::Value;
use waitpoint_validation::limits::KEY_CHARS;
use waitpoint_validation::task::{NewRun, Task};
use waitpoint_validation::template::{Renderer, as_text};
use waitpoint_validation::{Name, Stamp};

pub use schedule::ScheduleState;
pub use versions::Versions;

use crate::access::Permission;
use crate::deliveries::Cause;
use crate::events::Event;
use crate::runs::{Plan, Run, Running, Steps};
use crate::tracked::Shown;
use crate::{Caller, Engine, Error, Id, Kind, Result};

/// What a run of a task starts from.
pub(crate) struct Start {
    pub request: NewRun,
    pub inbound: Option<Event>,
    pub cause: Option<Cause>,
    pub firing: Option<Stamp>,
}

impl Plan {
    pub(crate) fn task(&self) -> Result<&Task> {
        match &self.steps {
            Steps::Task(task) => Ok(task),
            _ => Err(Error::Internal(format!("{} is not a task's version", self.id))),
        }
    }
}

fn vet_input(caller: &Caller, run: &Run, plan: &Plan) -> Result<()> {
    let task = plan.task()?;
    caller.vet_chosen_codes(task.config.template(), &step::expression_data(run, task))
}

impl Engine {
    pub async fn start_run(
        &self,
        caller: &Caller,
        task: &str,
        request: NewRun,
    ) -> Result<Shown<Running>> {
        caller.require(Permission::UseTask(task))?;
        caller.vet_actions(&self.settings, "notify", &request.notify)?;
        let id = request.idempotency_key.as_ref().map(|key| Run::id_from(&[&caller.id, task, key]));
        // A repeat finds its run even if the task or the inbound event has gone since.
        let first = match &id {
            Some(id) => self.load::<Run>(id).await?,
            None => None,
        };
        let (plan, inbound) = match &first {
            Some(first) => (self.plan(&first.body.plan).await?, None),
            None => (
                self.published_plan(task).await?,
                self.inbound_event(caller, request.inbound_event_id.as_deref()).await?,
            ),
        };
        let draft = self.draft_task_run(
            &caller.id,
            id,
            &plan,
            Start { request, inbound, cause: None, firing: None },
        )?;
        vet_input(caller, &draft, &plan)?;
        let (run, is_new) =
            self.create(draft, first.map(|first| Kind::Run.not_found(&first.id))).await?;
        let run = self.advance(run).await?;
        self.outlast(run.created_at).await;
        Ok(Shown { duplicate: !is_new, ..self.show_run(caller, run.record).await? })
    }

    /// Starts a run for the engine's own reasons, unless the one that `once` names exists. Its record's wake-up takes it on.
    /// Without an `owner`, whose own action starts it, a definition does, and `by` is only its requester.
    pub(crate) async fn start_once(
        &self,
        by: &Name,
        owner: Option<&Caller>,
        once: &str,
        task: &str,
        start: Start,
    ) -> Result<Id> {
        let id = Run::id_from(&[once]);
        if self.live_item(&id).await?.is_none() {
            let plan = self.published_plan(task).await?;
            let mut run = self.draft_task_run(by, Some(id.clone()), &plan, start)?;
            match owner {
                Some(owner) => vet_input(owner, &run, &plan)?,
                None => run.unowned = true,
            }
            self.store_once(run).await?;
        }
        Ok(id)
    }

    pub(crate) async fn published_plan(&self, task: &str) -> Result<Arc<Plan>> {
        let definition =
            self.defined::<Task>(task).await?.ok_or_else(|| Kind::Task.not_found(task))?;
        let unpublished = || {
            Error::Conflict(format!(
                "the task {task} has only drafts; POST /v1/tasks/{task}/publish first"
            ))
        };
        self.plan(&Plan::id_of(&definition, definition.state.published.ok_or_else(unpublished)?))
            .await
    }

    pub(crate) fn draft_task_run(
        &self,
        by: &Name,
        id: Option<Id>,
        plan: &Plan,
        start: Start,
    ) -> Result<Run> {
        let mut run = self.draft_run(by, id, plan, start.request);
        let cause =
            start.cause.or_else(|| start.inbound.as_ref().map(|event| Cause::root(&event.id)));
        run.cause = cause.map(|cause| cause.via(&plan.definition));
        (run.body.event, run.body.firing) = (start.inbound.as_ref().map(Event::kept), start.firing);
        let (task, mut keys) = (plan.task()?, Vec::new());
        let data = step::expression_data(&run, task);
        for field in ["businessKey", "correlationKey"] {
            // A key that cannot be filled in fails the step, which says why.
            let template = Value::from_iter([(field, task.config.template()[field].clone())]);
            let filled = Renderer::new(&data).request(&template).unwrap_or_default();
            keys.extend(Some(&filled[field]).filter(|key| !key.is_null()).map(as_text));
        }
        keys.retain(|key| key.chars().count() <= KEY_CHARS);
        run.body.keys = keys;
        Ok(run)
    }
}
