//! Reading the queues that event handlers listen on.

use std::time::Duration;

use async_trait::async_trait;
use waitpoint_validation::action::Sink;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Received {
    /// The queue's own id, the same each time that the message is received.
    pub id: String,
    pub body: String,
    pub receipt: String,
}

/// An error is shown to users and logged, so it holds no secret.
#[async_trait]
pub trait Receiver: Send + Sync {
    /// Takes up to ten messages, waiting at most `wait` for the first. They return to the queue
    /// after a while, unless they are acknowledged.
    async fn receive(&self, queue: &Sink, wait: Duration) -> Result<Vec<Received>, String>;

    async fn acknowledge(&self, queue: &Sink, receipt: &str) -> Result<(), String>;

    /// Returns a message to the queue at once.
    async fn release(&self, queue: &Sink, receipt: &str) -> Result<(), String>;
}
