//! Waitpoint's decisions, and the use cases that run them over narrow ports.
//!
//! Nothing here knows AWS, HTTP, the wall clock or a runtime, so both hosts and the simulation
//! run the same code. docs/architecture.md explains the protocol.

pub mod access;
pub mod accounts;
pub mod approvals;
pub mod conductor;
pub mod definitions;
pub mod deliveries;
pub mod events;
pub mod hooks;
pub mod operations;
pub mod ports;
pub mod probes;
pub mod runs;
pub mod sources;
pub mod tasks;
pub mod tracked;
pub mod waits;

mod background;
mod engine;
mod error;
mod id;
mod storage;
#[cfg(test)]
mod test_world;
#[cfg(test)]
mod tests;
mod workflows;

pub use access::Caller;
pub use engine::{Engine, Ports, Settings};
pub use error::{Error, Result};
pub use id::{Id, Kind};
pub use storage::{FORMAT, Page};
