//! Scenarios: each scripts one history, and judges it.

mod definitions;
mod expiry;
mod locality;
mod mixed;
mod race;
mod sequence;
mod slices;

use futures::future::BoxFuture;

use crate::check::Checked;
use crate::profile::Profile;
use crate::sim::Sim;

pub use definitions::{ALL_AT_ONCE, CLAIMS, FLOWS, SAVED_AGAIN, SCHEDULE, TASKS};
pub use expiry::EXPIRY;
pub use locality::LOCALITY;
pub use mixed::{DEAD_TARGET, MIXED, OUTAGE, POISON};
pub use race::RACE;
pub use sequence::{CLAIMS_IN_SEQUENCE, FLOWS_IN_SEQUENCE, TASK_STEPS_IN_SEQUENCE};
pub use slices::{BEHIND_THE_SCAN, FAN_OUT, LONG_WINDOW};

pub struct Scenario {
    pub name: &'static str,
    /// Adjusts the profile that the seed drew.
    pub(crate) tune: fn(&mut Profile),
    pub(crate) script: for<'a> fn(&'a Sim) -> BoxFuture<'a, Checked>,
    /// What must happen at least once among its runs, or they have shown too little.
    pub(crate) covers: &'static [&'static str],
}
