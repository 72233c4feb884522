//! Waitpoint's ports on DynamoDB and SQS, and its Lambda triggers.

pub mod handlers;

mod backoff;
mod dynamo;
mod fault;
mod host;
mod lambda;
mod metrics;
mod queue;
mod sdk;
mod turn;

pub use dynamo::DynamoStore;
pub use host::Host;
pub use lambda::{Invocation, Waking, error_type, serve, wakings};
pub use queue::{QueueUrls, SqsQueue};
pub use sdk::Connection;
