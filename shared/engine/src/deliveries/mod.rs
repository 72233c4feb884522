//! Deliveries: one message on its way to one action's target, at least once and under one id.

mod attempt;
mod author;
mod cause;
mod inward;
mod mail;
mod parcel;
mod retry;

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use waitpoint_validation::action::{Action, ActionType, DeliveryStatus, Target};
use waitpoint_validation::{Choice, Json, Stamp};

pub use author::Author;
pub(crate) use cause::Cause;
pub use retry::Retried;
pub(crate) use retry::Revival;

use crate::id::digest;
use crate::ports::Timer;
use crate::storage::{Filing, Record, Wake, identified};
use crate::{Engine, Id, Kind, Result};

const LANE_CHARS: usize = 6;

/// What is sent, such as `wait.resumed` with the wait as its data.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Message {
    pub kind: String,
    pub at: Stamp,
    pub data: Json,
    /// The step of a workflow whose earlier steps were too large to store here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lacks_steps: Option<usize>,
}

impl Message {
    pub fn new(kind: String, at: Stamp, data: Json) -> Self {
        Self { kind, at, data, lacks_steps: None }
    }
}

/// A message with its provenance, ready for any number of targets.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Letter {
    pub source: Id,
    pub message: Message,
    pub author: Author,
    pub cause: Cause,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    pub id: Id,
    pub created_at: Stamp,
    pub status: DeliveryStatus,
    pub attempts: u32,
    pub last_error: Option<String>,
    /// When the next attempt is due while it is pending; afterwards, when it ended.
    pub(crate) moves_at: Stamp,
    /// When this round of retries began, and how many attempts came before it.
    round: (Stamp, u32),
    leased_until: Option<Stamp>,
    action: Action,
    letter: Letter,
    /// Set if it is the work of this step of the run that is its source. Its data is then sent
    /// bare, and its end moves the run on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) step: Option<usize>,
}

impl Record for Delivery {
    identified!(Kind::Delivery);

    fn filing(&self) -> Filing {
        let pending = self.status == DeliveryStatus::Pending;
        Filing {
            listed_at: Some(self.created_at),
            due: pending.then_some(self.moves_at),
            outcome: (self.status == DeliveryStatus::Dead).then(|| self.status.word()),
            label: None,
            kept_from: (!pending).then_some(self.moves_at),
        }
    }
}

/// The id begins with a hash of the destination, so that a queue can tell lanes apart from ids alone.
pub(crate) fn id_in_lane(kind: Kind, destination: &str, name: &str) -> Id {
    Id::named(kind, &format!("{}{name}", &digest(&[destination])[..LANE_CHARS]))
}

pub(crate) fn delivery_id(target: &Target, parts: &[&str]) -> Id {
    id_in_lane(Kind::Delivery, &target.describe(), &digest(parts))
}

pub(crate) fn lane_of(id: &Id) -> &str {
    id.name().get(..LANE_CHARS).unwrap_or_default()
}

/// A delivery as the record that caused it shows it.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DeliverySummary {
    pub id: Id,
    #[serde(rename = "type")]
    pub kind: ActionType,
    pub status: DeliveryStatus,
    pub attempts: u32,
    pub last_error: Option<String>,
    pub next_attempt_at: Option<String>,
}

impl DeliverySummary {
    pub(crate) fn about_to_start(id: Id, kind: ActionType, since: Stamp) -> Self {
        let status = DeliveryStatus::Pending;
        Self {
            id,
            kind,
            status,
            attempts: 0,
            last_error: None,
            next_attempt_at: Some(since.to_string()),
        }
    }
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryView {
    #[serde(flatten)]
    pub summary: DeliverySummary,
    pub destination: String,
    pub message_type: String,
    pub record_id: Id,
    pub created_at: String,
}

impl Delivery {
    pub(crate) fn new(id: Id, target: &Target, letter: &Letter, now: Stamp) -> Self {
        Self {
            id,
            created_at: now,
            status: DeliveryStatus::Pending,
            attempts: 0,
            last_error: None,
            moves_at: now,
            round: (now, 0),
            leased_until: None,
            step: None,
            action: target.clone().into(),
            letter: Letter { cause: letter.cause.deeper(), ..letter.clone() },
        }
    }

    pub(crate) fn source(&self) -> &Id {
        &self.letter.source
    }

    pub fn summary(&self) -> DeliverySummary {
        DeliverySummary {
            id: self.id.clone(),
            kind: self.action.target.kind(),
            status: self.status,
            attempts: self.attempts,
            last_error: self.last_error.clone(),
            next_attempt_at: (self.status == DeliveryStatus::Pending)
                .then(|| self.moves_at.to_string()),
        }
    }

    pub fn view(&self) -> DeliveryView {
        DeliveryView {
            summary: self.summary(),
            destination: self.action.target.describe(),
            message_type: self.letter.message.kind.clone(),
            record_id: self.letter.source.clone(),
            created_at: self.created_at.to_string(),
        }
    }
}

impl Engine {
    /// Stores those that do not exist yet. Where there is a queue they go straight into it, which
    /// saves a trip through the stream.
    pub(crate) async fn start_deliveries(&self, deliveries: Vec<Delivery>) -> Result<()> {
        let wake = if self.ports.queue.is_some() { Wake::No } else { Wake::Yes };
        let inserts: Vec<_> =
            deliveries.into_iter().map(|delivery| self.insert(delivery, wake)).collect();
        let pending = try_join_all(inserts)
            .await?
            .into_iter()
            .filter(|stored| stored.status == DeliveryStatus::Pending);
        self.schedule(
            pending.map(|stored| Timer { at: stored.moves_at, id: stored.record.id }).collect(),
        )
        .await
    }
}
