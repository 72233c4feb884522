//! Keeps each small partition in one value.
//!
//! Most business keys have a few entries and are read a few times. A range read must look into
//! every level of the tree, while a point read is spared nearly all of them by a Bloom filter. So
//! bundling keeps the cost of a request level as the store grows.

use std::collections::{BTreeMap, HashMap};

use fjall::Slice;
use waitpoint_engine::ports::{Key, Range, StoreError};

use crate::codec;
use crate::table::Table;

/// A partition that outgrows this gets a key for each item, for good.
const BUNDLE_BYTES: usize = 2048;
const CACHED: usize = 2048;

/// It is stored under its partition and the empty sort key, which no item has.
pub enum Bundle {
    Items(BTreeMap<String, Slice>),
    Spilled,
}

impl Bundle {
    pub fn decode(bytes: &[u8]) -> Result<Self, StoreError> {
        let items: Option<Vec<(&str, &[u8])>> =
            postcard::from_bytes(bytes).map_err(|_| codec::damaged())?;
        let owned = |(sort, value): (&str, &[u8])| (sort.to_owned(), value.into());
        Ok(items.map_or(Self::Spilled, |items| Self::Items(items.into_iter().map(owned).collect())))
    }

    /// `None` if it is empty.
    fn encode(&self) -> Option<Slice> {
        let items: Option<Vec<(&str, &[u8])>> = match self {
            Self::Items(items) if items.is_empty() => return None,
            Self::Items(items) => {
                Some(items.iter().map(|(sort, value)| (sort.as_str(), &value[..])).collect())
            }
            Self::Spilled => None,
        };
        Some(
            postcard::to_extend(&items, Vec::with_capacity(512))
                .expect("a vector never runs out of room")
                .into(),
        )
    }
}

pub struct Bundles {
    pub table: Table,
    recent: HashMap<String, Bundle>,
}

impl Bundles {
    pub fn new(table: Table) -> Self {
        Self { table, recent: HashMap::new() }
    }

    /// Called between operations, so that whatever one of them has read stays until it writes.
    pub fn trim(&mut self) {
        if self.recent.len() > CACHED {
            self.recent.clear();
        }
    }

    fn bundle(&mut self, partition: &str) -> Result<&Bundle, StoreError> {
        if !self.recent.contains_key(partition) {
            let stored = self.table.get(&codec::key(partition, ""))?;
            let bundle = stored
                .map_or(Ok(Bundle::Items(BTreeMap::new())), |bytes| Bundle::decode(&bytes))?;
            self.recent.insert(partition.to_owned(), bundle);
        }
        Ok(&self.recent[partition])
    }

    pub fn get(&mut self, key: &Key) -> Result<Option<Slice>, StoreError> {
        match self.bundle(&key.partition)? {
            Bundle::Items(items) => Ok(items.get(&key.sort).cloned()),
            Bundle::Spilled => self.table.get(&codec::key(&key.partition, &key.sort)),
        }
    }

    pub fn scan(&mut self, range: &Range) -> Result<Vec<(String, Slice)>, StoreError> {
        let Bundle::Items(items) = self.bundle(&range.partition)? else {
            return self.table.scan_partition(&range.partition, range);
        };
        let inside = items.iter().filter(|(sort, _)| range.after < **sort && **sort < range.before);
        let owned = inside.map(|(sort, value)| (sort.clone(), value.clone()));
        Ok(if range.descending {
            owned.rev().take(range.limit).collect()
        } else {
            owned.take(range.limit).collect()
        })
    }

    /// Puts or deletes an item that has been read in this operation.
    pub fn set(&mut self, key: &Key, value: Option<Slice>, exists: bool) {
        let bundle =
            self.recent.get_mut(&key.partition).expect("an item is read before it is written");
        let Bundle::Items(items) = bundle else {
            return self.table.set(codec::key(&key.partition, &key.sort), value, exists);
        };
        let existed = !items.is_empty();
        match value {
            Some(value) => items.insert(key.sort.clone(), value),
            None if exists => items.remove(&key.sort),
            None => return,
        };
        if items.iter().map(|(sort, value)| sort.len() + value.len()).sum::<usize>() > BUNDLE_BYTES
        {
            for (sort, value) in std::mem::take(items) {
                self.table.set(codec::key(&key.partition, &sort), Some(value), false);
            }
            *bundle = Bundle::Spilled;
        }
        self.table.set(codec::key(&key.partition, ""), bundle.encode(), existed);
    }

    /// Removes what is left of a spilled partition whose items have all gone.
    pub fn forget_if_empty(&mut self, partition: &str) -> Result<(), StoreError> {
        let all = Range {
            partition: partition.to_owned(),
            after: String::new(),
            before: "\x7f".to_owned(),
            descending: false,
            limit: 1,
        };
        if matches!(self.bundle(partition)?, Bundle::Spilled) && self.scan(&all)?.is_empty() {
            self.recent.remove(partition);
            self.table.set(codec::key(partition, ""), None, true);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn partitions_read_the_same_while_they_grow_spill_and_empty() {
        let dir = tempfile::tempdir().unwrap();
        let database = fjall::Database::builder(dir.path()).open().unwrap();
        let mut bundles =
            Bundles::new(Table::new(database.keyspace("test", Default::default).unwrap()));
        let (mut model, mut random) = (BTreeMap::new(), rand::rngs::StdRng::seed_from_u64(2));
        for step in 0..20_000 {
            let key = Key {
                partition: format!("p#{}", random.random_range(0..3)),
                sort: format!("s{}", random.random_range(0..6)),
            };
            assert_eq!(bundles.get(&key).unwrap().as_ref(), model.get(&key), "step {step}");
            match random.random_range(0..10) {
                0..=2 => {
                    let value = Slice::from(vec![step as u8; random.random_range(0..1000)]);
                    bundles.set(
                        &key,
                        Some(value.clone()),
                        model.insert(key.clone(), value).is_some(),
                    );
                }
                3..=6 => bundles.set(&key, None, model.remove(&key).is_some()),
                7 => bundles.forget_if_empty(&key.partition).unwrap(),
                _ => {
                    let mut batch = database.batch();
                    bundles.table.drain_into(&mut batch);
                    batch.commit().unwrap();
                    bundles.recent.clear();
                }
            }
            let range = Range {
                partition: key.partition,
                after: key.sort,
                before: "s5".to_owned(),
                descending: false,
                limit: 3,
            };
            let inside = model.iter().filter(|(own, _)| {
                own.partition == range.partition
                    && range.after < own.sort
                    && own.sort < range.before
            });
            let expected: Vec<_> =
                inside.map(|(own, value)| (own.sort.clone(), value.clone())).take(3).collect();
            assert_eq!(bundles.scan(&range).unwrap(), expected, "step {step}");
        }
    }
}
