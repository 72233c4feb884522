//! The exit codes, which scripts rely on. Clap adds 2 for a bad command line.

use std::process::ExitCode;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Error = 1,
    Rejected = 3,
    Skipped = 4,
    Cancelled = 5,
    Failed = 6,
    /// As timeout(1) exits.
    TimedOut = 124,
    /// This and the next two are what a shell reports for the signal.
    Interrupted = 130,
    ClosedPipe = 141,
    Terminated = 143,
}

impl Exit {
    /// For the status of a wait, approval or run. `None` while it is open.
    pub fn of_status(status: &str) -> Option<Self> {
        Some(match status {
            "WAITING" | "RUNNING" => return None,
            "RESUMED" | "APPROVED" | "SUCCEEDED" => Self::Success,
            "REJECTED" => Self::Rejected,
            "SKIPPED" => Self::Skipped,
            "CANCELLED" => Self::Cancelled,
            "TIMED_OUT" => Self::TimedOut,
            _ => Self::Failed,
        })
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
