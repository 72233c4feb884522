//! Why a use case failed. Each message is written for the caller, and says what to do.

use waitpoint_validation::Invalid;

use crate::ports::StoreError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("{0}")]
    Unauthenticated(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error(
        "this idempotencyKey made {id} with another {field}; send the same request, or use a new key"
    )]
    IdempotencyConflict { id: String, field: String },
    /// The record has ended, in the way that the message gives.
    #[error("{0}")]
    Closed(String),
    #[error("{0}")]
    Conflict(String),
    /// Trying again may work. The request may or may not have taken effect.
    #[error("{0}")]
    Unavailable(String),
    /// Stored data cannot be read, or the host is set up wrongly. The message is for the log.
    #[error("{0}")]
    Internal(String),
}

impl Error {
    pub(crate) fn invalid(field: impl Into<String>, message: impl Into<String>) -> Self {
        Invalid::field(field, message).into()
    }

    /// Whether the fault is the service's, so that the same request may yet succeed.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::Internal(_))
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(error.0)
    }
}
