//! A workflow's steps that wait. Every window and deadline here follows from the stamps of earlier events,
//! so a run comes out the same however late the runner gets to it.

use std::time::Duration;

use serde_json::json;
use waitpoint_validation::Json;
use waitpoint_validation::json::to_value;
use waitpoint_validation::matching::Candidate;
use waitpoint_validation::workflow::{EventStep, OnSkip, Work, Workflow};

use super::key_kind;
use crate::events::Event;
use crate::runs::{Ending, Links, Progress, Run, StepStatus, Then};
use crate::storage::KeyKind;
use crate::waits::{StepRules, Wait, Waiting};
use crate::{Engine, Result};

/// The key that the run's events share; empty if they share its absence.
fn shared_key(run: &Run, workflow: &Workflow) -> Option<(KeyKind, String)> {
    Some((key_kind(workflow.correlate_by)?, run.body.keys.first().cloned().unwrap_or_default()))
}

/// Whether an event that a step is handed passes over it.
fn skips(step: &EventStep, event: &Event) -> bool {
    let candidate = Candidate::new(&event.request);
    !step.sources.iter().any(|wanted| wanted.accepts(&candidate))
        || step.skip_on.iter().any(|wanted| wanted.accepts(&candidate))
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
                match run.body.event.as_ref().filter(|_| is_first || run.body.passing) {
                    Some(event) if skips(step, event) => {
                        let output = json!({"event": to_value(&event.view()), "events": null});
                        return Ok(Progress::from(Ending {
                            output: Some(Json::of(&output)),
                            anchor,
                            taken: if is_first { vec![event.nonce] } else { Vec::new() },
                            ..Ending::new(StepStatus::Skipped, anchor.starts)
                        }));
                    }
                    Some(event) => draft.take(event, self.now()),
                    None => {}
                }
                // A step that the event in hand completes needs no stored wait.
                if !draft.is_open() {
                    let ending = Ending::of_wait(&draft, anchor);
                    return Ok(Ending { links: Links::default(), ..ending }.into());
                }
                self.hand_over_late_events(run, &mut draft).await?;
                self.begin_wait(draft).await?
            }
        };
        Ok(if wait.is_open() {
            Progress::Pending { links: Links::to(&wait.id), due: None }
        } else {
            Ending::of_wait(&wait, anchor).into()
        })
    }

    /// The current step's wait, narrowed to the run's key.
    pub(super) fn draft_step_wait(&self, run: &Run, workflow: &Workflow, step: &EventStep) -> Wait {
        let anchor = run.body.anchor;
        let rules = StepRules {
            shared: shared_key(run, workflow),
            excluded: run.body.taken.clone(),
            ..StepRules::opening(anchor.opens)
        };
        let mut wait = self.draft_child(run, Waiting::of_step(step.wait(), rules));
        let own = step.timeout_seconds.map(|seconds| anchor.starts + Duration::from_secs(seconds));
        wait.deadline = own.into_iter().chain(run.deadline).min();
        wait
    }
}
