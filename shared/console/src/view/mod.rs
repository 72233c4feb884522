//! The pieces that pages share. maud escapes every text that is put into them.

pub mod layout;
pub mod list;
pub mod parts;
pub mod time;
