//! Events: facts that were published, and never change.

mod fan_out;
mod intake;
mod listeners;
mod publish;
mod read;
mod storing;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use waitpoint_validation::event::NewEvent;
use waitpoint_validation::{Json, LocalTime, Name, Stamp};

pub(crate) use fan_out::FanOut;
pub(crate) use intake::Intake;
pub(crate) use listeners::{Listener, Listening};
pub(crate) use publish::Origin;
pub use publish::{Published, Repeat};
pub(crate) use read::LONG_READS_AT_ONCE;

use crate::deliveries::Cause;
use crate::storage::{Filing, Position, Record, identified};
use crate::{Engine, Id, Kind};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub id: Id,
    /// Tells it from a later event with its idempotency key, which gets its id once it has expired.
    pub(crate) nonce: u64,
    pub received_at: Stamp,
    pub published_by: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cause: Option<Cause>,
    pub request: NewEvent,
    /// What the definitions that were listening when it came want with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) intakes: Vec<Intake>,
    #[serde(skip_serializing_if = "Option::is_none")]
    loan: Option<Loan>,
}

/// A payload that a closed wait may leave with its event, in place of copying it.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Loan {
    bytes: usize,
    /// The event is kept a little longer than the retention, so that it outlasts the waits that it closes.
    from: Stamp,
    until: Stamp,
}

impl Loan {
    /// With less, the loan would take as much room as the payload.
    const OVER_BYTES: usize = 128;

    fn of(request: &NewEvent, received_at: Stamp, retention: Duration) -> Option<Self> {
        let bytes = request.payload.as_ref()?.text().len();
        let from = received_at + leeway(retention);
        (bytes > Self::OVER_BYTES).then_some(Self { bytes, from, until: from + retention })
    }
}

/// Ample for what an event causes at once, and small beside the retention.
fn leeway(retention: Duration) -> Duration {
    Duration::from_secs(600).min(retention / 100)
}

impl Record for Event {
    identified!(Kind::Event);

    fn filing(&self) -> Filing {
        Filing {
            listed_at: Some(self.received_at),
            kept_from: Some(self.loan.as_ref().map_or(self.received_at, |loan| loan.from)),
            ..Filing::default()
        }
    }
}

impl Event {
    pub(crate) fn position(&self) -> Position {
        Position::of_attempt(self.received_at, &self.id, self.nonce)
    }

    /// Events are ordered by stamp; two processes can draw the same one.
    pub(crate) fn precedes(&self, other: &Self) -> bool {
        (self.received_at, &self.id) < (other.received_at, &other.id)
    }

    /// A copy for another record to keep.
    pub(crate) fn kept(&self) -> Self {
        Self { intakes: Vec::new(), ..self.clone() }
    }

    /// Only the hold, run or execution that it made tells that it was taken in. Those may expire
    /// before it does, and it would then be claimed or run a second time.
    pub(crate) fn is_too_old_to_take_in(&self, engine: &Engine) -> bool {
        // A loan remembers the retention that it was stored under, which may have changed since.
        let retention = (self.loan.as_ref())
            .map_or(engine.settings.retention, |loan| loan.until.since(loan.from));
        engine.now() + leeway(retention) > self.received_at + retention
    }

    /// Whether the event's own record has its payload to lend for this long.
    pub(crate) fn lends_until(&self, needed: Stamp) -> bool {
        self.loan.as_ref().is_some_and(|loan| loan.until >= needed)
    }

    /// Makes a copy keep either its payload or its loan.
    pub(crate) fn borrow_payload(&mut self, borrow: bool) {
        if borrow { self.request.payload = None } else { self.loan = None }
    }

    /// The size of the payload that this copy has left with the event.
    pub(crate) fn bytes_left(&self) -> usize {
        self.loan.as_ref().filter(|_| self.request.payload.is_none()).map_or(0, |loan| loan.bytes)
    }

    pub(crate) fn cause(&self) -> Cause {
        self.cause.clone().unwrap_or_else(|| Cause::root(&self.id))
    }

    /// The event inside a message. A message outlives the event's own record, which may have expired.
    pub(crate) fn from_view(view: &serde_json::Value) -> Option<Self> {
        let text = |field: &str| view[field].as_str();
        Some(Self {
            id: Id::parse(text("id")?)?,
            nonce: 0,
            received_at: text("receivedAt")?.parse::<LocalTime>().ok()?.stamp(),
            published_by: text("publishedBy")?.parse().ok()?,
            cause: None,
            request: serde_json::from_str(Json::of(view).text()).ok()?,
            intakes: Vec::new(),
            loan: None,
        })
    }

    /// The event as the API shows it.
    pub fn view(&self) -> EventView<'_> {
        let request = &self.request;
        EventView {
            id: &self.id,
            event_code: &request.event_code,
            business_key: request.business_key.as_deref(),
            correlation_key: request.correlation_key.as_deref(),
            idempotency_key: request.idempotency_key.as_deref(),
            summary: request.summary.as_deref(),
            payload: request.payload.as_ref(),
            source_type: request.source_type.as_deref(),
            source_name: request.source_name.as_deref(),
            inbound_event_id: request.inbound_event_id.as_deref(),
            suppress_same_inbound: request
                .inbound_event_id
                .as_ref()
                .map(|_| request.suppress_same_inbound),
            occurred_at: request.occurred_at.unwrap_or_else(|| self.received_at.into()),
            received_at: self.received_at.to_string(),
            published_by: &self.published_by,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EventView<'a> {
    id: &'a str,
    event_code: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    business_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    correlation_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    idempotency_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<&'a str>,
    payload: Option<&'a Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    inbound_event_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    suppress_same_inbound: Option<bool>,
    occurred_at: LocalTime,
    received_at: String,
    published_by: &'a str,
}
