//! A hold: one event in one source, from its arrival until it is claimed or timed out.
//!
//! Publish writes the hold's entries in the source's queues before the event. The record itself is
//! made by whoever needs it first, so a claim never depends on how far the stream has got.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use waitpoint_validation::action::Action;
use waitpoint_validation::json::to_value;
use waitpoint_validation::source::HoldStatus;
use waitpoint_validation::{Json, Name};

use crate::deliveries::Author;
use crate::events::Event;
use crate::ports::Item;
use crate::storage::{Channel, Position, Shelf, Stored, Strand, Wake};
use crate::tracked::{Body, Tracked};
use crate::{Engine, Id, Kind, Result};

pub type Hold = Tracked<Holding>;

/// A source as it stood when an event came.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Holder {
    pub source: Name,
    pub timeout_seconds: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Holding {
    pub source: Name,
    pub event: Event,
    pub claimed_by: Option<Id>,
    pub(super) handled: Option<Handled>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Handled {
    pub handler: Name,
    pub process: String,
    pub activity: String,
    pub actions: Vec<Action>,
}

/// The body of a queue entry: enough to make the hold from.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub event: Position,
    pub holder: Holder,
}

/// A source's channels for these keys, the most selective first.
pub(super) fn channels(
    source: &str,
    business: Option<&str>,
    correlation: Option<&str>,
) -> Vec<Channel> {
    Channel::all(&format!("@{source}"), business, correlation)
}

pub(super) fn queue(channel: &Channel) -> Strand {
    channel.section("held")
}

fn id_of(source: &str, event: &Event) -> Id {
    Hold::id_from(&[source, event.position().as_str()])
}

impl Holder {
    fn draft(&self, engine: &Engine, event: &Event) -> Hold {
        let body = Holding {
            source: self.source.clone(),
            event: event.kept(),
            claimed_by: None,
            handled: None,
        };
        let mut hold = engine.draft(&event.published_by, Some(id_of(&self.source, event)), body);
        // Whoever makes it must make the same one, which its entries already point to.
        (hold.created_at, hold.nonce) = (event.received_at, 0);
        hold.deadline =
            self.timeout_seconds.map(|seconds| event.received_at + Duration::from_secs(seconds));
        hold
    }

    pub fn queue_entries(&self, engine: &Engine, event: &Event) -> Vec<Item> {
        Holding::subscriptions(&self.draft(engine, event), engine)
    }
}

impl Holding {
    pub(super) fn channels(&self) -> Vec<Channel> {
        let request = &self.event.request;
        channels(&self.source, request.business_key.as_deref(), request.correlation_key.as_deref())
    }
}

pub(super) fn source_shelf(source: &str) -> Shelf {
    Shelf::label("source", source)
}

impl Body for Holding {
    const KIND: Kind = Kind::Hold;
    type Status = HoldStatus;

    fn notify(&self) -> &[Action] {
        &[]
    }

    fn inherited(&self) -> &[Action] {
        self.handled.as_ref().map_or(&[], |handled| &handled.actions)
    }

    fn request(&self) -> Value {
        Value::Null
    }

    fn labels(&self) -> Vec<Shelf> {
        vec![source_shelf(&self.source)]
    }

    fn view(hold: &Hold) -> impl Serialize {
        let Holding { source, event, claimed_by, handled } = &hold.body;
        Value::from_iter([
            ("eventSource", json!(source)),
            ("eventId", json!(event.id)),
            ("event", to_value(&event.view())),
            ("waitId", json!(claimed_by)),
            ("handler", json!(handled.as_ref().map(|handled| &handled.handler))),
        ])
    }

    fn subscriptions(hold: &Hold, engine: &Engine) -> Vec<Item> {
        let timeout_seconds =
            hold.deadline.map(|deadline| deadline.since(hold.created_at).as_secs());
        let entry = Entry {
            event: hold.body.event.position(),
            holder: Holder { source: hold.body.source.clone(), timeout_seconds },
        };
        hold.body
            .channels()
            .iter()
            .map(|channel| engine.pointer(queue(channel).key(&hold.position()), &entry, None))
            .collect()
    }

    fn event(&self) -> Option<&Event> {
        Some(&self.event)
    }

    fn message_kind(_: HoldStatus) -> String {
        "event.timed_out".to_owned()
    }

    async fn message_data(hold: &Hold, _: &Engine, _: &Author) -> Result<Json> {
        let (process, activity) =
            hold.body.handled.as_ref().map(|handled| (&handled.process, &handled.activity)).unzip();
        let event = ("event", to_value(&hold.body.event.view()));
        Ok(Json::of(&Value::from_iter([
            ("originatingProcess", json!(process)),
            ("originatingActivity", json!(activity)),
            event,
        ])))
    }
}

impl Engine {
    /// The event's hold in this source, made now if nobody has made it yet.
    pub(crate) async fn hold(&self, holder: &Holder, event: &Event) -> Result<Stored<Hold>> {
        self.insert(holder.draft(self, event), Wake::Yes).await
    }

    pub(crate) async fn hold_of(
        &self,
        source: &str,
        event: &Event,
    ) -> Result<Option<Stored<Hold>>> {
        self.load(&id_of(source, event)).await
    }
}
