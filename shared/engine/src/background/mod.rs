//! Work that no caller waits for: the change feed, timers and the sweep.
//!
//! A change or a timer is only a wake-up. Whatever it names is read again, and brought up to date.
//! Only an event need not be read, since it never changes.

mod jobs;
mod pulse;
mod replay;
mod set_aside;

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, join, join_all};
use waitpoint_validation::Stamp;

pub(crate) use jobs::Chore;
pub(crate) use set_aside::SetAside;

use crate::deliveries::Delivery;
use crate::ports::{Change, Item, Timer};
use crate::storage::{Position, Shelf, Span, Stored, decode, due_at, stored};
use crate::tracked::{Body, Tracked};
use crate::waits::Prompt;
use crate::{Engine, Error, Id, Kind, Result};

/// The kinds that can be due.
pub(crate) const TIMED_KINDS: &[Kind] = &[
    Kind::Run,
    Kind::Hold,
    Kind::Schedule,
    Kind::Wait,
    Kind::Approval,
    Kind::Delivery,
    Kind::Execution,
    Kind::Inbox,
    Kind::Probe,
    Kind::Job,
    Kind::SetAside,
];
const TIMERS_PER_READ: usize = 500;
/// A timer that is this early was set by a clock that runs ahead; an earlier one is out of date.
const TIMER_SLACK: Duration = Duration::from_secs(1);

impl Engine {
    /// Handles one record of the change feed. One that fails is set aside, to be retried without
    /// holding up the feed; an error here means that even that failed, so the record must come again.
    pub async fn on_change(&self, change: &Change) -> Result<()> {
        self.on_batched_change(change, None, None).await
    }

    /// The same for a feed that gives the item as it was written, or gave a whole batch at `received_at`.
    pub async fn on_batched_change(
        &self,
        change: &Change,
        written: Option<&Item>,
        received_at: Option<Stamp>,
    ) -> Result<()> {
        let Some(id) = Id::parse(&change.partition) else { return Ok(()) };
        let is_event = id.kind() == Some(Kind::Event);
        let handle = async {
            if let Some(Ok(event)) =
                written.filter(|item| is_event && self.is_live(item)).map(decode)
            {
                return self.fan_out(&event, received_at).await;
            }
            match self.live_item(&id).await? {
                // A later write brings a wake-up of its own.
                Some(item) if item.tag == change.tag || !item.wakes => self.wake(&id, &item).await,
                _ => Ok(()),
            }
        };
        match contained(handle).await {
            // A pulse that a timer retried would vouch for a feed that may have stopped since.
            Err(error) if !matches!(id.kind(), Some(Kind::SetAside | Kind::Pulse)) => {
                self.set_aside(&id, &error).await
            }
            result => result,
        }
    }

    /// Does whatever is due for a record. After an error the record is still due, and so is swept up again.
    pub async fn on_timer(&self, id: &Id) -> Result<()> {
        contained(async {
            let Some(item) = self.live_item(id).await? else { return Ok(()) };
            let Some(due) = due_at(&item).filter(|due| *due <= self.now() + TIMER_SLACK) else {
                return Ok(());
            };
            match id.kind() {
                Some(Kind::Delivery) => {
                    self.ports.clock.sleep_until(due).await;
                    self.attempt(stored(&item)?).await
                }
                Some(Kind::Probe) => {
                    self.ports.clock.sleep_until(due).await;
                    // Boxed, or every timer would carry a scan's state.
                    self.continue_probe(stored(&item)?).boxed().await
                }
                Some(Kind::Execution) => self.execute(stored(&item)?).boxed().await,
                Some(Kind::Inbox) => {
                    self.ports.clock.sleep_until(due).await;
                    self.poll(stored(&item)?).boxed().await
                }
                Some(Kind::SetAside) => self.retry_set_aside(stored(&item)?).await,
                _ => {
                    self.ports.clock.sleep_until(self.surely_after(due)).await;
                    self.wake(id, &item).await
                }
            }
        })
        .await
    }

    /// Sets a timer for everything that is due soon or overdue, and checks that the feed is alive.
    /// It has no lower bound, so nothing is forgotten however long the sweep was stopped.
    pub async fn sweep(&self) -> Result<()> {
        // Neither a failure nor a backlog in one kind may keep the others waiting.
        let kinds: Vec<_> = TIMED_KINDS.iter().map(|kind| self.sweep_kind(*kind)).collect();
        let (sent, swept) = join(self.send_pulse(), join_all(kinds)).await;
        swept.into_iter().chain([sent]).collect()
    }

    async fn sweep_kind(&self, kind: Kind) -> Result<()> {
        let strands = [Shelf::Due(kind).strand()];
        let mut span = Span::oldest_first(Stamp(0), self.now() + self.settings.timer_horizon);
        loop {
            let due = self.positions(&strands, &span, TIMERS_PER_READ).await?;
            let timer = |due: &Position| Some(Timer { id: due.id()?, at: due.stamp() });
            self.schedule(due.iter().filter_map(timer).collect()).await?;
            if !span.goes_on_after(&due, TIMERS_PER_READ) {
                return Ok(());
            }
        }
    }

    /// Boxed, because jobs and retries wake other records in their turn.
    fn wake<'a>(&'a self, id: &'a Id, item: &'a Item) -> BoxFuture<'a, Result<()>> {
        match id.kind() {
            Some(Kind::Event) => async { self.fan_out(&decode(item)?, None).await }.boxed(),
            Some(Kind::Wait) => {
                async { self.follow(stored(item)?, |wait| self.settle(wait, Prompt::Look)).await }
                    .boxed()
            }
            Some(Kind::Approval) => {
                async { self.follow(stored(item)?, |approval| self.tend_approval(approval)).await }
                    .boxed()
            }
            Some(Kind::Run) => {
                async { self.follow(stored(item)?, |run| self.advance(run)).await }.boxed()
            }
            Some(Kind::Hold) => {
                async { self.follow(stored(item)?, |hold| self.tend_hold(hold)).await }.boxed()
            }
            Some(Kind::Schedule) => async { self.fire(stored(item)?).await }.boxed(),
            Some(Kind::Job) => async { self.continue_job(stored(item)?).await }.boxed(),
            Some(Kind::Pulse) => async { self.receive_pulse(stored(item)?).await }.boxed(),
            // Of the deliveries that have ended, only a step's wakes anything.
            Some(Kind::Delivery) if item.wakes && due_at(item).is_none() => {
                async { self.advance_run(decode::<Delivery>(item)?.source()).await }.boxed()
            }
            Some(Kind::Delivery | Kind::Execution | Kind::Inbox | Kind::Probe | Kind::SetAside) => {
                self.set_timer(id, item).boxed()
            }
            _ => async { Ok(()) }.boxed(),
        }
    }

    async fn wake_by_id(&self, id: &Id) -> Result<()> {
        match self.live_item(id).await? {
            Some(item) => self.wake(id, &item).await,
            None => Ok(()),
        }
    }

    /// An open record is brought up to date and given its timer; a closed one pays what it owes.
    async fn follow<B: Body, F: Future<Output = Result<Stored<Tracked<B>>>>>(
        &self,
        record: Stored<Tracked<B>>,
        tend: impl FnOnce(Stored<Tracked<B>>) -> F,
    ) -> Result<()> {
        if !record.is_open() {
            return self.discharge(record).await;
        }
        if let Some(parent) = &record.parent
            && self.cancel_if_orphan(&record.id, parent).await?
        {
            return Ok(());
        }
        let record = tend(record).await?;
        // One that is busy has just been written, and goes on through the feed.
        let next = B::attention(&record).filter(|at| record.is_open() && *at != record.created_at);
        self.schedule(next.map(|at| Timer { id: record.id.clone(), at }).into_iter().collect())
            .await
    }

    async fn set_timer(&self, id: &Id, item: &Item) -> Result<()> {
        self.schedule(due_at(item).map(|at| Timer { id: id.clone(), at }).into_iter().collect())
            .await
    }
}

/// A panic is a bug in handling one record. It must not stop the others.
async fn contained(work: impl Future<Output = Result<()>>) -> Result<()> {
    let panicked = |_| Err(Error::Internal("handling the record panicked".to_owned()));
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(panicked)
}
