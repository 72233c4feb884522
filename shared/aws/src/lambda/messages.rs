//! A batch of SQS messages, of which only the failed ones come again.

use futures::future::join_all;
use serde::Deserialize;
use waitpoint_engine::Result;
use waitpoint_validation::Json;

use super::batch_answer;
use crate::Invocation;

#[derive(Deserialize)]
struct Batch {
    #[serde(rename = "Records")]
    messages: Vec<Message>,
}

#[derive(Deserialize)]
pub(crate) struct Message {
    #[serde(rename = "messageId")]
    pub id: String,
    pub body: String,
    #[serde(rename = "eventSourceARN")]
    queue_arn: String,
}

/// A standard queue's messages are handled all at once. A FIFO queue's are handled in order, and
/// those behind a failed one are sent back untouched.
pub(crate) async fn handle_each(
    invocation: &Invocation,
    handle: impl AsyncFn(&Message) -> Result<()>,
) -> Result<Json> {
    let Batch { messages } = invocation.read("an SQS batch")?;
    let fails = async |message: &Message| {
        let Err(error) = invocation.in_time(handle(message)).await else { return false };
        tracing::error!(messageId = message.id, cause = error.to_string(), "a message failed");
        true
    };
    let mut failed = Vec::with_capacity(messages.len());
    if messages.iter().any(|message| message.queue_arn.ends_with(".fifo")) {
        for message in &messages {
            failed.push(failed.last() == Some(&true) || fails(message).await);
        }
    } else {
        failed = join_all(messages.iter().map(fails)).await;
    }
    let failures = messages.iter().zip(failed).filter(|(_, failed)| *failed);
    Ok(batch_answer(failures.map(|(message, _)| message.id.as_str())))
}
