//! Polling the SQS queues that handlers listen on.
//!
//! An inbox is a record that is due for its next poll, and exists only while a handler is active
//! on its queue. Each poll ends in a write whose wake-up sets the next timer, so polling is no
//! chain of messages for Lambda to cut, and costs nothing where there is no such handler.

use std::time::Duration;

use futures::future::join_all;
use serde::{Deserialize, Serialize};
use waitpoint_validation::action::Sink;
use waitpoint_validation::conductor::{self, Handler, Source};
use waitpoint_validation::limits::HANDLERS_PER_QUEUE;
use waitpoint_validation::limits::QUEUE_MESSAGE_BYTES;
use waitpoint_validation::{Json, Stamp};

use super::Subscription;
use super::execution::Incoming;
use crate::ports::{Received, Receiver, Write};
use crate::storage::{Filing, Record, Stored, Wake, as_read, identified, key_of};
use crate::{Engine, Error, Id, Kind, Result, accounts, deliveries};

/// Waiting is free in one process. A function is paid for by the millisecond, so it waits briefly,
/// and pauses between polls that find nothing.
const WAIT_IN_PROCESS: Duration = Duration::from_secs(5);
const WAIT_IN_FUNCTION: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A backlog is read for this long at a time.
const TURN: Duration = Duration::from_secs(5);
const LEASE: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
pub(crate) struct Inbox {
    id: Id,
    queue: String,
    subscriptions: Vec<Subscription>,
    next: Stamp,
    /// How many polls in a row have found nothing.
    idle: u32,
    error: Option<String>,
}

impl Record for Inbox {
    identified!(Kind::Inbox);

    fn filing(&self) -> Filing {
        Filing::due(self.next)
    }
}

fn queue_of(handler: Option<&Handler>) -> Option<String> {
    match &handler?.source {
        Source::Queue(queue) => Some(queue.to_string()),
        Source::Events(_) => None,
    }
}

fn id_of(queue: &str) -> Id {
    deliveries::id_in_lane(Kind::Inbox, &format!("poll {queue}"), &crate::id::digest(&[queue]))
}

/// A body that is not JSON is a payload of text.
fn payload_of(body: &str) -> Result<Json, String> {
    let json = Json::parse(body.as_bytes()).unwrap_or_else(|_| Json::of(&body));
    conductor::within(json, QUEUE_MESSAGE_BYTES)
        .map_err(|reason| format!("the message was left in its queue, because it {reason}"))
}

impl Engine {
    /// The writes that take one active handler off its queue, and put another on its own.
    pub(super) async fn repoll(
        &self,
        old: Option<&Handler>,
        new: Option<&Handler>,
    ) -> Result<Vec<Write>> {
        let mut writes = Vec::new();
        for queue in crate::tracked::distinct([queue_of(old), queue_of(new)].into_iter().flatten())
        {
            let (id, joining) =
                (id_of(&queue), new.filter(|_| queue_of(new).as_ref() == Some(&queue)));
            let found = self.load::<Inbox>(&id).await?;
            let unchanged = as_read(found.as_ref());
            let mut subscriptions =
                found.map(|found| found.record.subscriptions).unwrap_or_default();
            subscriptions.retain(|own| old.is_none_or(|old| own.handler != old.name));
            subscriptions.extend(joining.map(Subscription::of));
            if subscriptions.len() > HANDLERS_PER_QUEUE {
                return Err(Error::Conflict(format!(
                    "{HANDLERS_PER_QUEUE} handlers listen on {queue}; delete some"
                )));
            }
            let inbox = Inbox { id, queue, subscriptions, next: self.now(), idle: 0, error: None };
            writes.push(if inbox.subscriptions.is_empty() {
                Write::Delete(key_of(&inbox.id), unchanged)
            } else {
                self.put(&inbox, Wake::Yes, unchanged)
            });
        }
        Ok(writes)
    }

    pub(super) async fn poll_error(&self, handler: &Handler) -> Result<Option<String>> {
        let Some(queue) = queue_of(Some(handler)) else { return Ok(None) };
        Ok(self.load::<Inbox>(&id_of(&queue)).await?.and_then(|inbox| inbox.record.error))
    }

    pub(crate) async fn poll(&self, mut inbox: Stored<Inbox>) -> Result<()> {
        let (began, shared) = (self.now(), self.settings.shared_store);
        if shared {
            inbox.next = began + LEASE;
            if !self.replace(&mut inbox, Wake::No).await? {
                return Ok(());
            }
        }
        let queue: Sink = inbox.queue.parse().map_err(Error::Internal)?;
        let receiver = self.receiver()?;
        let wait = if shared { WAIT_IN_FUNCTION } else { WAIT_IN_PROCESS };
        let pause = loop {
            let received = receiver.receive(&queue, wait).await;
            inbox.error = received.as_ref().err().cloned();
            let messages = received.unwrap_or_default();
            if messages.is_empty() {
                inbox.idle = inbox.idle.saturating_add(1);
                let rests = shared || inbox.error.is_some();
                break LONGEST_PAUSE.min(Duration::from_secs(if rests {
                    inbox.idle.into()
                } else {
                    0
                }));
            }
            inbox.idle = 0;
            if !self.take_messages(receiver, &inbox.id, &queue, &messages).await?
                || self.now() > began + TURN
            {
                break Duration::ZERO;
            }
        };
        if let Some(error) = &inbox.error {
            tracing::warn!(queue = inbox.queue, error, "a handler's queue cannot be read");
        }
        inbox.next = self.now() + pause;
        // A change of its handlers that gets in first brings a wake-up of its own.
        self.replace(&mut inbox, Wake::Yes).await.map(drop)
    }

    /// Says whether any handler still listens. A message leaves its queue only once it is durable here.
    async fn take_messages(
        &self,
        receiver: &dyn Receiver,
        inbox: &Id,
        queue: &Sink,
        messages: &[Received],
    ) -> Result<bool> {
        // Read again, because the handlers may have changed during a long poll.
        let subscriptions =
            self.load::<Inbox>(inbox).await?.map(|inbox| inbox.record.subscriptions);
        let take = async |message: &Received| {
            let Some(subscriptions) = &subscriptions else {
                return receiver.release(queue, &message.receipt).await.map_err(Error::Unavailable);
            };
            let by = accounts::AWS.parse().map_err(Error::Internal)?;
            let incoming = Incoming {
                id: message.id.clone(),
                payload: payload_of(&message.body),
                by,
                cause: None,
            };
            for subscription in subscriptions {
                self.start_execution(
                    subscription,
                    &format!("{queue} {}", message.id),
                    incoming.clone(),
                )
                .await?;
            }
            if incoming.payload.is_ok() {
                self.sync().await?;
                receiver.acknowledge(queue, &message.receipt).await.map_err(Error::Unavailable)?;
            }
            Ok(())
        };
        let mut taking = Vec::new();
        for message in messages {
            taking.push(take(message));
        }
        for error in join_all(taking).await.into_iter().filter_map(Result::err) {
            tracing::warn!(%queue, %error, "a message will come again");
        }
        Ok(subscriptions.is_some())
    }
}
