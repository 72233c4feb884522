//! Writing records, each on a condition, and the pointers to them, on none.

use super::{Record, Stored, Wake, key_of, stored};
use crate::ports::{Condition, Item, Key, Outcome, Write};
use crate::{Engine, Result};

impl Engine {
    /// Commits writes as one. An expired item does not stand in the way of `Condition::Absent`.
    pub(crate) async fn commit(&self, mut writes: Vec<Write>) -> Result<Outcome> {
        let mut over_expired = Vec::new();
        loop {
            // Copied only when a second try is possible, since most writes replace a record.
            let may_retry = !over_expired.is_empty()
                || writes.iter().any(|write| write.condition() == Condition::Absent);
            let outcome = self
                .ports
                .store
                .write(if may_retry { writes.clone() } else { std::mem::take(&mut writes) })
                .await?;
            let Outcome::Refused { position, current } = &outcome else { return Ok(outcome) };
            let Some(Write::Put(item, condition)) = writes.get_mut(*position) else {
                return Ok(outcome);
            };
            let wants_absence = *condition == Condition::Absent || over_expired.contains(position);
            *condition = match current {
                Some(current) if current.tag == item.tag => return Ok(Outcome::Done),
                Some(current) if wants_absence && !self.is_live(current) => {
                    Condition::Tagged(current.tag)
                }
                None if wants_absence => Condition::Absent,
                _ => return Ok(outcome),
            };
            over_expired.push(*position);
        }
    }

    /// Stores a record unless one with its id exists. Gives whichever is stored afterwards.
    pub(crate) async fn insert<R: Record>(&self, record: R, wake: Wake) -> Result<Stored<R>> {
        let item = self.item(&record, wake);
        let tag = item.tag;
        match self.commit(vec![Write::Put(item, Condition::Absent)]).await? {
            Outcome::Refused { current: Some(current), .. } => stored(&current),
            _ => Ok(Stored { record, tag }),
        }
    }

    /// Saves a changed record, unless it was written since it was read. On `false` the caller
    /// reads it again and decides afresh; its own write may be among those that it then finds.
    pub(crate) async fn replace<R: Record>(
        &self,
        changed: &mut Stored<R>,
        wake: Wake,
    ) -> Result<bool> {
        self.replace_with(changed, wake, Vec::new()).await
    }

    /// The same, in one transaction with other writes.
    pub(crate) async fn replace_with<R: Record>(
        &self,
        changed: &mut Stored<R>,
        wake: Wake,
        mut writes: Vec<Write>,
    ) -> Result<bool> {
        let item = self.item(&changed.record, wake);
        let tag = item.tag;
        writes.insert(0, Write::Put(item, Condition::Tagged(changed.tag)));
        let done = match self.commit(writes).await? {
            Outcome::Done => true,
            // The answer to a first try was lost, and the second met the first.
            Outcome::Refused { current, .. } => current.is_some_and(|current| current.tag == tag),
        };
        if done {
            changed.tag = tag;
            self.watchers.notify(changed.id());
        }
        Ok(done)
    }

    /// Deletes a record, unless it was written since it was read.
    pub(crate) async fn remove<R: Record>(&self, stored: &Stored<R>) -> Result<bool> {
        let delete = Write::Delete(key_of(stored.id()), Condition::Tagged(stored.tag));
        Ok(self.commit(vec![delete]).await? == Outcome::Done)
    }

    pub(crate) async fn put_all(&self, items: Vec<Item>) -> Result<()> {
        if items.is_empty() {
            Ok(())
        } else {
            Ok(self.ports.store.apply(items, Vec::new()).await?)
        }
    }

    pub(crate) async fn delete_all(&self, keys: Vec<Key>) -> Result<()> {
        if keys.is_empty() { Ok(()) } else { Ok(self.ports.store.apply(Vec::new(), keys).await?) }
    }
}
