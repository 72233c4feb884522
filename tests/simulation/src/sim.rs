//! What a scenario works with: a deployment, its clients' history, and the weather.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use futures::future::{Either, select};
use parking_lot::Mutex;
use serde_json::Value;
use waitpoint_engine::ports::Key;
use waitpoint_validation::Stamp;

use crate::check::{Checked, Promise, ensure};
use crate::client::Call;
use crate::host::Host;
use crate::workloads::conductor::{QUEUED, REMOVE_HANDLER};
use crate::workloads::runs::PUBLISH_TASK;
use crate::workloads::schedules;
use crate::world::World;

/// Two of these outlast the time after which the engine picks up a stalled job.
const RESTING_ROUND: Duration = Duration::from_secs(200);
const RESTING_ROUNDS: usize = 100;

pub struct Sim {
    pub host: Arc<Host>,
    /// In the order in which the calls ended.
    pub history: Mutex<Vec<Arc<Call>>>,
    /// Each account's key.
    pub keys: Mutex<BTreeMap<String, String>>,
    names: AtomicU64,
}

impl Deref for Sim {
    type Target = World;

    fn deref(&self) -> &World {
        &self.host.world
    }
}

impl Sim {
    pub fn new(world: &Arc<World>) -> Self {
        let (history, keys, names) = Default::default();
        Self { host: Host::start(world), history, keys, names }
    }

    /// A name that has not been used in this run.
    pub fn fresh(&self, prefix: &str) -> String {
        format!("{prefix}{}", self.names.fetch_add(1, Relaxed))
    }

    /// Starts a new history on the same definitions, whose names are those of the last one over again.
    pub fn forget(&self) {
        self.history
            .lock()
            .retain(|call| call.route.starts_with("PUT ") || call.route == PUBLISH_TASK);
        self.host.inbox.messages.lock().clear();
        self.host.destinations.received.lock().clear();
        self.names.store(0, Relaxed);
    }

    pub async fn linger(&self, longest: Duration) {
        self.sleep(self.dice.up_to(longest)).await;
    }

    /// Runs `clients` while faults strike. The faults go on for a while after them, to hit
    /// the work that they have left to the stream and the timers.
    pub async fn storm<T>(&self, clients: impl Future<Output = T>) -> T {
        let gap = self.profile.settings.timer_horizon * 2 / 5;
        let sweeps = async {
            self.linger(gap).await;
            loop {
                self.host.sweep().await;
                self.sleep(gap).await;
            }
        };
        let weather = async {
            let result = clients.await;
            self.sleep(gap).await;
            result
        };
        self.set_stormy(true);
        let (Either::Left((result, _)) | Either::Right((result, _))) =
            select(pin!(weather), pin!(sweeps)).await;
        self.set_stormy(false);
        result
    }

    /// Sweeps until nothing is left to do. Gives the time by which that was so.
    pub async fn rest(&self) -> Checked<Stamp> {
        schedules::switch_off(self).await;
        self.empty_the_inbox().await?;
        let mut quiet = 0;
        for _ in 0..RESTING_ROUNDS {
            let before = self.table.lock().progress;
            let was_idle =
                self.host.feed_is_idle() && !self.owes_a_delivery() && !self.has_a_run_due();
            self.host.sweep().await;
            self.sleep(RESTING_ROUND).await;
            quiet = if was_idle && self.table.lock().progress == before { quiet + 1 } else { 0 };
            if quiet == 2 {
                break;
            }
        }
        ensure!(quiet == 2, Promise::ComesToRest, "the engine is still writing");
        Ok(self.now())
    }

    /// A handler polls its queue for as long as it exists, so it goes once it has taken every message.
    async fn empty_the_inbox(&self) -> Checked {
        if !self.table.lock().holds_any("inbox_", |_| true) {
            return Ok(());
        }
        for _ in 0..RESTING_ROUNDS {
            if self.host.inbox.is_empty() {
                self.request(REMOVE_HANDLER).on(QUEUED).once(&Value::Null).await;
                break;
            }
            self.host.sweep().await;
            self.sleep(Duration::from_secs(20)).await;
        }
        ensure!(
            self.host.inbox.is_empty(),
            Promise::NoLostWakeUp,
            "a message is left in its queue"
        );
        Ok(())
    }

    /// A delivery that has failed often may be silent for an hour. Only one that has ended expires.
    fn owes_a_delivery(&self) -> bool {
        self.table.lock().holds_any("dlv_", |item| item.expires.is_none())
    }

    /// A run that never heard of its message's delivery looks for itself within a quarter of an hour.
    fn has_a_run_due(&self) -> bool {
        let soon = format!("{:015x}", (self.now() + Duration::from_secs(900)).0);
        let is_due = |place: &Key| place.partition.contains("#due#") && place.sort < soon;
        self.table.lock().holds_any("run_", |item| item.indexed.iter().flatten().any(is_due))
    }

    /// Lets a long time go by, with only as many sweeps as given.
    pub async fn pass(&self, time: Duration, sweeps: u32) {
        for _ in 0..sweeps {
            self.sleep(time / sweeps).await;
            self.host.sweep().await;
        }
    }
}
