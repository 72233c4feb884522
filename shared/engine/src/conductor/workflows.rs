//! What callers do with workflows: start, read and terminate.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use waitpoint_validation::conductor::{self, OnRepeat, Options, Start, TaskType};
use waitpoint_validation::task::{NewRun, RunStatus};
use waitpoint_validation::template::{has_expression, roots};
use waitpoint_validation::{Json, Name};

use super::course::{expand, opening_scope, written_sink};
use super::{Context, Workflow};
use crate::access::Permission;
use crate::runs::{Plan, Run};
use crate::storage::{Shelf, Stored};
use crate::{Caller, Engine, Error, Id, Kind, Result};

impl Engine {
    pub async fn start_workflow(&self, caller: &Caller, mut start: Start) -> Result<Id> {
        let plan = match start.definition.take() {
            Some(inline) => {
                caller.require(Permission::Administer)?;
                let plan = Plan::of_conductor(inline, self.now());
                self.commit(vec![plan.write(self)]).await?;
                Arc::new(plan)
            }
            None => {
                caller.require(Permission::UseTask(&start.name))?;
                self.registered_plan(&start.name, start.version).await?
            }
        };
        let idempotency = start.idempotency.take();
        let id_for = |key: &str| Run::id_from(&["conductor", &caller.id, &plan.name, key]);
        let id = idempotency.as_ref().map(|(key, _)| id_for(key));
        let draft = self.draft_workflow(&caller.id, id, &plan, start)?;
        self.vet_chosen_sinks(caller, &draft, &plan)?;
        let (run, is_new) = self.store_once(draft).await?;
        if !is_new && idempotency.is_some_and(|(_, on_repeat)| on_repeat == OnRepeat::Fail) {
            return Err(Error::Conflict(format!("this idempotencyKey has started {}", run.id)));
        }
        Ok(self.advance(run).await?.record.id)
    }

    pub(super) fn draft_workflow(
        &self,
        by: &Name,
        id: Option<Id>,
        plan: &Plan,
        start: Start,
    ) -> Result<Run> {
        let (workflow, mut input) = (plan.conductor()?, start.input);
        for (name, default) in workflow.input_template.as_object().into_iter().flatten() {
            if input.get(name).is_none() {
                input[name] = default.clone();
            }
        }
        let mut request = NewRun::default();
        request.input =
            Some(conductor::data(&input).map_err(|reason| Error::invalid("input", reason))?);
        let mut run = self.draft_run(by, id, plan, request);
        run.deadline =
            workflow.timeout_seconds.map(|seconds| run.created_at + Duration::from_secs(seconds));
        run.body.keys.extend(start.correlation_id);
        run.body.conductor =
            Some(Context { task_to_domain: Json::of(&start.task_to_domain), event: None });
        Ok(run)
    }

    /// Refuses at once the sinks that the input alone chooses. Each task checks its own again.
    fn vet_chosen_sinks(&self, caller: &Caller, run: &Run, plan: &Plan) -> Result<()> {
        let workflow = plan.conductor()?;
        for task in workflow
            .tasks
            .iter()
            .filter(|task| task.kind == TaskType::Event && has_expression(&task.sink))
        {
            let read = roots(&task.sink.as_str().into()).unwrap_or_default();
            if read.iter().all(|root| root == "workflow")
                && let Ok((_, sink)) =
                    expand(&written_sink(task, &opening_scope(run, workflow)), &plan.name, task)
            {
                caller.vet_sink(&self.settings, &sink)?;
            }
        }
        Ok(())
    }

    pub async fn workflow(&self, caller: &Caller, id: &str) -> Result<Workflow> {
        caller.require(Permission::SeeInsideRuns)?;
        self.gather(self.conductor_run(id).await?.record).await
    }

    pub async fn workflow_status(
        &self,
        caller: &Caller,
        id: &str,
        options: &Options,
    ) -> Result<Value> {
        let run = self.conductor_run(id).await?.record;
        caller.require(Permission::UseTask(&run.body.name))?;
        self.gather(run).await?.status(options, caller.may(Permission::SeeInsideRuns))
    }

    /// Newest first.
    pub async fn correlated_workflows(
        &self,
        caller: &Caller,
        name: &str,
        key: &str,
        options: &Options,
    ) -> Result<Vec<Value>> {
        caller.require(Permission::SeeInsideRuns)?;
        let mut views = Vec::new();
        for run in self.whole_list::<Run>(&Shelf::key(key)).await? {
            if run.body.conductor.is_some()
                && *run.body.name == *name
                && (run.is_open() || options.include_closed)
            {
                views.push(self.gather(run).await?.view(options.include_tasks.unwrap_or(false))?);
            }
        }
        Ok(views)
    }

    pub async fn workflow_task(&self, caller: &Caller, id: &str) -> Result<Value> {
        caller.require(Permission::SeeInsideRuns)?;
        let workflow = self.gather(self.run_of_task(id).await?.record).await?;
        workflow.task(id)?.ok_or_else(|| Kind::Step.not_found(id))
    }

    pub async fn terminate_workflow(
        &self,
        caller: &Caller,
        id: &str,
        reason: Option<String>,
    ) -> Result<()> {
        caller.require(Permission::Administer)?;
        let reason = reason.unwrap_or_else(|| format!("{} terminated the workflow", caller.id));
        let run = self.stop(self.conductor_run(id).await?, &reason).await?;
        self.confirm_cancelled(caller, &run, RunStatus::Cancelled).await
    }

    pub(crate) async fn conductor_output(&self, run: &Run) -> Result<Json> {
        Ok(Json::of(&self.gather(run.clone()).await?.course()?.output()))
    }

    pub(super) async fn conductor_run(&self, id: &str) -> Result<Stored<Run>> {
        let missing = || Kind::Workflow.not_found(id);
        let run = self.load::<Run>(&Id::of_kind(Kind::Run, id).map_err(|_| missing())?).await?;
        run.filter(|run| run.body.conductor.is_some()).ok_or_else(missing)
    }

    pub(super) async fn gather(&self, run: Run) -> Result<Workflow> {
        Ok(Workflow {
            plan: self.plan(&run.body.plan).await?,
            replies: self.replies(&run).await?,
            run,
        })
    }
}
