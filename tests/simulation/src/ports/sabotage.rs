//! Breaks one rule of the resume protocol from the outside, to show that the checks would notice.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use waitpoint_engine::ports::{
    Condition, Index, Item, Key, Outcome, Range, Store, StoreError, Write,
};
use waitpoint_validation::Stamp;

use super::FaultyStore;
use crate::scheduler::TaskId;

const LOG: &str = "l#";
const SUBSCRIPTIONS: &str = "s#";
const LAG: Duration = Duration::from_millis(500);

/// Each is named for the mistake.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// Queries of the log miss its latest entries.
    StaleRead,
    /// Log entries are written after their event.
    LogLast,
    /// Subscriptions are written after their wait.
    SubscribeLast,
    /// A new wait leaves no change record.
    NoWaitRecord,
    /// A worker's clock reading is of a moment after its reads.
    ClockLast,
    /// A second pass over the log sees only what the first one could.
    OnePass,
}

impl Rule {
    /// How far ahead a worker's clock reads. Its writes are held back by as much.
    pub fn lead(self) -> Duration {
        if self == Self::ClockLast { LAG } else { Duration::ZERO }
    }
}

pub struct Saboteur {
    store: FaultyStore,
    rule: Rule,
    hold: Duration,
    deferred: Mutex<BTreeMap<TaskId, Vec<Item>>>,
    /// The log of each partition, as a task first read it since its last write.
    first_pass: Mutex<BTreeMap<(TaskId, String), Vec<Item>>>,
}

impl Saboteur {
    pub fn new(store: FaultyStore, rule: Rule, hold: Duration) -> Self {
        Self { store, rule, hold, deferred: Mutex::default(), first_pass: Mutex::default() }
    }

    fn task(&self) -> TaskId {
        self.store.0.scheduler.current()
    }

    async fn whole_log(&self, range: &Range) -> Result<Vec<Item>, StoreError> {
        let (after, before) = (LOG.to_owned(), format!("{LOG}~"));
        self.store.query(&Range { after, before, limit: usize::MAX, ..range.clone() }).await
    }

    async fn stale_log(&self, range: &Range) -> Result<Vec<Item>, StoreError> {
        let seen_until = self.store.0.now() - LAG;
        let stamp = |entry: &Item| {
            let (start, _) = entry.key.sort.split_once("evt_")?;
            u64::from_str_radix(start.rsplit('#').next()?, 16).ok().map(Stamp)
        };
        let mut log = self.whole_log(range).await?;
        log.retain(|entry| stamp(entry).expect("a log entry holds a stamp") < seen_until);
        Ok(log)
    }

    async fn log_of_first_pass(&self, range: &Range) -> Result<Vec<Item>, StoreError> {
        let current = self.whole_log(range).await?;
        let reader = (self.task(), range.partition.clone());
        Ok(self.first_pass.lock().entry(reader).or_insert(current).clone())
    }
}

#[async_trait]
impl Store for Saboteur {
    fn shards(&self) -> u8 {
        self.store.shards()
    }

    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        self.store.get(keys).await
    }

    async fn query(&self, range: &Range) -> Result<Vec<Item>, StoreError> {
        let log = match self.rule {
            Rule::StaleRead if range.after.starts_with(LOG) => self.stale_log(range).await?,
            Rule::OnePass if range.after.starts_with(LOG) => self.log_of_first_pass(range).await?,
            _ => return self.store.query(range).await,
        };
        let within = |entry: &Item| range.after < entry.key.sort && entry.key.sort < range.before;
        Ok(log.into_iter().filter(within).take(range.limit).collect())
    }

    async fn query_index(&self, index: Index, range: &Range) -> Result<Vec<String>, StoreError> {
        self.store.query_index(index, range).await
    }

    async fn write(&self, mut writes: Vec<Write>) -> Result<Outcome, StoreError> {
        let task = self.task();
        self.first_pass.lock().retain(|(reader, _), _| *reader != task);
        if let (Rule::NoWaitRecord, Write::Put(item, Condition::Absent)) =
            (self.rule, &mut writes[0])
        {
            item.wakes &= !item.key.partition.starts_with("wait_");
        }
        self.store.0.sleep(self.hold).await;
        let outcome = self.store.write(writes).await?;
        let deferred = self.deferred.lock().remove(&task);
        if let Some(pointers) = deferred {
            self.store.apply(pointers, Vec::new()).await?;
        }
        Ok(outcome)
    }

    async fn apply(&self, puts: Vec<Item>, deletes: Vec<Key>) -> Result<(), StoreError> {
        let section = match self.rule {
            Rule::LogLast => LOG,
            Rule::SubscribeLast => SUBSCRIPTIONS,
            _ => return self.store.apply(puts, deletes).await,
        };
        let (late, puts): (Vec<_>, _) =
            puts.into_iter().partition(|item| item.key.sort.starts_with(section));
        if !late.is_empty() {
            self.deferred.lock().insert(self.task(), late);
        }
        self.store.apply(puts, deletes).await
    }

    async fn sync(&self) -> Result<(), StoreError> {
        self.store.sync().await
    }
}
