//! Waitpoint's store and background work inside one process.

mod background;
pub mod backup;
mod bundles;
mod codec;
mod directory;
mod expiry;
mod gaps;
mod state;
mod store;
mod table;
mod timers;

pub use background::Background;
pub use directory::{DataDirectory, OpenError};
pub use state::FeedRecord;
pub use store::EmbeddedStore;
pub use timers::Timers;
