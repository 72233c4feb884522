//! Scenarios: each scripts one history, and judges it.

mod expiry;
mod locality;
mod mixed;
mod race;
mod slices;

use futures::future::BoxFuture;

use crate::check::Checked;
use crate::profile::Profile;
use crate::sim::Sim;

pub use expiry::EXPIRY;
pub use locality::LOCALITY;
pub use mixed::{DEAD_TARGET, MIXED, OUTAGE, POISON};
pub use race::RACE;
pub use slices::{BEHIND_THE_SCAN, FAN_OUT, LONG_WINDOW};

pub struct Scenario {
    pub name: &'static str,
    /// Adjusts the profile that the seed drew.
    pub(crate) tune: fn(&mut Profile),
    pub(crate) script: for<'a> fn(&'a Sim) -> BoxFuture<'a, Checked>,
    /// What must happen at least once among its runs, or they have shown too little.
    pub(crate) covers: &'static [&'static str],
}
