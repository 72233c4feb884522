//! What waits, approvals and runs share: each is created once, closes once, and then owes deliveries.

mod create;
mod discharge;
mod read;
mod watchers;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use waitpoint_validation::action::Action;
use waitpoint_validation::{Choice, Json, Name, Stamp};

pub use read::Shown;
pub(crate) use watchers::Watchers;

use crate::deliveries::{Author, Cause};
use crate::events::Event;
use crate::ports::Item;
use crate::storage::{Filing, Position, Record, Shelf, identified};
use crate::{Engine, Error, Id, Kind, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", bound = "")]
pub struct Tracked<B: Body> {
    pub id: Id,
    pub(crate) nonce: u64,
    pub created_at: Stamp,
    pub created_by: Name,
    pub status: B::Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Stamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved_at: Option<Stamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cause: Option<Cause>,
    /// The run whose step it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Id>,
    /// A workflow made it. `created_by` is then only whoever published the event behind it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) unowned: bool,
    /// Callbacks that repeats of the create call added to `notify`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    added: Vec<Action>,
    /// It has closed, and what follows from that may not have been started yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    owes: bool,
    /// How many of its actions had been dealt with when a callback came late. Their deliveries may
    /// expire before that one's is started, and so cannot be relied on to tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    paid: Option<usize>,
    pub body: B,
}

/// What is particular to one kind of tracked record.
pub trait Body: Serialize + DeserializeOwned + Clone + Send + Sync + 'static {
    const KIND: Kind;
    /// The first is the open status, and the second the usual outcome.
    type Status: Choice + Serialize + DeserializeOwned + std::fmt::Debug + Send + Sync;

    fn notify(&self) -> &[Action];

    /// The request without `notify`, as compared under an idempotency key.
    fn request(&self) -> Value;

    /// The lists by key, approver or name in which it appears.
    fn labels(&self) -> Vec<Shelf>;

    /// Its own fields, as the API shows them.
    fn view(record: &Tracked<Self>) -> impl Serialize;

    /// The pointers that lead events to it while it is open.
    fn subscriptions(_record: &Tracked<Self>, _engine: &Engine) -> Vec<Item> {
        Vec::new()
    }

    /// Takes a closed record out of events' way.
    fn unsubscribe(
        record: &Tracked<Self>,
        engine: &Engine,
    ) -> impl Future<Output = Result<()>> + Send {
        engine.delete_all(record.subscription_keys(engine))
    }

    /// How much `make_whole` would fetch.
    fn bytes_elsewhere(&self) -> usize {
        0
    }

    /// Fetches what it has left in other records.
    fn make_whole(
        _record: &mut Tracked<Self>,
        _engine: &Engine,
    ) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Actions that come from a definition, and so run with an ADMIN's rights.
    fn inherited(&self) -> &[Action] {
        &[]
    }

    /// When it next needs attention while it is open: its creation time, if that is now.
    fn attention(record: &Tracked<Self>) -> Option<Stamp> {
        record.deadline
    }

    /// The event that closed it.
    fn event(&self) -> Option<&Event> {
        None
    }

    /// Deliveries that it started while it was open.
    fn earlier_deliveries(&self) -> Vec<Id> {
        Vec::new()
    }

    /// Whether `tidy` has anything to do, now that it has closed.
    fn needs_tidying(&self) -> bool {
        false
    }

    fn tidy(_record: &Tracked<Self>, _engine: &Engine) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    fn message_kind(status: Self::Status) -> String {
        format!("{}.{}", Self::KIND.noun(), status.word().to_ascii_lowercase())
    }

    /// The `data` of its closing message, as far as the action's author may read it.
    fn message_data(
        record: &Tracked<Self>,
        _engine: &Engine,
        _author: &Author,
    ) -> impl Future<Output = Result<Json>> + Send {
        async { Ok(Json::of(&record.data())) }
    }
}

impl<B: Body> Record for Tracked<B> {
    identified!(B::KIND);

    fn filing(&self) -> Filing {
        let due = match self.resolved_at {
            Some(closed) => self.owes.then_some(closed),
            None => Some(B::attention(self).unwrap_or(Stamp::NEVER)),
        };
        Filing {
            listed_at: Some(self.created_at),
            due,
            outcome: (self.status != B::Status::ALL[1]).then(|| self.status.word()),
            label: self.body.labels().into_iter().next(),
            kept_from: self.kept_from(),
        }
    }

    fn bytes_elsewhere(&self) -> usize {
        self.body.bytes_elsewhere()
    }
}

impl<B: Body> Tracked<B> {
    /// The id that a repeat of the same work gets again.
    pub(crate) fn id_from(parts: &[&str]) -> Id {
        Id::derived(B::KIND, parts)
    }

    pub fn is_open(&self) -> bool {
        self.resolved_at.is_none()
    }

    pub fn owner(&self) -> Option<&Name> {
        (!self.unowned).then_some(&self.created_by)
    }

    /// Whether its deadline has passed on every clock, for a process whose own says `now`.
    pub(crate) fn is_overdue(&self, engine: &Engine, now: Stamp) -> bool {
        self.deadline.is_some_and(|deadline| now >= engine.surely_after(deadline))
    }

    pub(crate) fn closed_at(&self) -> Stamp {
        self.resolved_at.unwrap_or(Stamp::NEVER)
    }

    /// When its retention began. It has none while it is open or owes work.
    pub(crate) fn kept_from(&self) -> Option<Stamp> {
        self.resolved_at.filter(|_| !self.owes)
    }

    pub(crate) fn position(&self) -> Position {
        Position::of_attempt(self.created_at, &self.id, self.nonce)
    }

    /// The only way in which a status changes.
    pub(crate) fn close(&mut self, status: B::Status, now: Stamp) {
        assert!(self.is_open(), "a closed record never changes");
        // Another process's clock may be a little ahead of this one's.
        let seen = self.body.event().map_or(self.created_at, |event| event.received_at);
        self.status = status;
        self.resolved_at = Some(now.max(self.created_at).max(seen));
        self.owes = self.actions().next().is_some()
            || self.parent.is_some()
            || self.body.needs_tidying()
            || self.body.labels().len() > 1;
    }

    /// The actions that its outcome calls for, each with a number that never changes.
    fn actions(&self) -> impl Iterator<Item = (usize, &Action)> {
        let all =
            self.body.inherited().iter().chain(self.body.notify()).chain(&self.added).enumerate();
        all.filter(|(_, action)| !self.is_open() && action.runs_on(self.status.word()))
    }

    /// The refusal for a request that came too late.
    pub(crate) fn already_closed(&self) -> Error {
        let (noun, status) = (B::KIND.noun(), self.status.word());
        Error::Closed(format!("the {noun} has already ended as {status}, at {}", self.closed_at()))
    }
}

/// Drops repeats, keeping the order.
pub(crate) fn distinct<T: PartialEq>(all: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for one in all {
        if !kept.contains(&one) {
            kept.push(one);
        }
    }
    kept
}
