//! A file for each page, or for each kind of record's list and its own page.

pub mod approvals;
pub mod audit;
pub mod deliveries;
pub mod events;
pub mod held;
pub mod home;
pub mod inbox;
pub mod publish;
pub mod runs;
pub mod sign_in;
pub mod start_run;
pub mod status;
pub mod timeline;
pub mod waits;
