//! Removes expired items, by walking the store at a gentle pace.
//!
//! An index by expiry would avoid the walk, but would add a write to every request.

use std::time::Duration;

use fjall::{Keyspace, Slice};
use waitpoint_engine::ports::{Condition, Store, StoreError, Write};
use waitpoint_validation::Stamp;

use crate::gaps::just_after;
use crate::{EmbeddedStore, codec};

const ITEMS_PER_STEP: usize = 1000;
const PAUSE: Duration = Duration::from_millis(5);

/// Gives the number of items removed.
pub async fn remove_expired(store: &EmbeddedStore, now: Stamp) -> Result<usize, StoreError> {
    let mut removed = 0;
    for tree in store.item_trees()? {
        let mut next = Some(Slice::from([]));
        while let Some(from) = next {
            let tree = tree.clone();
            let step = tokio::task::spawn_blocking(move || expired_from(&tree, from, now)).await;
            let deletes;
            (deletes, next) = step.map_err(|error| StoreError(error.to_string()))??;
            removed += deletes.len();
            for delete in deletes {
                store.write(vec![delete]).await?;
            }
            store.sync().await?;
            tokio::time::sleep(PAUSE).await;
        }
    }
    Ok(removed)
}

/// One step's deletions, and where to go on. Each spares an item that has been written since.
fn expired_from(
    tree: &Keyspace,
    from: Slice,
    now: Stamp,
) -> Result<(Vec<Write>, Option<Slice>), StoreError> {
    let (mut deletes, mut next) = (Vec::new(), None);
    for entry in tree.range(from..).take(ITEMS_PER_STEP) {
        let (key, value) = entry.into_inner().map_err(|error| StoreError(error.to_string()))?;
        if let Some((tag, _)) =
            codec::expiry(&value).filter(|(_, expires)| *expires <= now.seconds())
        {
            deletes.push(Write::Delete(codec::split_key(&key)?, Condition::Tagged(tag)));
        }
        next = Some(key);
    }
    Ok((deletes, next.map(|last| just_after(&last))))
}
