//! What a failed AWS call means for a delivery.

use std::error::Error;

use aws_sdk_sqs::error::{ProvideErrorMetadata, SdkError};
use waitpoint_engine::ports::SendError::{self, Permanent, Retry};

use crate::root_cause;

pub(super) struct Call {
    pub name: &'static str,
    /// Codes that no retry can mend. A missing permission or resource is not one: an operator can.
    pub permanent: &'static [&'static str],
    /// AWS quotes a request's values in its messages, so those of a call with a token are dropped.
    pub holds_secret: bool,
}

impl Call {
    pub fn failed<E>(&self, error: SdkError<E>) -> SendError
    where
        E: ProvideErrorMetadata + Error + 'static,
    {
        let name = self.name;
        match (error.code(), error.raw_response()) {
            (Some(code), _) => {
                let message = error.message().filter(|_| !self.holds_secret);
                let reason = describe(name, code, message);
                if self.permanent.contains(&code) { Permanent(reason) } else { Retry(reason) }
            }
            (None, Some(response)) => Retry(format!("{name} answered {}", response.status())),
            (None, None) => Retry(format!("{name} was not answered: {}", root_cause(&error))),
        }
    }
}

pub(super) fn describe(call: &str, code: &str, message: Option<&str>) -> String {
    let detail = message.map(|message| format!(": {message}")).unwrap_or_default();
    format!("{call} failed with {code}{detail}")
}
