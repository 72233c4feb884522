//! Showing tracked records: one, with a long poll, or a page of them.

use std::pin::pin;
use std::time::Duration;

use futures::future::{Either, select};
use serde::Serialize;
use serde_json::Value;
use waitpoint_validation::{Choice, Stamp, secrets};

use super::{Body, Tracked};
use crate::deliveries::{Delivery, DeliverySummary};
use crate::storage::{Shelf, Source, Stored};
use crate::{Engine, Page, Result};

/// How often a long poll looks again when another process may close the record: soon at first,
/// since most answers come quickly, and then seldom enough to cost little.
const FIRST_LOOK: Duration = Duration::from_millis(40);
const SLOWEST_LOOK: Duration = Duration::from_millis(500);

/// A record with its deliveries. It serialises as the API shows it.
#[derive(Debug, Clone)]
pub struct Shown<B: Body> {
    pub record: Tracked<B>,
    pub deliveries: Vec<DeliverySummary>,
    /// A create call found that it had been made before.
    pub duplicate: bool,
}

impl<B: Body> Tracked<B> {
    /// The record as a message's `data`: without `notify` and deliveries.
    pub fn data(&self) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Data<'a, V> {
            id: &'a str,
            status: &'static str,
            #[serde(flatten)]
            own: V,
            created_at: String,
            deadline: Option<String>,
            resolved_at: Option<String>,
        }
        Data {
            id: &self.id,
            status: self.status.word(),
            own: B::view(self),
            created_at: self.created_at.to_string(),
            deadline: self.deadline.as_ref().map(Stamp::to_string),
            resolved_at: self.resolved_at.as_ref().map(Stamp::to_string),
        }
    }
}

impl<B: Body> Serialize for Shown<B> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct View<'a, D> {
            #[serde(flatten)]
            data: D,
            notify: Vec<Value>,
            deliveries: &'a [DeliverySummary],
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            duplicate: bool,
        }
        // A step's actions are its definition's, which only an ADMIN may read.
        let own = if self.record.parent.is_none() { self.record.body.notify() } else { &[] };
        let mut notify = secrets::shown(own);
        notify.extend(secrets::shown(&self.record.added));
        View {
            data: self.record.data(),
            notify,
            deliveries: &self.deliveries,
            duplicate: self.duplicate,
        }
        .serialize(serializer)
    }
}

impl Engine {
    pub(crate) async fn show<B: Body>(&self, mut record: Tracked<B>) -> Result<Shown<B>> {
        B::make_whole(&mut record, self).await?;
        let earlier = record.body.earlier_deliveries().into_iter().map(|id| (id, None));
        let owed = record.actions().map(|(number, action)| {
            (record.delivery_id(number, action), Some(action.target.kind()))
        });
        let (ids, kinds): (Vec<_>, Vec<_>) = earlier.chain(owed).unzip();
        let stored = self.load_many::<Delivery>(&ids).await?;
        let summary =
            |((id, kind), stored): ((_, Option<_>), Option<Stored<Delivery>>)| match stored {
                Some(delivery) => Some(delivery.summary()),
                None => kind
                    .filter(|_| record.owes)
                    .map(|kind| DeliverySummary::about_to_start(id, kind, record.closed_at())),
            };
        let deliveries = ids.into_iter().zip(kinds).zip(stored).filter_map(summary).collect();
        Ok(Shown { record, deliveries, duplicate: false })
    }

    pub(crate) async fn show_page<B: Body>(
        &self,
        page: Page<Tracked<B>>,
    ) -> Result<Page<Shown<B>>> {
        page.then(|record| self.show(record)).await
    }

    /// The narrowest source for a list by status. Only the usual outcome has no index of its own.
    pub(crate) async fn by_status<B: Body>(&self, status: Option<B::Status>) -> Result<Source> {
        Ok(match status.filter(|status| *status != B::Status::ALL[1]) {
            Some(open) if open == B::Status::ALL[0] => self.open_records::<Tracked<B>>().await?,
            Some(outcome) => self.shelved(&Shelf::Outcome(B::KIND, outcome.word())),
            None => self.shelved(&Shelf::All(B::KIND)),
        })
    }

    /// The same for a list that may also be narrowed to a label. A few open records are quicker
    /// to sift than a label's whole history.
    pub(crate) async fn by_status_or<B: Body>(
        &self,
        status: Option<B::Status>,
        label: Option<Shelf>,
    ) -> Result<Source> {
        let Some(label) = label else { return self.by_status::<B>(status).await };
        if status == Some(B::Status::ALL[0])
            && let few @ Source::Known(_) = self.open_records::<Tracked<B>>().await?
        {
            return Ok(few);
        }
        Ok(self.shelved(&label))
    }

    /// Gives the record as soon as it closes, or once `patience` has run out. A timer may be late,
    /// so a record that is past its deadline is handed to `expire` rather than shown as open.
    pub(crate) async fn watch<B: Body, F: Future<Output = Result<Stored<Tracked<B>>>>>(
        &self,
        mut record: Stored<Tracked<B>>,
        patience: Duration,
        expire: impl Fn(Stored<Tracked<B>>) -> F,
    ) -> Result<Tracked<B>> {
        let (mut until, mut spent) = (self.now() + patience, None);
        let (mut pause, mut watch) = (FIRST_LOOK, None);
        loop {
            let mut overdue_at =
                record.deadline.map_or(Stamp::NEVER, |deadline| self.surely_after(deadline));
            if record.is_open() && self.now() >= overdue_at {
                record = expire(record).await?;
                overdue_at = self.now() + SLOWEST_LOOK;
            }
            let now = self.now();
            if !record.is_open() || now >= until || self.watchers.are_dismissed() {
                return Ok(record.record);
            }
            // A watch only hears of writes that come after it, so the first one is followed by a read.
            if watch.is_some() || self.settings.shared_store {
                let look = if self.settings.shared_store { now + pause } else { until };
                let alarm = self.ports.clock.sleep_until(look.min(until).min(overdue_at));
                let heard = watch.take().unwrap_or_else(|| self.watchers.watch(&record.id));
                // Stamps stand still while the machine's clock is behind them.
                let spent = spent.get_or_insert_with(|| self.ports.clock.pause(patience));
                if let Either::Right(_) = select(select(pin!(heard), alarm), spent).await {
                    until = now;
                }
                pause = SLOWEST_LOOK.min(pause * 3 / 2);
            }
            watch = Some(self.watchers.watch(&record.id));
            record = self.find(&record.id).await?;
        }
    }

    /// Ends every long poll now, with the record as it stands. For a host that is shutting down.
    pub fn dismiss_long_polls(&self) {
        self.watchers.dismiss();
    }
}
