//! One instance's clock and its entropy.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use waitpoint_engine::ports::{Clock, Entropy};
use waitpoint_validation::Stamp;

use crate::world::World;

pub struct SkewedClock {
    pub world: Arc<World>,
    /// How far it runs ahead of true time.
    pub lead: Duration,
}

#[async_trait]
impl Clock for SkewedClock {
    fn now(&self) -> Stamp {
        self.world.now() + self.lead
    }

    async fn sleep_until(&self, at: Stamp) {
        self.world.scheduler.sleep_until(at - self.lead).await;
    }
}

pub struct SeededEntropy(pub Arc<World>);

impl Entropy for SeededEntropy {
    fn random(&self) -> u128 {
        self.0.dice.bits()
    }
}
