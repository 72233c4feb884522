//! The store port. Other tasks run before and after each effect, and between the parts of one.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use waitpoint_engine::ports::{
    Index, Item, Key, Outcome, Range, Store, StoreError, Write, read_pages,
};
use waitpoint_validation::Stamp;

use super::table::{Slot, Table};
use crate::check::Promise;
use crate::profile::Fault;
use crate::scheduler::Place;
use crate::world::World;

const INDEX_LAG: Duration = Duration::from_secs(30);
const ITEM_BYTES: usize = 400_000;
/// Paths of the engine that no answer tells of, and the field by which a stored body gives each away.
const SIGNS: [(&str, &str); 3] =
    [(r#""scan":"#, "place saved"), (r#""chore":"#, "job saved"), (r#""retry_at":"#, "set aside")];

#[derive(Clone)]
pub struct FaultyStore(pub Arc<World>);

fn failure<T>(fault: Fault) -> Result<T, StoreError> {
    Err(StoreError(format!("{fault:?}")))
}

fn slot(write: Write) -> Slot {
    match write {
        Write::Put(item, _) => (item.key.clone(), Some(item)),
        Write::Delete(key, _) => (key, None),
    }
}

impl FaultyStore {
    async fn call<T>(
        &self,
        effect: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        let world = &self.0;
        world.table.lock().work.calls += 1;
        world.step().await;
        if world.strikes(Fault::Throttle) {
            return failure(Fault::Throttle);
        }
        let result = effect.await;
        world.step().await;
        world.brink().await;
        result
    }

    /// A write that is on its way arrives even if its caller dies or gives up.
    async fn send<T: Send + 'static, F: Future<Output = Result<T, StoreError>> + Send>(
        &self,
        effect: impl Fn(Self) -> F + Send + 'static,
    ) -> Result<T, StoreError> {
        let (world, store) = (&self.0, self.clone());
        let flight = async move {
            if store.0.strikes(Fault::RepeatedWrite) {
                effect(store.clone()).await.ok();
            }
            effect(store).await
        };
        self.call(async {
            let flight = world.scheduler.spawn(Place::InProcess, flight);
            world.brink().await;
            if world.strikes(Fault::UnansweredWrite) {
                return failure(Fault::UnansweredWrite);
            }
            flight.await.unwrap_or_else(|| failure(Fault::Crash))
        })
        .await
    }

    fn commit(&self, slots: Vec<Slot>) {
        let world = &self.0;
        for (key, item) in &slots {
            let body = item.as_ref().map_or("deleted", |item| &item.body);
            world.log(|| format!("wrote {} {} {body}", key.partition, key.sort));
            for (_, what) in SIGNS.into_iter().filter(|(sign, _)| body.contains(sign)) {
                world.note(what);
            }
            if body.len() > ITEM_BYTES || body.contains("panicked") {
                world
                    .complain(Promise::Ports, format!("{key:?} is too large, or tells of a panic"));
            }
        }
        let lag = world.delay(Fault::IndexLag, INDEX_LAG);
        let indexed_at = if lag.is_zero() { Stamp(0) } else { world.now() + lag };
        world.table.lock().commit(slots, indexed_at);
    }

    /// Takes a step, and more while a transaction holds one of the keys, as an adapter's retries do.
    async fn reach(&self, keys: &[Key]) -> Result<(), StoreError> {
        self.0.step().await;
        while keys.iter().any(|key| self.0.table.lock().locked.contains(key)) {
            self.0.note("transaction conflict");
            if self.0.strikes(Fault::Conflict) {
                return failure(Fault::Conflict);
            }
            self.0.step().await;
        }
        Ok(())
    }

    async fn transact(self, writes: Vec<Write>) -> Result<Outcome, StoreError> {
        let world = &self.0;
        let keys: Vec<_> = writes.iter().map(|write| write.key().clone()).collect();
        self.reach(&keys).await?;
        for (position, write) in writes.iter().enumerate() {
            let current = world.table.lock().get(write.key());
            if !write.condition().holds(current.as_ref()) {
                world.log(|| format!("refused {}", write.key().partition));
                return Ok(Outcome::Refused { position, current: current.map(Box::new) });
            }
        }
        let mut slots: Vec<_> = writes.into_iter().map(slot).collect();
        if slots.len() == 1 || world.profile.is_single_process() {
            self.commit(slots);
            return Ok(Outcome::Done);
        }
        world.note("transaction readable item by item");
        world.dice.shuffle(&mut slots);
        world.table.lock().locked.extend(keys.iter().cloned());
        for slot in slots {
            self.commit(vec![slot]);
            world.step().await;
        }
        world.table.lock().locked.retain(|key| !keys.contains(key));
        Ok(Outcome::Done)
    }

    async fn scatter(self, mut slots: Vec<Slot>) -> Result<(), StoreError> {
        self.0.dice.shuffle(&mut slots);
        for slot in slots {
            self.reach(std::slice::from_ref(&slot.0)).await?;
            self.commit(vec![slot]);
        }
        Ok(())
    }

    /// Reads a range through the DynamoDB adapter's own paging. Its first page is short.
    async fn in_pages<T>(
        &self,
        range: &Range,
        read: impl Fn(&mut Table, &Range) -> Vec<T>,
        sort_of: fn(&T) -> &String,
    ) -> Result<Vec<T>, StoreError> {
        let (world, read) = (&self.0, &read);
        let page = |from: Option<String>, wanted: usize| async move {
            let mut rest = Range { limit: wanted, ..range.clone() };
            let bound = if range.descending { &mut rest.before } else { &mut rest.after };
            if let Some(from) = from {
                world.step().await;
                *bound = from;
            } else if !world.profile.steady {
                rest.limit = wanted.min(world.dice.number(1..=4) as usize);
            }
            if world.strikes(Fault::EmptyQueryPage) {
                return Ok((Vec::new(), Some(bound.clone())));
            }
            let entries = read(&mut world.table.lock(), &rest);
            world
                .log(|| format!("read {} after {}: {}", rest.partition, rest.after, entries.len()));
            let end = entries.get(rest.limit - 1).map(sort_of).cloned();
            Ok((entries, end))
        };
        self.call(read_pages(range.limit, page)).await
    }

    fn require_distinct<'a>(&self, keys: impl ExactSizeIterator<Item = &'a Key>) {
        let count = keys.len();
        let keys: BTreeSet<_> = keys.collect();
        let plain =
            |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
        if keys.len() < count || !keys.iter().all(|key| plain(&key.partition) && plain(&key.sort)) {
            self.0.complain(Promise::Ports, format!("keys repeat or are not plain: {keys:?}"));
        }
    }
}

#[async_trait]
impl Store for FaultyStore {
    fn shards(&self) -> u8 {
        self.0.profile.shards
    }

    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        let world = &self.0;
        self.call(async {
            let mut order: Vec<_> = (0..keys.len()).collect();
            world.dice.shuffle(&mut order);
            let mut items = vec![None; keys.len()];
            for (turn, at) in order.into_iter().enumerate() {
                if turn == keys.len().div_ceil(2) {
                    world.step().await;
                }
                items[at] = world.table.lock().get(&keys[at]);
                world.log(|| format!("got {} {}", keys[at].partition, items[at].is_some()));
            }
            Ok(items)
        })
        .await
    }

    async fn query(&self, range: &Range) -> Result<Vec<Item>, StoreError> {
        self.in_pages(range, Table::query, |item| &item.key.sort).await
    }

    async fn query_index(&self, index: Index, range: &Range) -> Result<Vec<String>, StoreError> {
        let read = |table: &mut Table, range: &Range| table.query_index(index, range, self.0.now());
        self.in_pages(range, read, |sort| sort).await
    }

    async fn write(&self, writes: Vec<Write>) -> Result<Outcome, StoreError> {
        self.require_distinct(writes.iter().map(Write::key));
        if !(1..=100).contains(&writes.len()) {
            self.0.complain(Promise::Ports, format!("a transaction of {} writes", writes.len()));
        }
        self.send(move |store| store.transact(writes.clone())).await
    }

    async fn apply(&self, puts: Vec<Item>, deletes: Vec<Key>) -> Result<(), StoreError> {
        let puts = puts.into_iter().map(|item| (item.key.clone(), Some(item)));
        let mut slots: Vec<_> = puts.chain(deletes.into_iter().map(|key| (key, None))).collect();
        self.require_distinct(slots.iter().map(|(key, _)| key));
        let partial = self.0.strikes(Fault::PartialApply);
        slots.retain(|_| !partial || self.0.dice.chance(0.5));
        self.send(move |store| store.scatter(slots.clone())).await?;
        if partial { failure(Fault::PartialApply) } else { Ok(()) }
    }

    async fn sync(&self) -> Result<(), StoreError> {
        if !self.0.profile.is_single_process() {
            return Ok(());
        }
        let commits = self.0.table.lock().commits();
        self.call(async {
            self.0.table.lock().sync_first(commits);
            Ok(())
        })
        .await
    }
}
