//! How records, and the pointers to them, are laid out in the store.

mod channel;
mod listing;
mod position;
mod reads;
mod recent;
mod records;
mod sequence;
mod shelf;
mod spread;
mod writes;

pub(crate) use channel::{Channel, KeyKind, SUBSCRIPTIONS, past_waits};
pub use listing::Page;
pub(crate) use listing::Source;
pub(crate) use position::{Position, Span};
pub(crate) use recent::RecentReads;
pub use records::FORMAT;
pub(crate) use records::{
    Filing, LITTER_AGE, Record, Stored, Wake, as_read, decode, due_at, identified, key_of,
    listed_at, stored,
};
pub(crate) use sequence::Strand;
pub(crate) use shelf::Shelf;
pub(crate) use spread::Spread;
