//! Waits: a window in time, and the events that would close it.

mod by_key;
mod differences;
mod explain;
mod findings;
mod payloads;
mod requests;
mod settle;
mod step;
mod subscription;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use waitpoint_validation::Stamp;
use waitpoint_validation::action::Action;
use waitpoint_validation::json::to_value;
use waitpoint_validation::matching::{Combine, Match};
use waitpoint_validation::wait::{NewWait, WaitStatus};

pub use explain::{NearMiss, Reason};
use findings::Findings;
pub(crate) use settle::Prompt;
use settle::Scan;
pub(crate) use step::StepRules;
pub(crate) use subscription::{Place, Subscriber};

use crate::events::{Event, EventView};
use crate::ports::Item;
use crate::storage::Shelf;
use crate::tracked::{Body, Tracked};
use crate::workflows::Gathering;
use crate::{Engine, Kind, Result};

pub type Wait = Tracked<Waiting>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Waiting {
    pub request: NewWait,
    /// The events that it has taken, which it keeps beyond their own retention.
    #[serde(default, skip_serializing_if = "Findings::is_empty")]
    found: Findings,
    /// A pass over the log that was too long for one go.
    #[serde(skip_serializing_if = "Option::is_none")]
    scan: Option<Scan>,
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<StepRules>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gathering: Option<Gathering>,
    /// It claims from an event source, for an account that may use only some codes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) code_bound: bool,
    /// `by_key` explains these two.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    self_listed: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    rests: bool,
}

impl Waiting {
    fn new(request: NewWait) -> Self {
        Self {
            request,
            found: Findings::default(),
            scan: None,
            step: None,
            gathering: None,
            code_bound: false,
            self_listed: false,
            rests: false,
        }
    }

    pub fn closing_event(&self) -> Option<&Event> {
        self.found.closing()
    }

    /// `{event, events}`, as a wait and a step's output show them.
    fn result(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct View<'a> {
            event: Option<EventView<'a>>,
            events: Option<Vec<Option<EventView<'a>>>>,
        }
        let events = self
            .events()
            .map(|events| events.into_iter().map(|event| event.map(Event::view)).collect());
        View { event: self.closing_event().map(Event::view), events }
    }

    /// For `ALL`: the event of each source in order, or `None` while it is missing.
    pub fn events(&self) -> Option<Vec<Option<&Event>>> {
        let each = (0..self.request.sources.len()).map(|source| self.found.of_source(source));
        (self.request.combine == Some(Combine::All)).then(|| each.collect())
    }

    /// What it waits for, in the form in which that was asked.
    fn wanted(&self) -> Wanted<'_> {
        let NewWait { sources, combine, skip_on, timeout_seconds, lookback_seconds, .. } =
            &self.request;
        Wanted {
            event_source: self.request.event_source.as_deref(),
            only: sources.first().filter(|_| combine.is_none()),
            sources: combine.map(|_| &sources[..]),
            combine: *combine,
            skip_on,
            timeout_seconds: *timeout_seconds,
            deadline_at: self.request.deadline_at.map(|at| at.stamp().to_string()),
            lookback_seconds: *lookback_seconds,
            idempotency_key: self.request.idempotency_key.as_deref(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Wanted<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    event_source: Option<&'a str>,
    #[serde(flatten)]
    only: Option<&'a Match>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sources: Option<&'a [Match]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    combine: Option<Combine>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    skip_on: &'a [Match],
    timeout_seconds: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deadline_at: Option<String>,
    lookback_seconds: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    idempotency_key: Option<&'a str>,
}

impl Body for Waiting {
    const KIND: Kind = Kind::Wait;
    type Status = WaitStatus;

    fn notify(&self) -> &[Action] {
        &self.request.notify
    }

    fn request(&self) -> Value {
        to_value(&self.wanted())
    }

    fn labels(&self) -> Vec<Shelf> {
        self.keys().into_iter().filter(|_| !self.self_listed).map(Shelf::key).collect()
    }

    fn view(wait: &Wait) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct View<'a, R> {
            #[serde(flatten)]
            wanted: Wanted<'a>,
            #[serde(flatten)]
            result: R,
            created_by: &'a str,
            #[serde(skip_serializing_if = "Option::is_none")]
            run_id: Option<&'a str>,
        }
        View {
            wanted: wait.body.wanted(),
            result: wait.body.result(),
            created_by: &wait.created_by,
            run_id: wait.parent.as_deref(),
        }
    }

    fn subscriptions(wait: &Wait, engine: &Engine) -> Vec<Item> {
        subscription::items(wait, engine)
    }

    async fn unsubscribe(wait: &Wait, engine: &Engine) -> Result<()> {
        if wait.body.rests {
            return Ok(());
        }
        engine.retire_subscriptions(wait.subscription_keys(engine), wait.past_entries(engine)).await
    }

    fn bytes_elsewhere(&self) -> usize {
        self.found.events().map(Event::bytes_left).sum()
    }

    async fn make_whole(wait: &mut Wait, engine: &Engine) -> Result<()> {
        engine.fetch_payloads(wait).await
    }

    fn attention(wait: &Wait) -> Option<Stamp> {
        if wait.body.scan.is_some() { Some(wait.created_at) } else { wait.deadline }
    }

    fn event(&self) -> Option<&Event> {
        self.closing_event()
    }
}
