//! How a step ends, and the pure decision of what that means for its run.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use waitpoint_validation::limits::REASON_CHARS;
use waitpoint_validation::task::RunStatus;
use waitpoint_validation::wait::WaitStatus;
use waitpoint_validation::{Json, Stamp};

use super::{Links, StepStatus};
use super::{Output, OwnEvents, Run};
use crate::deliveries::Delivery;
use crate::events::Event;
use crate::waits::Wait;

const ERROR_CHARS: usize = 1000;

/// Where in time a step begins. It comes from stamps alone, never from when the runner got to it.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Anchor {
    /// Events count from here.
    pub opens: Stamp,
    /// The step may start, and its timeout counts, from here.
    pub starts: Stamp,
    /// The same, less the time that scans took. A task's events count from here.
    pub earliest: Stamp,
}

impl Anchor {
    pub fn at(stamp: Stamp) -> Self {
        Self { opens: stamp, starts: stamp, earliest: stamp }
    }

    /// With lookback, the event that ends a step may be older than the step.
    fn after(self, event: &Event) -> Self {
        let at = event.received_at;
        Self { opens: at, starts: at.max(self.starts), earliest: at.max(self.earliest) }
    }
}

/// What a look at the current step found.
pub(crate) enum Progress {
    /// `due` is when to look again if nothing wakes the run before.
    Pending {
        links: Links,
        due: Option<Stamp>,
    },
    Ended(Box<Ending>),
}

/// How a run goes on after a step that did not fail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Then {
    Next,
    /// The event that skipped this step goes on to the next.
    PassOn,
    SkipTheRest,
}

pub(crate) struct Ending {
    pub status: StepStatus,
    pub links: Links,
    pub output: Option<Json>,
    pub error: Option<String>,
    /// Whether another attempt is allowed, if the plan has retries left.
    pub may_retry: bool,
    /// Whether the run goes on although the step has failed.
    pub tolerated: bool,
    /// Where the next step, or the next attempt, begins.
    pub anchor: Anchor,
    pub event: Option<Event>,
    pub taken: Vec<u64>,
    /// How long a scan took.
    pub worked: Duration,
    pub own_events: Option<OwnEvents>,
    pub then: Then,
    pub log: Vec<String>,
    /// They are stored in the same transaction as the ending, so they start exactly once.
    pub deliveries: Vec<Delivery>,
}

impl Ending {
    pub fn new(status: StepStatus, at: Stamp) -> Self {
        Self {
            status,
            links: Links::default(),
            output: None,
            error: None,
            may_retry: false,
            tolerated: false,
            anchor: Anchor::at(at),
            event: None,
            taken: Vec::new(),
            worked: Duration::ZERO,
            own_events: None,
            then: Then::Next,
            log: Vec::new(),
            deliveries: Vec::new(),
        }
    }

    pub fn succeeded(at: Stamp, output: Json) -> Self {
        Self { output: Some(output), ..Self::new(StepStatus::Succeeded, at) }
    }

    /// A failure or a timeout that may be retried, or a cancellation.
    pub fn unsuccessful(status: StepStatus, at: Stamp, error: impl Into<String>) -> Self {
        Self {
            error: Some(error.into()),
            may_retry: status != StepStatus::Cancelled,
            ..Self::new(status, at)
        }
    }

    /// What a closed wait means for the step that made it.
    pub fn of_wait(wait: &Wait, began: Anchor) -> Self {
        let (at, deadline) = (wait.closed_at(), wait.deadline.unwrap_or(Stamp::NEVER));
        let by_event = |status, event: &Event| Self {
            output: Some(wait.body.outcome()),
            // Only the run's own event can be past the deadline, and that says nothing but how late it ran.
            anchor: if event.received_at > deadline { began } else { began.after(event) },
            event: Some(event.clone()),
            taken: wait.body.taken_nonces(),
            ..Self::new(status, at)
        };
        let ending = match (wait.status, wait.body.closing_event()) {
            (WaitStatus::Resumed, Some(event)) => by_event(StepStatus::Succeeded, event),
            (WaitStatus::Skipped, Some(event)) => by_event(StepStatus::Skipped, event),
            (WaitStatus::TimedOut, _) => {
                let error = format!("what it waited for had not come by {deadline}");
                Self::unsuccessful(StepStatus::TimedOut, deadline, error)
            }
            _ => Self::unsuccessful(StepStatus::Cancelled, at, "its wait was cancelled"),
        };
        Self { links: Links::to(&wait.id), ..ending }
    }
}

impl From<Ending> for Progress {
    fn from(ending: Ending) -> Self {
        Self::Ended(Box::new(ending))
    }
}

impl Run {
    pub(super) fn retries_after(&self, ending: &Ending, allowed: u32) -> bool {
        ending.may_retry && self.body.step().retried < allowed
    }

    /// Applies the current step's ending. `output` is the ending's, as it is stored.
    pub(super) fn end_step(
        &mut self,
        ending: &Ending,
        output: Option<Output>,
        retries: (u32, Duration),
        now: Stamp,
    ) {
        let (allowed, delay) = retries;
        let is_retried = self.retries_after(ending, allowed);
        let body = &mut self.body;
        ending.log.iter().for_each(|line| body.note(now, line));
        let step = &mut body.steps[body.current];
        if !ending.links.0.is_empty() {
            step.links = ending.links.clone();
        }
        let (name, status) = (step.name.clone(), ending.status);
        let reason = ending.error.as_ref().map_or_else(String::new, |error| format!(": {error}"));
        body.due = Some(self.created_at);
        body.worked += ending.worked;

        if is_retried {
            step.retried += 1;
            let attempt = step.retried;
            body.worked += delay;
            // Its window opens where the last one closed, so an event that comes in the pause is not lost.
            body.anchor = Anchor { starts: ending.anchor.starts + delay, ..ending.anchor };
            return body.note(
                now,
                &format!("attempt {attempt} {status}, retrying in {} s{reason}", delay.as_secs()),
            );
        }

        (step.status, step.ended_at, step.output) = (status, Some(now), output);
        step.error = ending.error.as_ref().map(|error| error.chars().take(REASON_CHARS).collect());
        step.deliveries = ending.deliveries.iter().map(|delivery| delivery.id.clone()).collect();
        body.note(now, &format!("step {name} {status}{reason}"));
        body.taken.extend(&ending.taken);
        body.own_events.extend(ending.own_events.clone());
        body.event = ending.event.clone().or(body.event.take());
        (body.anchor, body.passing) = (ending.anchor, ending.then == Then::PassOn);
        let outcome = match status {
            StepStatus::Failed if !ending.tolerated => RunStatus::Failed,
            StepStatus::TimedOut => RunStatus::TimedOut,
            StepStatus::Cancelled => RunStatus::Cancelled,
            _ if ending.then == Then::SkipTheRest || body.current + 1 == body.steps.len() => {
                body.steps[body.current + 1..]
                    .iter_mut()
                    .for_each(|later| later.status = StepStatus::Skipped);
                return self.close(RunStatus::Succeeded, now);
            }
            _ => {
                body.current += 1;
                body.steps[body.current].status = StepStatus::Waiting;
                return;
            }
        };
        body.error = ending.error.as_ref().map(|error| error.chars().take(ERROR_CHARS).collect());
        self.close(outcome, now);
    }
}
