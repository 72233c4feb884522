//! Over how many partitions the busy sequences are spread, and how that number is raised safely.
//!
//! A reader must look in every shard that any writer uses, also while old and new functions run
//! side by side. So a raise is announced in the table, and writers hold back until every reader
//! has heard of it. The announced number never falls.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;

use super::{Record, Wake, decode, identified};
use crate::{Engine, Id, Kind, Result};

/// How long a reader goes by the announcement that it last read.
const TRUSTED_FOR: Duration = Duration::from_secs(60);
/// That, and far more than the announcement's own write can take.
const NOTICE: Duration = Duration::from_secs(300);
/// Once the store is widened, what every request reads is reused for this long.
const REUSED_FOR: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Spread {
    id: Id,
    shards: u8,
    usable_from: Stamp,
    /// What writers may use until then.
    earlier: u8,
}

impl Record for Spread {
    identified!(Kind::Marker);
}

impl Spread {
    fn id() -> Id {
        Id::named(Kind::Marker, "spread")
    }

    fn usable(&self, now: Stamp) -> u8 {
        if now >= self.usable_from { self.shards } else { self.earlier }
    }
}

impl Engine {
    /// Announces `Settings::shards`, if that is more than the store's own. A host calls it once, at its start.
    pub async fn widen(&self) -> Result<()> {
        let (wanted, least) = (self.settings.shards, self.ports.store.shards());
        if wanted <= least || !self.settings.shared_store {
            return Ok(());
        }
        let raised = |earlier| Spread {
            id: Spread::id(),
            shards: wanted,
            usable_from: self.now() + NOTICE,
            earlier,
        };
        loop {
            let mut spread = match self.load::<Spread>(&Spread::id()).await? {
                Some(spread) => spread,
                None => self.insert(raised(least), Wake::No).await?,
            };
            if spread.shards >= wanted {
                self.spread.get_or_init(|| spread.record);
                return Ok(());
            }
            spread.record = raised(spread.usable(self.now()));
            self.replace(&mut spread, Wake::No).await?;
        }
    }

    pub(super) fn shards_written(&self) -> u8 {
        let granted = |spread: &Spread| spread.usable(self.now()).min(self.settings.shards);
        self.spread.get().map_or_else(|| self.ports.store.shards(), granted)
    }

    pub(super) async fn shards_read(&self) -> Result<u8> {
        let least = self.ports.store.shards();
        if !self.settings.shared_store {
            return Ok(least);
        }
        let announced = self.item_as_of(&Spread::id(), Some(self.now() - TRUSTED_FOR)).await?;
        announced.map_or(Ok(least), |item| Ok(decode::<Spread>(&item)?.shards))
    }

    /// How old a read of an account, a hook or a code's listeners may be. `None` means not at all.
    pub(crate) fn lately(&self) -> Option<Stamp> {
        (self.shards_written() > self.ports.store.shards()).then(|| self.now() - REUSED_FOR)
    }

    /// Waits until no process goes by a read from before this call.
    pub(crate) async fn outlast_reuse(&self) -> Result<()> {
        if self.shards_read().await? > self.ports.store.shards() {
            self.ports.clock.sleep_until(self.surely_after(self.now() + REUSED_FOR)).await;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;

    use super::*;
    use crate::Settings;
    use crate::test_world::World;

    fn started(world: &World, shards: u8) -> Engine {
        let engine = world.engine(Settings { shards, ..Settings::distributed() });
        block_on(engine.widen()).unwrap();
        engine
    }

    /// How many shards it writes, and how many it reads.
    fn shards(engine: &Engine) -> (u8, u8) {
        (engine.shards_written(), block_on(engine.shards_read()).unwrap())
    }

    #[test]
    fn writers_follow_a_raise_only_once_every_reader_has_heard_of_it() {
        let world = World::at_rest();
        let old = started(&world, 1);
        assert_eq!((shards(&old), world.0.lock().writes), ((1, 1), 0));
        let new = started(&world, 3);
        assert_eq!([shards(&old), shards(&new)], [(1, 1), (1, 3)]);
        world.pass(TRUSTED_FOR);
        assert_eq!([shards(&old), shards(&new)], [(1, 3), (1, 3)]);
        world.pass(NOTICE - TRUSTED_FOR);
        assert_eq!([shards(&old), shards(&new)], [(1, 3), (3, 3)]);
        assert_eq!([2, 5].map(|wanted| shards(&started(&world, wanted))), [(2, 3), (3, 5)]);
    }

    #[test]
    fn one_process_keeps_to_its_stores_own_number() {
        let world = World::at_rest();
        let engine = world.engine(Settings { shards: 3, ..Settings::single_process() });
        block_on(engine.widen()).unwrap();
        assert_eq!((shards(&engine), world.0.lock().requests), ((1, 1), 0));
    }

    #[test]
    fn reads_are_reused_and_changes_wait_that_out_only_once_the_store_is_widened() {
        for (wanted, reused_for) in [(1, None), (3, Some(1))] {
            let world = World::at_rest();
            let engine = started(&world, wanted);
            world.pass(NOTICE);
            let began = engine.now();
            assert_eq!(engine.lately().map(|at| engine.now().since(at).as_secs()), reused_for);
            block_on(engine.outlast_reuse()).unwrap();
            assert_eq!(engine.now().since(began).as_secs(), reused_for.unwrap_or(0));
        }
    }
}
