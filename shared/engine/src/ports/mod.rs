//! Everything that the engine asks of a host. No rule lives behind these traits.

mod lister;
mod paging;
mod receiver;
mod scripts;
mod sender;
mod store;

use std::time::Duration;

use async_trait::async_trait;
use waitpoint_validation::Stamp;

pub use lister::{Entry, Found, Lister, Listing, Selection, Version};
pub use paging::read_pages;
pub use receiver::{Received, Receiver};
pub use scripts::Scripts;
pub use sender::{Content, Failure, Parcel, SEND_TIMEOUT, SendError, Sender};
pub use store::{
    Change, Condition, Index, Item, Key, Outcome, Range, Store, StoreError, Tag, Write,
};

use crate::{Id, Kind};

#[async_trait]
pub trait Clock: Send + Sync {
    /// Within one process, each reading is later than the one before.
    fn now(&self) -> Stamp;

    /// Returns once `now` would give `at` or later.
    async fn sleep_until(&self, at: Stamp);

    /// Returns once this much time has really passed. A clock whose readings can stand still, as
    /// after the machine's was set back, must measure it some other way.
    async fn pause(&self, duration: Duration) {
        self.sleep_until(self.now() + duration).await;
    }
}

pub trait Entropy: Send + Sync {
    /// Unpredictable bits: keys and link secrets are made of them.
    fn random(&self) -> u128;
}

/// Asks for `Engine::on_timer(id)` at `at`, which is at most `Settings::timer_horizon` away.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Timer {
    pub id: Id,
    pub at: Stamp,
}

/// Which worker runs a timer. Work that waits on the outside world is kept apart from the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane<'a> {
    Engine,
    Probe,
    /// Deliveries to one destination share a name here, so that a slow one can be kept from the others.
    Delivery {
        destination: &'a str,
    },
}

impl Timer {
    pub fn lane(&self) -> Lane<'_> {
        match self.id.kind() {
            Some(Kind::Delivery | Kind::Execution | Kind::Inbox) => {
                Lane::Delivery { destination: crate::deliveries::lane_of(&self.id) }
            }
            Some(Kind::Probe) => Lane::Probe,
            _ => Lane::Engine,
        }
    }
}

/// Timers only make things punctual. One may be lost, repeated or late: the sweep finds what is due.
#[async_trait]
pub trait Queue: Send + Sync {
    async fn schedule(&self, timers: Vec<Timer>) -> Result<(), StoreError>;
}
