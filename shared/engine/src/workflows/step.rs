//! A workflow's steps. Every window and deadline here follows from the stamps of earlier events,
//! so a run comes out the same however late the runner gets to it.

use std::time::Duration;

use serde_json::{Map, Value, json};
use waitpoint_validation::json::to_value;
use waitpoint_validation::matching::Candidate;
use waitpoint_validation::task::{NewRun, RunStatus};
use waitpoint_validation::template::Renderer;
use waitpoint_validation::workflow::{EventStep, OnSkip, Work, Workflow};
use waitpoint_validation::{Invalid, Json, Stamp};

use super::key_kind;
use crate::deliveries::{Author, Cause, Delivery, Letter, Message, delivery_id};
use crate::events::Event;
use crate::runs::{Anchor, Ending, Links, Progress, Run, Running, StepStatus, Then};
use crate::storage::records::Stored;
use crate::tasks::{Start, wait_ending};
use crate::waits::{Prompt, StepRules, Wait, Waiting};
use crate::{Engine, Id, Kind, Result};

/// A message with more than this of earlier steps' events has them added only when it is sent.
const STEPS_IN_MESSAGE_BYTES: usize = 32 * 1024;

/// A publication or a probe ends whenever the runner gets to it, so it moves no window on.
fn after_task(began: Anchor, task: &Run, ended: Stamp) -> Anchor {
    let (opens, links) = (began.earliest, &task.body.step().links);
    let waited = links.of(Kind::Wait).or(links.of(Kind::Approval)).is_some();
    let earliest = if waited { task.body.anchor.earliest.max(opens) } else { opens };
    Anchor { opens, starts: ended, earliest }
}

impl Engine {
    pub(crate) async fn workflow_step(&self, run: &Run, workflow: &Workflow) -> Result<Progress> {
        let step = match &workflow.steps[run.body.current].work {
            Work::Task { task, input } => {
                return self.nested_task_step(run, task, input.as_ref()).await;
            }
            Work::Events(step) => step,
        };
        let mut ending = match self.await_events(run, workflow, step).await? {
            Progress::Ended(ending) => *ending,
            pending => return Ok(pending),
        };
        match (ending.status, step.on_skip) {
            (StepStatus::Succeeded, _) => {
                ending.deliveries = self.step_deliveries(run, step, &ending).await?
            }
            (StepStatus::Skipped, OnSkip::PassOn) => ending.then = Then::PassOn,
            (StepStatus::Skipped, OnSkip::Finish) => ending.then = Then::SkipTheRest,
            _ => {}
        }
        Ok(ending.into())
    }

    async fn await_events(
        &self,
        run: &Run,
        workflow: &Workflow,
        step: &EventStep,
    ) -> Result<Progress> {
        let (anchor, is_first) = (run.body.anchor, run.body.current == 0);
        let wait = match self.child::<Waiting>(run).await? {
            Some(wait) => wait.record,
            // It was stored in one transaction with the run, and its own wake-up comes here again.
            None if is_first && step.gathers() => {
                return Ok(Progress::Pending { links: run.body.step().links.clone(), due: None });
            }
            None => {
                let mut draft = self.draft_step_wait(run, workflow, step);
                if let Some(event) =
                    run.body.event.as_ref().filter(|_| is_first || run.body.passing)
                {
                    let candidate = Candidate::new(&event.request);
                    let is_source = step.sources.iter().any(|wanted| wanted.accepts(&candidate));
                    if !is_source || step.skip_on.iter().any(|wanted| wanted.accepts(&candidate)) {
                        let output =
                            Json::of(&json!({"event": to_value(&event.view()), "events": null}));
                        let taken = if is_first { vec![event.id.clone()] } else { Vec::new() };
                        return Ok(Ending {
                            output: Some(output),
                            anchor,
                            taken,
                            ..Ending::new(StepStatus::Skipped, anchor.starts)
                        }
                        .into());
                    }
                    draft.take(event, self.now());
                }
                // A step that the event in hand completes needs no stored wait.
                if !draft.is_open() {
                    return Ok(
                        Ending { links: Links::default(), ..wait_ending(&draft, anchor) }.into()
                    );
                }
                self.settle(self.store_once(draft).await?.0, Prompt::Look).await?.record
            }
        };
        Ok(if wait.is_open() {
            Progress::Pending { links: Links::to(&wait.id), due: None }
        } else {
            wait_ending(&wait, anchor).into()
        })
    }

    /// The current step's wait, narrowed to the run's key.
    pub(super) fn draft_step_wait(&self, run: &Run, workflow: &Workflow, step: &EventStep) -> Wait {
        let anchor = run.body.anchor;
        let shared = key_kind(workflow.correlate_by)
            .map(|kind| (kind, run.body.keys.first().cloned().unwrap_or_default()));
        let rules = StepRules {
            shared,
            excluded: run.body.taken.clone(),
            ..StepRules::opening(anchor.opens)
        };
        let mut wait = self.draft_child(run, Waiting::of_step(step.wait(), rules));
        let own = step.timeout_seconds.map(|seconds| anchor.starts + Duration::from_secs(seconds));
        wait.deadline = own.into_iter().chain(run.deadline).min();
        wait
    }

    async fn step_deliveries(
        &self,
        run: &Run,
        step: &EventStep,
        ending: &Ending,
    ) -> Result<Vec<Delivery>> {
        if step.actions.is_empty() {
            return Ok(Vec::new());
        }
        let mut data = self.step_data(run, run.body.current, ending.output.as_ref()).await?;
        let too_large = data["steps"].to_string().len() > STEPS_IN_MESSAGE_BYTES;
        if too_large {
            data["steps"].take();
        }
        let mut message =
            Message::new("step.succeeded".to_owned(), ending.anchor.starts, Json::of(&data));
        message.lacks_steps = too_large.then_some(run.body.current);
        let cause = Cause::deepest([run.cause.clone(), ending.event.as_ref().map(Event::cause)])
            .unwrap_or_else(|| run.lineage());
        let letter = Letter {
            source: run.id.clone(),
            message,
            author: Author::Definition(run.created_by.clone()),
            cause,
        };
        let delivery = |(number, action): (usize, &waitpoint_validation::action::Action)| {
            let id = delivery_id(&action.target, &[&run.attempt_name(), &number.to_string()]);
            Delivery::new(id, &action.target, &letter, self.now())
        };
        Ok(step.actions.iter().enumerate().map(delivery).collect())
    }

    /// `{runId, event, events, steps}` as of step `last`, whose output is `own` if it is not stored yet.
    async fn step_data(&self, run: &Run, last: usize, own: Option<&Json>) -> Result<Value> {
        let (mut steps, mut latest) = (Map::new(), Value::Null);
        for (number, step) in run.body.steps.iter().enumerate().take(last + 1) {
            let stored = self.output(step.output.as_ref()).await?;
            let output = stored
                .as_ref()
                .or(own.filter(|_| number == last))
                .map_or(Value::Null, Json::to_value);
            let mut entry = Map::from_iter([("event".to_owned(), output["event"].clone())]);
            if step.links.of(Kind::Run).is_some() {
                entry.insert("output".to_owned(), output);
            } else {
                latest = output;
            }
            steps.insert(step.name.clone(), entry.into());
        }
        let [event, events] = ["event", "events"]
            .map(|field| (field, latest.get_mut(field).map(Value::take).unwrap_or_default()));
        Ok(Value::from_iter([
            ("runId", run.id.to_string().into()),
            event,
            events,
            ("steps", steps.into()),
        ]))
    }

    /// The whole data of a step's message that was stored without the earlier steps.
    pub(crate) async fn full_step_data(&self, run: &Id, step: usize) -> Result<Json> {
        let run = self.find::<Run>(run).await?;
        Ok(Json::of(&self.step_data(&run, step, None).await?))
    }

    async fn nested_task_step(
        &self,
        run: &Run,
        task: &str,
        input: Option<&Json>,
    ) -> Result<Progress> {
        let (now, deadline) = (self.now(), run.deadline.unwrap_or(Stamp::NEVER));
        let child = match self.child::<Running>(run).await? {
            Some(child) => child,
            None => match self.start_nested(run, task, input).await {
                Ok(child) => child,
                Err(error) if error.is_transient() => return Err(error),
                Err(refusal) => {
                    return Ok(
                        Ending::unsuccessful(StepStatus::Failed, now, refusal.to_string()).into()
                    );
                }
            },
        };
        let mut child = self.advance(child).await?;
        // An event that came in time wins, though the stream may not have brought it to the wait yet.
        if child.is_open()
            && now >= self.surely_after(deadline)
            && let Some(wait) = self.child::<Waiting>(&child).await?
        {
            self.settle(wait, Prompt::Look).await?;
            child = self.advance(child).await?;
        }
        let links = Links([std::slice::from_ref(&child.id), &child.body.step().links.0].concat());
        if child.is_open() && now < self.surely_after(deadline) {
            return Ok(Progress::Pending { links, due: run.deadline });
        }
        // A wait's stamp says when it really ended, however late the runner saw that.
        let ended = if child.is_open() {
            Stamp::NEVER
        } else {
            child.body.anchor.starts.max(run.body.anchor.starts)
        };
        let unsuccessful = |status| {
            Ending::unsuccessful(
                status,
                ended,
                format!("the task {task}: {}", child.body.error.as_deref().unwrap_or_default()),
            )
        };
        // A wait is judged by stamps. Other work is not to blame if the runner began it too late.
        let had_its_chance = links.of(Kind::Wait).is_some() || child.created_at <= deadline;
        let ending = match child.status {
            _ if child.is_open() || (ended > deadline && had_its_chance) => Ending::unsuccessful(
                StepStatus::TimedOut,
                deadline,
                format!("the task {task} had not ended by {deadline}"),
            ),
            RunStatus::Failed => unsuccessful(StepStatus::Failed),
            RunStatus::TimedOut => unsuccessful(StepStatus::TimedOut),
            RunStatus::Cancelled => unsuccessful(StepStatus::Cancelled),
            RunStatus::Running | RunStatus::Succeeded => Ending {
                anchor: after_task(run.body.anchor, &child, ended),
                ..Ending::new(StepStatus::Succeeded, ended)
            },
        };
        Ok(Ending {
            links,
            output: self.output(child.body.step().output.as_ref()).await?,
            ..ending
        }
        .into())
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
            return Err(crate::Error::Conflict(reason));
        }
        let data = self.step_data(run, run.body.current - 1, None).await?;
        let input = input
            .map(|input| Renderer::new(&data).json(input))
            .transpose()
            .map_err(|reason| Invalid::field("input", reason))?;
        let inbound: Option<Event> = run.body.event.clone();
        let start = Start {
            request: NewRun::with_input(input.as_ref())?,
            inbound,
            cause: Some(cause),
            firing: None,
        };
        let plan = self.published_plan(task).await?;
        let mut child =
            self.draft_task_run(&run.created_by, Some(&[&run.attempt_name()]), &plan, start)?;
        // The event that ended the step before is not the task's to wait for.
        let anchor = run.body.anchor;
        child.body.anchor = Anchor { opens: anchor.earliest + Stamp::TICK, ..anchor };
        (child.parent, child.unowned) = (Some(run.id.clone()), true);
        Ok(self.store_once(child).await?.0)
    }
}
