//! A workflow, as the API's description words it: what runs a list of events gives.

use std::time::Duration;

use serde_json::{Value, json};
use waitpoint_validation::Stamp;

use super::evidence::Event;
use super::model::{accepts, ending};
use crate::json::Fields;
use crate::workloads::runs::EMIT;

/// A step's status, and if it ran its actions, the ids of their `event` and then their `events`.
pub type StepOutcome<'a> = (&'a str, Vec<&'a str>);

pub struct Model<'a> {
    pub workflow: &'a Value,
    /// The config of the one task that waits.
    pub listen: &'a Value,
    pub events: &'a [Event],
    /// A deadline after this has not come.
    pub now: Stamp,
}

/// How far a run has got.
struct Run<'a> {
    key: &'a Value,
    deadline: Stamp,
    /// The current step's window opens here, and its timeout counts from `starts`.
    opens: Stamp,
    starts: Stamp,
    taken: Vec<&'a str>,
    passing: Option<&'a Event>,
}

/// What a step has found. `closing` is the event that ended it, if one has.
struct Found<'a> {
    status: &'a str,
    closing: Option<&'a Event>,
    events: Vec<Option<&'a str>>,
}

pub fn matches_any(step: &Value, field: &str, event: &Event) -> bool {
    step.list(field).iter().any(|wanted| accepts(wanted, &event.view))
}

fn timeout(of: &Value, from: Stamp) -> Stamp {
    of["timeoutSeconds"]
        .as_u64()
        .map_or(Stamp::NEVER, |seconds| from + Duration::from_secs(seconds))
}

impl<'a> Model<'a> {
    pub fn runs(&self) -> Vec<Vec<StepOutcome<'a>>> {
        self.first_steps().into_iter().map(|(run, first)| self.finish(run, first)).collect()
    }

    fn key_of(&self, event: &'a Event) -> &'a Value {
        &event.view[self.workflow.text("correlateBy")]
    }

    /// Each event joins the oldest run whose first step is still missing it, or else starts one.
    fn first_steps(&self) -> Vec<(Run<'a>, Found<'a>)> {
        let step = &self.workflow["steps"][0];
        let mut runs: Vec<(Run, Found)> = Vec::new();
        for event in self.events {
            let (key, skips) = (self.key_of(event), matches_any(step, "skipOn", event));
            let hits: Vec<_> =
                step.list("sources").iter().map(|source| accepts(source, &event.view)).collect();
            if !skips && !hits.contains(&true) {
                continue;
            }
            let missing = |(run, found): &(Run, Found)| {
                run.key == key
                    && found.closing.is_none()
                    && event.at <= run.deadline.min(timeout(step, run.starts))
                    && (skips
                        || hits.iter().zip(&found.events).any(|(hit, has)| *hit && has.is_none()))
            };
            let place = runs.iter().position(missing).unwrap_or_else(|| {
                let (deadline, at) = (timeout(self.workflow, event.at), event.at);
                let run =
                    Run { key, deadline, opens: at, starts: at, taken: Vec::new(), passing: None };
                runs.push((
                    run,
                    Found { status: "WAITING", closing: None, events: vec![None; hits.len()] },
                ));
                runs.len() - 1
            });
            let found = &mut runs[place].1;
            for (_, has) in hits.iter().zip(&mut found.events).filter(|(hit, _)| **hit) {
                has.get_or_insert(event.view.id());
            }
            if skips || step["combine"] == "ANY" || !found.events.contains(&None) {
                (found.status, found.closing) =
                    (if skips { "SKIPPED" } else { "RESUMED" }, Some(event));
            }
        }
        runs
    }

    fn finish(&self, mut run: Run<'a>, first: Found<'a>) -> Vec<StepOutcome<'a>> {
        let steps = self.workflow.list("steps");
        let (mut first, mut outcomes, mut rest) = (Some(first), Vec::new(), "PENDING");
        for step in steps {
            let is_task = step["task"].is_string();
            if is_task {
                (run.opens, run.passing) = (run.starts, None);
            }
            if step["task"] == EMIT {
                outcomes.push(("SUCCEEDED", Vec::new()));
                continue;
            }
            let wanted = if is_task { self.listen } else { step };
            let deadline = run.deadline.min(timeout(wanted, run.starts));
            let found = first.take().unwrap_or_else(|| self.wait(&run, wanted, deadline));
            let Some(closing) = found.closing else {
                outcomes
                    .push((if deadline < self.now { "TIMED_OUT" } else { "WAITING" }, Vec::new()));
                break;
            };
            run.starts = run.starts.max(closing.at);
            if is_task {
                outcomes.push(("SUCCEEDED", Vec::new()));
                continue;
            }
            let all = found.events.into_iter().flatten().filter(|_| step["combine"] == "ALL");
            let taken: Vec<_> = [closing.view.id()].into_iter().chain(all).collect();
            run.taken.extend(&taken);
            let skipped = found.status == "SKIPPED";
            (run.opens, run.passing) =
                (closing.at, Some(closing).filter(|_| skipped && step["onSkip"] == "PASS_ON"));
            outcomes.push(if skipped { ("SKIPPED", Vec::new()) } else { ("SUCCEEDED", taken) });
            if skipped && step["onSkip"] == "FINISH" {
                rest = "SKIPPED";
                break;
            }
        }
        outcomes.resize(steps.len(), (rest, Vec::new()));
        outcomes
    }

    /// A later step is a wait on the events of the run's key that it has not taken. A task's is on any key.
    fn wait(&self, run: &Run<'a>, wanted: &Value, deadline: Stamp) -> Found<'a> {
        if let Some(event) = run.passing.filter(|event| !matches_any(wanted, "sources", event)) {
            return Found { status: "SKIPPED", closing: Some(event), events: Vec::new() };
        }
        let mut wait = wanted.clone();
        (wait["createdAt"], wait["deadline"]) =
            (json!(run.opens.to_string()), json!(deadline.to_string()));
        let is_task = wanted["action"].is_string();
        let counts = |event: &&Event| match run.passing {
            _ if is_task => event.at > run.opens,
            Some(passing) if std::ptr::eq(passing, *event) => true,
            _ => self.key_of(event) == run.key && !run.taken.contains(&event.view.id()),
        };
        let ending = ending(&wait, self.events.iter().filter(counts));
        let closing = self.events.iter().find(|event| Some(event.view.id()) == ending.event);
        Found { status: ending.status, closing, events: ending.events }
    }
}
