//! Waitpoint's store and background work inside one process.

mod background;
pub mod backup;
mod codec;
mod directory;
mod expiry;
mod gaps;
mod store;
mod table;
mod timers;

pub use background::Background;
pub use directory::{DataDirectory, OpenError};
pub use store::{EmbeddedStore, FeedRecord};
pub use timers::Timers;
