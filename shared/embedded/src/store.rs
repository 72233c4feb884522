//! The store port on fjall, with group commit.
//!
//! Writes gather in memory, where reads see them, and reach the disk as one atomic batch with one
//! sync. A crash therefore loses only the latest writes, and nobody has been told of those.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use fjall::{Database, KeyspaceCreateOptions, PersistMode, Slice};
use parking_lot::Mutex;
use tokio::sync::{Notify, SetOnce};
use waitpoint_engine::ports::{
    Change, Clock, Index, Item, Key, Outcome, Range, Store, StoreError, Tag, Write,
};
use waitpoint_validation::Stamp;

use crate::backup::Snapshot;
use crate::gaps::just_after;
use crate::table::Table;
use crate::{DataDirectory, OpenError, codec};

const CACHE_BYTES: u64 = 16 << 20;
const MEMTABLE_BYTES: u64 = 4 << 20;
/// The least that fjall takes. A restart replays up to this much.
const JOURNAL_BYTES: u64 = 64 << 20;

/// Beside the indexes' keys, which begin with a digit.
const FEED: u8 = b'f';
const LATEST_STAMP: &[u8] = b"stamp";

/// A change that stays in the feed, across restarts, until it is acknowledged.
#[derive(Debug, Clone)]
pub struct FeedRecord {
    pub change: Change,
    key: Slice,
}

pub struct EmbeddedStore {
    /// `None` once a commit has failed: what it held is gone, so nothing may build on it.
    state: Mutex<Option<State>>,
    failure: SetOnce<String>,
    changed: Notify,
    clock: OnceLock<Arc<dyn Clock>>,
    latest_stamp: Stamp,
    _directory: Arc<DataDirectory>,
}

struct State {
    database: Database,
    /// Records are large, and arrive nearly in key order; channel entries are small, and scattered.
    /// Kept apart, each compacts at its own cost.
    records: Table,
    channels: Table,
    indexes: Table,
    feed: VecDeque<FeedRecord>,
    feed_sequence: u64,
    commits: u64,
}

impl EmbeddedStore {
    pub fn open(path: &Path) -> Result<Arc<Self>, OpenError> {
        Self::open_in(Arc::new(DataDirectory::hold(path)?))
    }

    pub fn open_in(directory: Arc<DataDirectory>) -> Result<Arc<Self>, OpenError> {
        let (state, latest_stamp) =
            State::open(&directory.store_path()).map_err(|error| match error {
                fjall::Error::Io(error) => OpenError::Io(directory.path().to_owned(), error),
                other => OpenError::Damaged(directory.path().to_owned(), other.to_string()),
            })?;
        let (state, clock) = (Mutex::new(Some(state)), OnceLock::new());
        Ok(Arc::new(Self {
            state,
            failure: SetOnce::new(),
            changed: Notify::new(),
            clock,
            latest_stamp,
            _directory: directory,
        }))
    }

    /// No stored stamp is later than this, provided that `keep_time` was called in every run.
    pub fn latest_stamp(&self) -> Stamp {
        self.latest_stamp
    }

    /// Records this clock's time with every commit.
    pub fn keep_time(&self, clock: Arc<dyn Clock>) {
        self.clock.get_or_init(|| clock);
    }

    /// Returns, with the cause, once a commit has failed. The store must then be opened anew.
    pub async fn failed(&self) -> &str {
        self.failure.wait().await
    }

    /// Takes the changes that are waiting, oldest first.
    pub fn take_changes(&self, at_most: usize) -> Vec<FeedRecord> {
        self.with(|state| Ok(state.feed.drain(..at_most.min(state.feed.len())).collect()))
            .unwrap_or_default()
    }

    /// Returns once there may be changes to take.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    pub fn acknowledge(&self, record: FeedRecord) {
        if let Some(state) = self.state.lock().as_mut() {
            state.indexes.set(record.key, None, true);
        }
    }

    /// Everything that has been committed, and so everything that has been acknowledged.
    pub fn snapshot(&self) -> Result<Snapshot, StoreError> {
        self.with(|state| {
            let trees =
                [&state.records, &state.channels, &state.indexes].map(|table| table.tree.clone());
            Ok(Snapshot { view: state.database.snapshot(), trees })
        })
    }

    /// The trees that hold items, for reading without the lock.
    pub(crate) fn item_trees(&self) -> Result<[fjall::Keyspace; 2], StoreError> {
        self.with(|state| Ok([state.records.tree.clone(), state.channels.tree.clone()]))
    }

    fn with<T>(
        &self,
        work: impl FnOnce(&mut State) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let closed = || {
            StoreError(
                self.failure.get().cloned().unwrap_or_else(|| "the store is closed".to_owned()),
            )
        };
        work(self.state.lock().as_mut().ok_or_else(closed)?)
    }

    fn change<T>(
        &self,
        work: impl FnOnce(&mut State) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.with(|state| {
            work(state)
                .inspect(|_| state.feed.front().into_iter().for_each(|_| self.changed.notify_one()))
        })
    }
}

fn failed(error: fjall::Error) -> StoreError {
    match error {
        fjall::Error::Io(error) => StoreError(format!("the data directory failed: {error}")),
        other => StoreError(format!("the data directory failed: {other}")),
    }
}

/// The trees of records, channels and indexes.
pub(crate) fn open_trees(path: &Path) -> fjall::Result<(Database, [fjall::Keyspace; 3])> {
    let builder =
        Database::builder(path).cache_size(CACHE_BYTES).max_journaling_size(JOURNAL_BYTES);
    let database = builder.manual_journal_persist(true).open()?;
    let options = || {
        KeyspaceCreateOptions::default()
            .max_memtable_size(MEMTABLE_BYTES)
            .manual_journal_persist(true)
    };
    let tree = |name| database.keyspace(name, options);
    let trees = [tree("records")?, tree("channels")?, tree("indexes")?];
    Ok((database, trees))
}

impl State {
    fn open(path: &Path) -> fjall::Result<(Self, Stamp)> {
        let (database, trees) = open_trees(path)?;
        let [records, channels, indexes] = trees.map(Table::new);
        let number =
            |bytes: &[u8]| bytes.last_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes));
        let mut feed = VecDeque::new();
        for entry in indexes.tree.prefix([FEED]) {
            let (key, value) = entry.into_inner()?;
            let partition =
                String::from_utf8_lossy(&value[..value.len().saturating_sub(8)]).into_owned();
            feed.push_back(FeedRecord {
                change: Change { partition, tag: Tag(number(&value)) },
                key,
            });
        }
        let feed_sequence = feed.back().map_or(0, |last| number(&last.key));
        let latest_stamp = Stamp(indexes.tree.get(LATEST_STAMP)?.map_or(0, |bytes| number(&bytes)));
        Ok((
            Self { database, records, channels, indexes, feed, feed_sequence, commits: 0 },
            latest_stamp,
        ))
    }

    fn table(&mut self, partition: &str) -> &mut Table {
        if partition.contains('#') { &mut self.channels } else { &mut self.records }
    }

    fn get(&mut self, key: &Key) -> Result<Option<Item>, StoreError> {
        let bytes = self
            .table(&key.partition)
            .get(&codec::key(&key.partition, &key.sort))
            .map_err(failed)?;
        bytes.map(|bytes| codec::item(key.clone(), &bytes)).transpose()
    }

    /// Replaces an item together with its index entries and its change record. It cannot fail halfway.
    fn set(&mut self, key: &Key, old: Option<&Item>, new: Option<&Item>) {
        self.table(&key.partition).set(
            codec::key(&key.partition, &key.sort),
            new.map(codec::value),
            old.is_some(),
        );
        for index in Index::ALL {
            let [before, after] =
                [old, new].map(|item| item.and_then(|item| item.indexed[index as usize].as_ref()));
            if before != after {
                let entry = |place: &Key| codec::index_key(index, &place.partition, &place.sort);
                before.into_iter().for_each(|place| self.indexes.set(entry(place), None, true));
                after
                    .into_iter()
                    .for_each(|place| self.indexes.set(entry(place), Some(Slice::from([])), false));
            }
        }
        if let Some(item) = new.filter(|item| item.wakes) {
            self.feed_sequence += 1;
            let feed_key = Slice::from([&[FEED][..], &self.feed_sequence.to_be_bytes()].concat());
            let value = [key.partition.as_bytes(), &item.tag.0.to_be_bytes()].concat();
            self.indexes.set(feed_key.clone(), Some(value.into()), false);
            self.feed.push_back(FeedRecord {
                change: Change { partition: key.partition.clone(), tag: item.tag },
                key: feed_key,
            });
        }
    }

    fn has_pending(&self) -> bool {
        [&self.records, &self.channels, &self.indexes].into_iter().any(Table::has_pending)
    }

    fn commit(&mut self, now: Option<Stamp>) -> fjall::Result<()> {
        let mut batch = self.database.batch().durability(Some(PersistMode::SyncData));
        for table in [&mut self.records, &mut self.channels, &mut self.indexes] {
            table.drain_into(&mut batch);
        }
        if let Some(now) = now {
            batch.insert(&self.indexes.tree, LATEST_STAMP, now.0.to_be_bytes());
        }
        self.commits += 1;
        batch.commit()
    }
}

#[async_trait]
impl Store for EmbeddedStore {
    fn shards(&self) -> u8 {
        1
    }

    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        self.with(|state| keys.iter().map(|key| state.get(key)).collect())
    }

    async fn query(&self, range: &Range) -> Result<Vec<Item>, StoreError> {
        let [after, before] =
            [&range.after, &range.before].map(|sort| codec::key(&range.partition, sort));
        let scan = |state: &mut State| {
            state
                .table(&range.partition)
                .scan(just_after(&after), before, range.descending, range.limit)
                .map_err(failed)
        };
        self.with(scan)?
            .iter()
            .map(|(key, value)| codec::item(codec::split_key(key)?, value))
            .collect()
    }

    async fn query_index(&self, index: Index, range: &Range) -> Result<Vec<String>, StoreError> {
        let [after, before] = [&range.after, &range.before]
            .map(|sort| codec::index_key(index, &range.partition, sort));
        let scan = |state: &mut State| {
            state
                .indexes
                .scan(just_after(&after), before, range.descending, range.limit)
                .map_err(failed)
        };
        self.with(scan)?.iter().map(|(key, _)| Ok(codec::split_key(key)?.sort)).collect()
    }

    async fn write(&self, writes: Vec<Write>) -> Result<Outcome, StoreError> {
        self.change(|state| {
            let mut before = Vec::with_capacity(writes.len());
            for (position, write) in writes.iter().enumerate() {
                let current = state.get(write.key())?;
                if !write.condition().holds(current.as_ref()) {
                    return Ok(Outcome::Refused { position, current: current.map(Box::new) });
                }
                before.push(current);
            }
            for (write, old) in writes.iter().zip(before) {
                let new = if let Write::Put(item, _) = write { Some(item) } else { None };
                state.set(write.key(), old.as_ref(), new);
            }
            Ok(Outcome::Done)
        })
    }

    async fn apply(&self, puts: Vec<Item>, deletes: Vec<Key>) -> Result<(), StoreError> {
        let mut writes = puts
            .iter()
            .map(|item| (&item.key, Some(item)))
            .chain(deletes.iter().map(|key| (key, None)));
        self.change(|state| {
            writes.try_for_each(|(key, new)| {
                state.get(key).map(|old| state.set(key, old.as_ref(), new))
            })
        })
    }

    async fn sync(&self) -> Result<(), StoreError> {
        let Some(group) = self.with(|state| Ok(state.has_pending().then_some(state.commits)))?
        else {
            return Ok(());
        };
        // Every other task that is ready adds its writes first; the first one back commits for all.
        // The sync blocks this thread, which costs less than a hand-over: all of them wait for it anyway.
        tokio::task::yield_now().await;
        let mut guard = self.state.lock();
        if let Some(state) = guard.as_mut().filter(|state| state.commits == group)
            && let Err(error) = state.commit(self.clock.get().map(|clock| clock.now()))
        {
            self.failure.set(failed(error).0).ok();
            *guard = None;
        }
        self.failure.get().map_or(Ok(()), |cause| Err(StoreError(cause.clone())))
    }
}
