//! The timer queue, which may lose, repeat or delay any timer. A failed one is never tried again.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender};
use parking_lot::Mutex;
use waitpoint_engine::Id;
use waitpoint_engine::ports::{Queue, StoreError, Timer};

use super::Host;
use crate::profile::Fault;
use crate::scheduler::Place;
use crate::world::World;

const LATEST: Duration = Duration::from_secs(120);

/// The single process never runs two timers for one id at once.
pub(super) type Turns = Mutex<BTreeMap<Id, Arc<futures::lock::Mutex<()>>>>;

pub(super) struct Timers {
    pub world: Arc<World>,
    pub queue: UnboundedSender<Timer>,
}

#[async_trait]
impl Queue for Timers {
    async fn schedule(&self, timers: Vec<Timer>) -> Result<(), StoreError> {
        self.world.step().await;
        for timer in timers {
            self.world.brink().await;
            if self.world.strikes(Fault::Throttle) {
                return Err(StoreError("the queue is throttled".to_owned()));
            }
            self.queue.unbounded_send(timer).ok();
        }
        Ok(())
    }
}

impl Host {
    pub(super) async fn read_timers(self: Arc<Self>, mut timers: UnboundedReceiver<Timer>) {
        let world = &self.world;
        while let Some(timer) = timers.next().await {
            let copies = 1 + u8::from(world.strikes(Fault::DuplicateTimer));
            for _ in (0..copies).filter(|_| !world.strikes(Fault::LostTimer)) {
                world.scheduler.detach(Place::InProcess, self.clone().fire(timer.clone()));
            }
        }
    }

    async fn fire(self: Arc<Self>, Timer { id, at }: Timer) {
        let (world, profile) = (&self.world, &self.world.profile);
        // The fastest clock set it.
        let lead = profile.settings.clock_skew
            + profile.broken.map(|rule| rule.lead()).unwrap_or_default();
        let due = (at - lead).max(world.now());
        world.scheduler.sleep_until(due + world.delay(Fault::LateTimer, LATEST)).await;
        let turn = if profile.is_single_process() {
            self.instances().turns.lock().entry(id.clone()).or_default().clone()
        } else {
            Arc::default()
        };
        let _turn = turn.lock().await;
        world.log(|| format!("timer of {id}"));
        self.invoke(|engine| async move { engine.on_timer(&id).await }).await;
    }
}
