//! The client commands, run as a user runs them: against a real server, and against a scripted
//! one for the answers that a healthy server never gives.

mod connection;
mod records;
mod resilience;
mod support;
