//! Waitpoint's requests, as types that can only hold valid values, and every limit.
//!
//! Each entry point (HTTP, Lambda triggers, the CLI) turns bytes into these types here, so they
//! all accept and refuse the same things. Nothing in this crate does I/O or reads a clock.

pub mod account;
pub mod action;
pub mod address;
pub mod approval;
pub mod cloud_event;
pub mod conductor;
pub mod event;
pub mod filter;
pub mod hook;
pub mod json;
pub mod limits;
pub mod list;
pub mod matching;
pub mod probe;
pub mod schedule;
pub mod secrets;
pub mod source;
pub mod task;
pub mod template;
pub mod text;
pub mod wait;
pub mod workflow;

mod choice;
mod field;
mod fields;
mod invalid;
#[cfg(test)]
mod matching_tests;
mod names;
mod time;

pub use choice::Choice;
pub use field::Field;
pub use fields::{Fields, Request};
pub use invalid::{FieldError, Invalid};
pub use json::Json;
pub use names::{EventCode, Name};
pub use time::{LocalTime, Stamp};
