//! A task's one step: publish, wait, ask or probe.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use waitpoint_validation::approval::{ApprovalStatus, NewApproval, Verdict};
use waitpoint_validation::event::NewEvent;
use waitpoint_validation::json::to_value;
use waitpoint_validation::schedule::Schedule;
use waitpoint_validation::task::{Task, TaskAction};
use waitpoint_validation::template::Renderer;
use waitpoint_validation::wait::NewWait;
use waitpoint_validation::{Json, Request};

use crate::approvals::Asking;
use crate::events::{Event, Origin};
use crate::probes::{ProbeOrder, ProbeResult};
use crate::runs::{Ending, Links, Plan, Progress, Run, StepStatus};
use crate::waits::{StepRules, Waiting};
use crate::{Engine, Kind, Result};

/// What `${…}` in a task's config can read.
pub(super) fn expression_data(run: &Run, task: &Task) -> Value {
    let date = Schedule::date(task.schedule.as_ref(), run.body.firing.unwrap_or(run.created_at));
    let event = to_value(&run.body.event.as_ref().map(Event::view));
    let input = run.body.request.input.as_ref().map_or(Value::Null, Json::to_value);
    Value::from_iter([("input", input), ("event", event), ("schedule", json!({"date": date}))])
}

fn filled<R: Request>(run: &Run, task: &Task) -> Result<R> {
    let request = Renderer::new(&expression_data(run, task)).request(task.config.template())?;
    Ok(R::from_json(&Json::of(&request))?)
}

fn output(field: &str, value: &impl Serialize) -> Json {
    Json::of(&std::collections::BTreeMap::from([(field, value)]))
}

impl Engine {
    pub(crate) async fn task_step(&self, run: &Run, plan: &Plan, task: &Task) -> Result<Progress> {
        let progress = match task.config.action {
            TaskAction::Publish => self.publish_step(run, task).await,
            TaskAction::WaitEvent => self.wait_step(run, task).await,
            TaskAction::WaitApproval => self.approval_step(run, task).await,
            TaskAction::ProbeFile => self.probe_step(run, plan, task).await,
        };
        match progress {
            Err(refusal) if !refusal.is_transient() => {
                Ok(Ending::unsuccessful(StepStatus::Failed, self.now(), refusal.to_string()).into())
            }
            progress => progress,
        }
    }

    async fn publish_step(&self, run: &Run, task: &Task) -> Result<Progress> {
        let mut request: NewEvent = filled(run, task)?;
        request.inbound_event_id = run.body.event.as_ref().map(|event| event.id.to_string());
        // The attempt is no part of this name, so no retry can publish a second time.
        let once = run.position();
        let origin = Origin {
            by: &run.created_by,
            cause: Some(run.lineage()),
            once: Some(once.as_str()),
            inbound: run.body.event.clone(),
        };
        let published = self.publish_from(origin, request).await?;
        let log = vec![format!(
            "published {}{}",
            published.event.id,
            published.repeat.map_or("", |_| " before")
        )];
        Ok(Ending { log, ..Ending::succeeded(self.now(), output("event", &published.view())) }
            .into())
    }

    async fn wait_step(&self, run: &Run, task: &Task) -> Result<Progress> {
        let anchor = run.body.anchor;
        let wait = match self.child::<Waiting>(run).await? {
            Some(wait) => wait.record,
            None => {
                let mut request: NewWait = filled(run, task)?;
                self.bind_source(&mut request).await?;
                let deadline = self.deadline_of(&request, anchor.starts)?;
                let mut draft = self
                    .draft_child(run, Waiting::of_step(request, StepRules::opening(anchor.opens)));
                draft.deadline = deadline;
                self.hand_over_late_events(run, &mut draft).await?;
                self.begin_wait(draft).await?
            }
        };
        if wait.is_open() {
            return Ok(Progress::Pending { links: Links::to(&wait.id), due: None });
        }
        // A task's `event` stays the inbound one.
        Ok(Ending { event: None, taken: Vec::new(), ..Ending::of_wait(&wait, anchor) }.into())
    }

    async fn approval_step(&self, run: &Run, task: &Task) -> Result<Progress> {
        let approval = match self.child::<Asking>(run).await? {
            Some(approval) => approval,
            None => {
                let request: NewApproval = filled(run, task)?;
                let (draft, refusal) = self
                    .draft_approval(request, |mut body| {
                        body.task = Some(run.body.name.clone());
                        self.draft_child(run, body)
                    })
                    .await?;
                refusal.map_or(Ok(()), Err)?;
                self.store_once(draft).await?.0
            }
        };
        let (links, at) = (Links::to(&approval.id), approval.closed_at());
        let ending = match approval.status {
            ApprovalStatus::Waiting => return Ok(Progress::Pending { links, due: None }),
            ApprovalStatus::Approved => Ending::new(StepStatus::Succeeded, at),
            ApprovalStatus::Rejected => {
                let against = approval
                    .body
                    .decisions
                    .iter()
                    .filter(|decision| decision.decision == Verdict::Reject);
                let against: Vec<&str> = against.map(|decision| &*decision.operator_id).collect();
                Ending {
                    may_retry: false,
                    ..Ending::unsuccessful(
                        StepStatus::Failed,
                        at,
                        format!("rejected by {}", against.join(", ")),
                    )
                }
            }
            ApprovalStatus::TimedOut => Ending::unsuccessful(
                StepStatus::TimedOut,
                at,
                "its approval was not decided in time",
            ),
            ApprovalStatus::Cancelled => {
                Ending::unsuccessful(StepStatus::Cancelled, at, "its approval was cancelled")
            }
        };
        Ok(Ending { links, output: Some(output("approval", &approval.data())), ..ending }.into())
    }

    async fn probe_step(&self, run: &Run, plan: &Plan, task: &Task) -> Result<Progress> {
        let (id, now) = (run.child_id(Kind::Probe), self.now());
        let order = ProbeOrder {
            id: id.clone(),
            run: run.id.clone(),
            task: plan.name.clone(),
            config: Json::of(task.config.template()),
            data: Json::of(&expression_data(run, task)),
            by: run.created_by.clone(),
            cause: run.lineage(),
        };
        if let Some(ProbeResult { outcome, log, took }) = self.probe(order).await? {
            let failed = |(status, error)| Ending::unsuccessful(status, now, error);
            return Ok(Ending {
                log,
                worked: took,
                ..outcome.map_or_else(failed, |output| Ending::succeeded(now, output))
            }
            .into());
        }
        let began = run.body.anchor.starts.max(run.created_at);
        let due = task.task_timeout_seconds.map(|seconds| began + Duration::from_secs(seconds));
        if due.is_none_or(|due| now < due) {
            return Ok(Progress::Pending { links: Links::default(), due });
        }
        let (status, reason) =
            (StepStatus::TimedOut, "the probe took longer than taskTimeoutSeconds");
        self.abandon_probe(&id, status, reason).await?;
        Ok(Ending::unsuccessful(status, now, reason).into())
    }
}
