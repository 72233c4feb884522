//! Every port in memory, for unit tests. Each call to the store may give other work a turn, or fail.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use waitpoint_validation::Stamp;
use waitpoint_validation::probe::Location;

use crate::ports::{
    Change, Clock, Content, Entropy, Entry, Found, Index, Item, Key, Lister, Listing, Outcome,
    Parcel, Range, Selection, SendError, Sender, Store, StoreError, Version, Write,
};
use crate::{Engine, Ports, Settings};

#[derive(Clone, Default)]
pub struct State {
    pub items: BTreeMap<Key, Item>,
    pub files: BTreeMap<String, Found>,
    pub now: u64,
    /// Readings of the clock do not move it.
    pub stopped: bool,
    /// How far the clock moves for each page that is listed.
    pub micros_per_page: u64,
    pub seed: u64,
    /// One in this many calls fails; a write does so after it has taken effect.
    pub fails_one_in: u64,
    pub requests: usize,
    pub writes: usize,
    pub pages: usize,
    /// The change feed, which a test hands over when it likes.
    pub changes: Vec<Change>,
    /// Queries miss the items whose sort key holds this text, this many times.
    pub stepped_over: (String, usize),
    /// Calls fail if they get an item whose partition begins with this.
    pub unreachable: Option<&'static str>,
    /// The body of each message that was sent. An address takes it only if it ends in `well`.
    pub sent: Vec<String>,
    /// A send never returns.
    pub hangs_in_send: bool,
}

#[derive(Clone)]
pub struct World(pub Arc<Mutex<State>>);

pub fn file(size: u64) -> Found {
    Found::File(Version { size, modified: Stamp(1), changed: Stamp(1), etag: None })
}

fn page<'a, T: Clone + 'a>(all: impl DoubleEndedIterator<Item = &'a T>, range: &Range) -> Vec<T> {
    if range.descending {
        all.rev().take(range.limit).cloned().collect()
    } else {
        all.take(range.limit).cloned().collect()
    }
}

impl World {
    pub fn of(state: State) -> Self {
        Self(Arc::new(state.into()))
    }

    pub fn at_rest() -> Self {
        Self::of(State { now: 1 << 50, ..State::default() })
    }

    pub fn engine(&self, settings: Settings) -> Engine {
        let port = Arc::new(self.clone());
        let mut ports = Ports::new(port.clone(), port.clone(), port.clone());
        ports.sender = Some(port.clone());
        ports.lister = Some(port);
        Engine::new(ports, settings)
    }

    pub fn pass(&self, time: Duration) {
        self.0.lock().now += time.as_micros() as u64;
    }

    pub fn below(&self, bound: u64) -> u64 {
        self.random() as u64 % bound
    }

    async fn call<T>(&self, work: impl FnOnce(&mut State) -> T) -> Result<T, StoreError> {
        std::future::poll_fn(|context| {
            context.waker().wake_by_ref();
            if self.below(2) == 0 { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        let (chance, mut state) = (self.random() as u64, self.0.lock());
        state.requests += 1;
        let answer = work(&mut state);
        match chance.checked_rem(state.fails_one_in) {
            Some(0) => Err(StoreError("the answer was lost".to_owned())),
            _ => Ok(answer),
        }
    }
}

impl State {
    fn put(&mut self, item: Item) {
        assert!(
            item.key.sort.len() <= 1024 && item.body.len() < 390_000,
            "DynamoDB would refuse it"
        );
        self.writes += 1;
        let change = Change { partition: item.key.partition.clone(), tag: item.tag };
        self.changes.extend(item.wakes.then_some(change));
        self.items.insert(item.key.clone(), item);
    }
}

#[async_trait]
impl Store for World {
    fn shards(&self) -> u8 {
        1
    }

    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        let fails = |start| keys.iter().any(|key| key.partition.starts_with(start));
        if self.0.lock().unreachable.is_some_and(fails) {
            return Err(StoreError("throttled".to_owned()));
        }
        self.call(|state| keys.iter().map(|key| state.items.get(key).cloned()).collect()).await
    }

    async fn query(&self, range: &Range) -> Result<Vec<Item>, StoreError> {
        let key = |sort: &str| Key { partition: range.partition.clone(), sort: sort.to_owned() };
        self.call(|state| {
            let within = state.items.range(key(&range.after)..key(&range.before));
            let items = within.map(|(_, item)| item).filter(|item| item.key.sort != range.after);
            let (mut found, (text, misses)) = (page(items, range), &mut state.stepped_over);
            if *misses > 0 && found.iter().any(|item| item.key.sort.contains(&**text)) {
                *misses -= 1;
                let within = state.items.range(key(&range.after)..key(&range.before));
                let seen =
                    |item: &&Item| !item.key.sort.contains(&**text) && item.key.sort != range.after;
                found = page(within.map(|(_, item)| item).filter(seen), range);
            }
            found
        })
        .await
    }

    async fn query_index(&self, index: Index, range: &Range) -> Result<Vec<String>, StoreError> {
        self.call(|state| {
            let places =
                state.items.values().filter_map(|item| item.indexed[index as usize].as_ref());
            let own = places.filter(|place| place.partition == range.partition);
            let sorts: BTreeSet<_> = own.map(|place| &place.sort).collect();
            page(
                sorts.into_iter().filter(|sort| range.after < **sort && **sort < range.before),
                range,
            )
        })
        .await
    }

    async fn write(&self, writes: Vec<Write>) -> Result<Outcome, StoreError> {
        self.call(|state| {
            for (position, write) in writes.iter().enumerate() {
                let current = state.items.get(write.key());
                if !write.condition().holds(current) {
                    return Outcome::Refused { position, current: current.cloned().map(Box::new) };
                }
            }
            for write in writes {
                match write {
                    Write::Put(item, _) => state.put(item),
                    Write::Delete(key, _) => _ = state.items.remove(&key),
                }
            }
            Outcome::Done
        })
        .await
    }

    async fn apply(&self, puts: Vec<Item>, deletes: Vec<Key>) -> Result<(), StoreError> {
        self.call(|state| {
            puts.into_iter().for_each(|item| state.put(item));
            deletes.iter().for_each(|key| _ = state.items.remove(key));
        })
        .await
    }

    async fn sync(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

#[async_trait]
impl Clock for World {
    fn now(&self) -> Stamp {
        let mut state = self.0.lock();
        state.now += u64::from(!state.stopped);
        Stamp(state.now)
    }

    async fn sleep_until(&self, at: Stamp) {
        let mut state = self.0.lock();
        state.now = state.now.max(at.0);
    }
}

#[async_trait]
impl Sender for World {
    async fn send(&self, parcel: Parcel) -> Result<(), SendError> {
        let (address, body) = match parcel.content {
            Content::Webhook { url, body, .. } => (url, body),
            Content::Sink { sink, body, .. } => (sink.destination, body),
            Content::Mail { to, text, .. } => (to.concat(), text),
            Content::TaskResult { task_token, result: Ok(output) } => (task_token, output),
            _ => unreachable!("the tests send only webhooks, sinks, mail and task results"),
        };
        self.0.lock().sent.push(body);
        if self.0.lock().hangs_in_send {
            std::future::pending::<()>().await;
        }
        let refusal =
            if address.ends_with("gone") { SendError::Permanent } else { SendError::Retry };
        if address.ends_with("well") { Ok(()) } else { Err(refusal("refused".to_owned())) }
    }
}

impl Entropy for World {
    fn random(&self) -> u128 {
        let mut state = self.0.lock();
        state.seed = state.seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (state.seed ^ state.seed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (mixed ^ mixed >> 31).into()
    }
}

#[async_trait]
impl Lister for World {
    async fn vet(&self, _: &Location) -> Result<(), String> {
        Ok(())
    }

    /// Like a local folder, it leaves out what lies too deep or in a folder that cannot be read.
    fn list(&self, _: &Location, Selection { folder, depth, after, .. }: Selection) -> Listing {
        let (world, mut closed, mut entries) = (self.clone(), "\0", Vec::new());
        let state = self.0.lock();
        for (path, found) in state.files.iter().filter(|(path, _)| path.starts_with(&folder)) {
            let level = path[folder.len()..].trim_end_matches('/').matches('/').count();
            if level > depth || path.starts_with(closed) {
                continue;
            }
            let is_closed = matches!(found, Found::Skipped(_));
            closed = if is_closed { path } else { closed };
            if *path > after || is_closed && after.starts_with(path) {
                entries.push(Entry { path: path.clone(), found: found.clone() });
            }
        }
        let pages = stream::iter(entries).chunks(100).map(move |page| {
            let mut state = world.0.lock();
            (state.pages, state.now) = (state.pages + 1, state.now + state.micros_per_page);
            Ok(page)
        });
        pages.boxed()
    }
}
