//! The engine: its ports and its settings. The use cases are in each feature's own module.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use waitpoint_validation::Stamp;
use waitpoint_validation::address::AllowedHost;

use crate::events::LONG_READS_AT_ONCE;
use crate::ports::{Clock, Entropy, Lister, Queue, Receiver, Scripts, Sender, Store, Timer};
use crate::runs::PlanCache;
use crate::storage::{RecentReads, Spread};
use crate::tracked::Watchers;
use crate::{Error, Result};

/// A process leaves out the ports that its work never reaches, and so need not link them.
#[derive(Clone)]
pub struct Ports {
    pub store: Arc<dyn Store>,
    pub clock: Arc<dyn Clock>,
    pub entropy: Arc<dyn Entropy>,
    /// Needed wherever the change feed is read or the sweep runs.
    pub queue: Option<Arc<dyn Queue>>,
    /// Needed wherever timers of the delivery lane run.
    pub sender: Option<Arc<dyn Sender>>,
    /// Needed wherever timers of the delivery lane run.
    pub receiver: Option<Arc<dyn Receiver>>,
    /// Needed wherever timers of the delivery lane run, and for the routes of event handlers.
    pub scripts: Option<Arc<dyn Scripts>>,
    /// Needed wherever timers of the probe lane run, and for the routes of file resources.
    pub lister: Option<Arc<dyn Lister>>,
}

impl Ports {
    pub fn new(store: Arc<dyn Store>, clock: Arc<dyn Clock>, entropy: Arc<dyn Entropy>) -> Self {
        Self {
            store,
            clock,
            entropy,
            queue: None,
            sender: None,
            receiver: None,
            scripts: None,
            lister: None,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Settings {
    /// How long events and closed records are kept.
    pub retention: Duration,
    /// The most by which any two processes' clocks may differ.
    pub clock_skew: Duration,
    /// Whether a publish settles a few waits before it answers. It is for speed alone.
    pub settle_on_publish: bool,
    /// What is due within this gets a timer. It must be longer than the gap between two sweeps.
    pub timer_horizon: Duration,
    /// Whether other processes use the same store. If so, long polls look again now and then,
    /// and a delivery is leased before it is attempted.
    pub shared_store: bool,
    /// Over how many partitions to spread a busy sequence, if more than the store's own number.
    pub shards: u8,
    /// The SHA-256 of the built-in `admin` account's key.
    pub admin_key_sha256: Option<[u8; 32]>,
    /// Where approval links point, without a slash at the end.
    pub public_url: String,
    pub allowed_hosts: Vec<AllowedHost>,
    /// The names of Waitpoint's own queues and functions, which are never a destination.
    pub reserved_targets: Vec<String>,
}

impl Settings {
    /// For many processes on one store, swept once a minute.
    pub fn distributed() -> Self {
        Self {
            retention: Duration::from_secs(30 * 86_400),
            clock_skew: Duration::from_millis(5),
            settle_on_publish: true,
            timer_horizon: Duration::from_secs(150),
            shared_store: true,
            shards: 1,
            admin_key_sha256: None,
            public_url: String::new(),
            allowed_hosts: Vec::new(),
            reserved_targets: Vec::new(),
        }
    }

    /// For one process with a store of its own, which never runs two timers for one id at once.
    pub fn single_process() -> Self {
        let timer_horizon = Duration::from_secs(30);
        Self {
            clock_skew: Duration::ZERO,
            timer_horizon,
            shared_store: false,
            ..Self::distributed()
        }
    }
}

pub struct Engine {
    pub(crate) ports: Ports,
    pub(crate) settings: Settings,
    pub(crate) watchers: Watchers,
    pub(crate) plans: PlanCache,
    pub(crate) recent: Mutex<RecentReads>,
    pub(crate) spread: OnceLock<Spread>,
    pub(crate) long_reads: [futures::lock::Mutex<()>; LONG_READS_AT_ONCE],
}

impl Engine {
    pub fn new(ports: Ports, settings: Settings) -> Self {
        Self {
            ports,
            settings,
            watchers: Watchers::default(),
            plans: PlanCache::default(),
            recent: Mutex::default(),
            spread: OnceLock::new(),
            long_reads: Default::default(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn now(&self) -> Stamp {
        self.ports.clock.now()
    }

    /// A host calls this before it gives any answer: what the answer tells of must be durable.
    pub async fn sync(&self) -> Result<()> {
        Ok(self.ports.store.sync().await?)
    }

    /// Unpredictable bits, for request ids and the like.
    pub fn random(&self) -> u64 {
        self.ports.entropy.random() as u64
    }

    pub(crate) fn sender(&self) -> Result<&dyn Sender> {
        present(&self.ports.sender, "send")
    }

    pub(crate) fn receiver(&self) -> Result<&dyn Receiver> {
        present(&self.ports.receiver, "read queues")
    }

    pub(crate) fn scripts(&self) -> Result<&dyn Scripts> {
        present(&self.ports.scripts, "run scripts")
    }

    pub(crate) fn lister(&self) -> Result<&dyn Lister> {
        present(&self.ports.lister, "list files")
    }

    /// 256 unpredictable bits in hex, for keys and sessions.
    pub fn secret_text(&self) -> String {
        let [high, low] = [(); 2].map(|()| self.ports.entropy.random());
        format!("{high:032x}{low:032x}")
    }

    /// The first moment at which every process's clock is past `stamp`.
    pub(crate) fn surely_after(&self, stamp: Stamp) -> Stamp {
        stamp + self.settings.clock_skew + Stamp::TICK
    }

    /// Waits until whatever the caller sends next, to any process, will get a later stamp.
    pub(crate) async fn outlast(&self, stamp: Stamp) {
        if !self.settings.clock_skew.is_zero() {
            self.ports.clock.sleep_until(self.surely_after(stamp)).await;
        }
    }

    /// Sets those timers that are near. A later sweep finds the others.
    pub(crate) async fn schedule(&self, mut timers: Vec<Timer>) -> Result<()> {
        let horizon = self.now() + self.settings.timer_horizon;
        timers.retain(|timer| timer.at <= horizon);
        match &self.ports.queue {
            Some(queue) if !timers.is_empty() => Ok(queue.schedule(timers).await?),
            _ => Ok(()),
        }
    }
}

fn present<'a, P: ?Sized>(port: &'a Option<Arc<P>>, work: &str) -> Result<&'a P> {
    port.as_deref().ok_or_else(|| Error::Internal(format!("this process cannot {work}")))
}
