//! Scenarios: each scripts one history, and judges it.

mod definitions;
mod everything;
mod expiry;
mod features;
mod locality;
mod mishaps;
mod race;
mod sequence;
mod slices;

use futures::future::BoxFuture;

use crate::check::Checked;
use crate::profile::Profile;
use crate::sim::Sim;

pub use definitions::{SAVED_AGAIN, SCHEDULE};
pub use everything::{ALL_AT_ONCE, BRIEF};
pub use expiry::EXPIRY;
pub use features::{
    CLAIMS, CONDUCTOR_FLOWS, FILE_PROBES, FLOWS, MIXED, SCHEDULED_TASK, SIGNED_HOOKS, TASKS,
};
pub use locality::LOCALITY;
pub use mishaps::{DEAD_TARGET, OUTAGE, POISON};
pub use race::RACE;
pub use sequence::{CLAIMS_IN_SEQUENCE, FLOWS_IN_SEQUENCE, TASK_STEPS_IN_SEQUENCE};
pub use slices::{BEHIND_THE_SCAN, FAN_OUT, LONG_WINDOW};

/// The long run must bring about whatever these cover.
pub(crate) const OF_EVERY_FEATURE: [Scenario; 11] = [
    MIXED,
    TASKS,
    SCHEDULED_TASK,
    CLAIMS,
    FLOWS,
    SIGNED_HOOKS,
    FILE_PROBES,
    CONDUCTOR_FLOWS,
    OUTAGE,
    POISON,
    EXPIRY,
];

pub struct Scenario {
    pub name: &'static str,
    /// Adjusts the profile that the seed drew.
    pub(crate) tune: fn(&mut Profile),
    pub(crate) script: for<'a> fn(&'a Sim) -> BoxFuture<'a, Checked>,
    /// What must happen at least once among its runs, or they have shown too little.
    pub(crate) covers: &'static [&'static str],
}
