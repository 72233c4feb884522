//! Judges a run by what its clients saw and by what the API shows once all is at rest.
//!
//! It is written from the API's description, and uses none of the engine's decisions.

mod approvals;
mod claims;
mod conductor;
mod creates;
mod deliveries;
mod events;
mod evidence;
mod flow_model;
mod handlers;
mod hooks;
mod keys;
mod model;
mod probes;
mod records;
mod runs;
mod schedules;
mod waits;
mod workflows;

pub use evidence::Evidence;
pub use model::sources;
pub use records::{is_open, outcome};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Promise {
    /// Nothing acknowledged is lost, and nothing is told before it is durable.
    Durable,
    NoLostWakeUp,
    OneOutcome,
    InTimeBeatsTimeout,
    FirstEventWins,
    Delivered,
    WorkIsLocal,
    /// A repeated or suppressed request makes nothing new.
    Once,
    /// Requests that are sent one at a time give the same outcomes, however late the stream is.
    StampsAlone,
    /// Any other rule of the API.
    Api,
    /// The engine keeps to its ports' contracts, and never panics.
    Ports,
    ComesToRest,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    pub promise: Promise,
    pub detail: String,
}

pub type Checked<T = ()> = Result<T, Violation>;

macro_rules! ensure {
    ($holds:expr, $promise:expr, $($detail:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::check::Violation { promise: $promise, detail: format!($($detail)+) });
        }
    };
}
pub(crate) use ensure;

impl Evidence<'_> {
    pub fn check(&self) -> Checked {
        let checks = [
            creates::check,
            events::check,
            records::check,
            waits::check,
            approvals::check,
            deliveries::check,
            runs::check,
            schedules::check,
            claims::check,
            workflows::check,
            keys::check,
            hooks::check,
            probes::check,
            conductor::check,
            handlers::check,
        ];
        checks.into_iter().try_for_each(|check| check(self))
    }

    /// What holds besides if no two requests overlapped.
    pub fn check_in_sequence(&self) -> Checked {
        claims::check_in_sequence(self)?;
        workflows::check_in_sequence(self)
    }
}
