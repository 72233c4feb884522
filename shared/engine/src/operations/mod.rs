//! What an operator asks at 3 a.m.: what happened to this key, is the service well, and who did that.

mod audit;
mod status;
mod timeline;

pub use audit::{AuditEntry, Deed};
pub use status::{PendingDelivery, ScheduleStatus, SetAsideRecord, Status};
pub use timeline::{Moment, Subject};
