//! Runs: a plan's steps, taken one after the other by the one runner.

mod ending;
mod own_events;
mod part;
mod plan;
mod requests;
mod runner;
mod step;
mod stop;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use waitpoint_validation::action::Action;
use waitpoint_validation::task::{NewRun, RunStatus};
use waitpoint_validation::{Json, Name, Stamp};

pub(crate) use ending::{Anchor, Ending, Progress, Then};
pub(crate) use own_events::OwnEvents;
pub(crate) use part::Output;
pub(crate) use plan::{Plan, PlanCache, Steps};
pub use step::{Links, Step, StepStatus};

use crate::events::Event;
use crate::storage::Shelf;
use crate::tracked::{Body, Tracked, distinct};
use crate::{Engine, Id, Kind, Result};

const LOG_LINES: usize = 100;
const LOG_LINE_CHARS: usize = 300;

pub type Run = Tracked<Running>;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Running {
    pub name: Name,
    pub version: u32,
    pub(crate) plan: Id,
    pub request: NewRun,
    /// The definition's own `notify`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) inherited: Vec<Action>,
    /// Its business and correlation keys, under which a timeline finds it.
    pub keys: Vec<String>,
    pub steps: Vec<Step>,
    /// The step that it is on, or ended on.
    pub(crate) current: usize,
    /// Where in time the current step begins.
    pub(crate) anchor: Anchor,
    /// A task's inbound event; in a workflow, the event that last ended a step.
    pub(crate) event: Option<Event>,
    /// That event skipped the step before, and goes on to this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) passing: bool,
    /// The events that its steps have taken, which no later step may take again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) taken: Vec<u64>,
    /// How long its scans and the pauses between its attempts took. The stream's lag is not in it.
    #[serde(default, skip_serializing_if = "Duration::is_zero")]
    pub(crate) worked: Duration,
    /// What the task steps before the current one published.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) own_events: Vec<OwnEvents>,
    /// The firing of a schedule that started it.
    pub(crate) firing: Option<Stamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) conductor: Option<crate::conductor::Context>,
    /// When the runner must look at it again, whatever else happens.
    pub(crate) due: Option<Stamp>,
    pub error: Option<String>,
    pub log: Vec<LogLine>,
    /// Set when it is read for somebody who may see its input, output and log.
    #[serde(skip)]
    pub revealed: Option<Revealed>,
}

#[derive(Debug, Clone)]
pub struct Revealed {
    pub output: Option<Json>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LogLine {
    pub at: Stamp,
    pub message: String,
}

impl Running {
    pub(crate) fn new(plan: &Plan, request: NewRun, begins: Stamp) -> Self {
        let mut steps: Vec<_> = plan.steps.names().into_iter().map(Step::pending).collect();
        steps[0].status = StepStatus::Waiting;
        Self {
            name: plan.name.clone(),
            version: plan.version,
            plan: plan.id.clone(),
            request,
            inherited: plan.steps.notify().to_vec(),
            keys: Vec::new(),
            steps,
            current: 0,
            anchor: Anchor::at(begins),
            event: None,
            passing: false,
            taken: Vec::new(),
            worked: Duration::ZERO,
            own_events: Vec::new(),
            firing: None,
            conductor: None,
            due: Some(begins),
            error: None,
            log: Vec::new(),
            revealed: None,
        }
    }

    pub(crate) fn step(&self) -> &Step {
        &self.steps[self.current]
    }

    /// A full log keeps its beginning and its end.
    pub(crate) fn note(&mut self, at: Stamp, message: &str) {
        if self.log.len() >= LOG_LINES {
            self.log.remove(LOG_LINES / 2);
        }
        self.log.push(LogLine { at, message: message.chars().take(LOG_LINE_CHARS).collect() });
    }
}

fn name_shelf(name: &str) -> Shelf {
    Shelf::label("run", name)
}

impl Body for Running {
    const KIND: Kind = Kind::Run;
    type Status = RunStatus;

    fn notify(&self) -> &[Action] {
        &self.request.notify
    }

    fn inherited(&self) -> &[Action] {
        &self.inherited
    }

    fn request(&self) -> Value {
        json!({"input": self.request.input.as_ref().map(Json::to_value), "inboundEventId": self.request.inbound_event_id})
    }

    fn labels(&self) -> Vec<Shelf> {
        distinct(
            [name_shelf(&self.name)].into_iter().chain(self.keys.iter().map(|key| Shelf::key(key))),
        )
    }

    fn view(run: &Run) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct View<'a> {
            name: &'a str,
            version: u32,
            error: Option<&'a str>,
            #[serde(flatten)]
            private: Option<Private<'a>>,
            steps: Vec<Value>,
            keys: &'a [String],
            #[serde(skip_serializing_if = "Option::is_none")]
            inbound_event_id: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            idempotency_key: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            parent_run_id: Option<&'a Id>,
            requested_by: &'a str,
        }
        #[derive(Serialize)]
        struct Private<'a> {
            input: Option<&'a Json>,
            output: Option<&'a Json>,
            log: Vec<Value>,
        }
        let body = &run.body;
        let log = || {
            body.log
                .iter()
                .map(|line| json!({"at": line.at.to_string(), "message": line.message}))
                .collect()
        };
        View {
            name: &body.name,
            version: body.version,
            error: body.error.as_deref(),
            private: body.revealed.as_ref().map(|Revealed { output }| Private {
                input: body.request.input.as_ref(),
                output: output.as_ref(),
                log: log(),
            }),
            steps: body.steps.iter().map(Step::view).collect(),
            keys: &body.keys,
            inbound_event_id: body.request.inbound_event_id.as_deref(),
            idempotency_key: body.request.idempotency_key.as_deref(),
            parent_run_id: run.parent.as_ref(),
            requested_by: &run.created_by,
        }
    }

    fn attention(run: &Run) -> Option<Stamp> {
        run.body.due
    }

    fn event(&self) -> Option<&Event> {
        self.event.as_ref()
    }

    fn earlier_deliveries(&self) -> Vec<Id> {
        let of_steps = self
            .steps
            .iter()
            .flat_map(|step| step.links.of(Kind::Delivery).into_iter().chain(&step.deliveries));
        of_steps.cloned().collect()
    }

    fn needs_tidying(&self) -> bool {
        self.steps.iter().any(|step| step.was_cut_short() || step.kept().any(Output::is_apart))
    }

    async fn tidy(run: &Run, engine: &Engine) -> Result<()> {
        engine.stop_children(run, "its run has ended").await?;
        engine.release_outputs(run).await
    }

    async fn message_data(
        run: &Run,
        engine: &Engine,
        author: &crate::deliveries::Author,
    ) -> Result<Json> {
        let mut run = run.clone();
        if engine.may_see_inside_runs(author).await? {
            engine.reveal(&mut run).await?;
        }
        Ok(Json::of(&run.data()))
    }
}
