//! Sending a finished message to the outside world.

use std::time::Duration;

use async_trait::async_trait;
use waitpoint_validation::action::Sink;

use crate::Id;

/// A sender gives up on one attempt after this long.
pub const SEND_TIMEOUT: Duration = Duration::from_secs(15);

/// It holds secrets, and so has no `Debug`.
#[derive(Clone)]
pub struct Parcel {
    /// The delivery's id: the same on every attempt, and at most 64 of `a-z0-9_`.
    pub id: Id,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    /// A POST. The headers are complete, signature included.
    Webhook {
        url: String,
        headers: Vec<(String, String)>,
        body: String,
    },
    /// `group` orders messages where the broker can: at most 128 ASCII letters, digits and `_`.
    Sink {
        sink: Sink,
        group: String,
        body: String,
    },
    /// The output as JSON, or why there is none.
    TaskResult {
        task_token: String,
        result: Result<String, Failure>,
    },
    CallbackResult {
        callback_id: String,
        result: Result<String, Failure>,
    },
    /// `detail` is a JSON object.
    BusEvent {
        bus: String,
        detail_type: String,
        detail: String,
    },
    Invocation {
        function_arn: String,
        payload: String,
    },
    /// The execution is named by the parcel's id.
    Execution {
        state_machine_arn: String,
        input: String,
    },
    /// Plain text. The subject is one line.
    Mail {
        to: Vec<String>,
        subject: String,
        text: String,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    /// Such as `Waitpoint.TimedOut`.
    pub error: String,
    /// JSON of at most 32,768 bytes.
    pub cause: String,
}

/// The message is shown to users and logged, so it holds no secret, token, header or URL path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SendError {
    /// Another attempt may succeed.
    Retry(String),
    /// No attempt can ever succeed.
    Permanent(String),
}

#[async_trait]
pub trait Sender: Send + Sync {
    /// Succeeds only once the destination has confirmed the message.
    async fn send(&self, parcel: Parcel) -> Result<(), SendError>;
}
