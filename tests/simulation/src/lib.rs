//! Runs the real engine and router under seeded faults, in simulated time, and checks the promises.
//!
//! A seed decides everything, so a failure replays exactly. docs/simulation.md says how to use it.

pub mod scenarios;

mod check;
mod client;
mod dice;
mod host;
mod json;
mod ports;
mod profile;
mod runner;
mod scheduler;
mod sim;
mod workloads;
mod world;

pub use check::{Promise, Violation};
pub use ports::Rule;
pub use runner::{Options, Report};
