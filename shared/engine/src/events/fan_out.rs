//! Taking a stored event to the waits that are subscribed to its channels.

use futures::future::{join, join_all};
use serde::{Deserialize, Serialize};
use waitpoint_validation::matching::Candidate;

use super::Event;
use crate::background::Chore;
use crate::storage::channel::Channel;
use crate::storage::records::{LITTER_AGE, Stored, stored};
use crate::storage::sequence::Span;
use crate::waits::{Prompt, Subscriber, Wait};
use crate::{Engine, Id, Result};

/// One wake-up handles this many subscribers of a channel, and leaves the rest to a job, so that
/// an event for 100,000 waits does not hold up the events behind it.
const SUBSCRIBERS_PER_SLICE: usize = 100;

const SETTLED_AT_ONCE: usize = 25;

/// The subscribers of one channel that an event has yet to reach. One that subscribes behind the
/// saved place needs no visit: its own record's wake-up reads the log.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FanOut {
    event: Id,
    channel: Channel,
    span: Span,
}

impl Engine {
    pub(crate) async fn fan_out(&self, event: &Event) -> Result<()> {
        let start = |channel| async {
            let Some(rest) = self
                .reach(event, FanOut { event: event.id.clone(), channel, span: Span::all() })
                .await?
            else {
                return Ok(());
            };
            let name =
                format!("{}{}", event.position().as_str(), rest.channel.subscriptions().prefix);
            self.start_job(&name, Chore::FanOut(rest)).await
        };
        let reaching =
            join_all(Channel::of_event(&event.request).into_iter().map(start).collect::<Vec<_>>());
        // Neither half's failure may keep the other from its work.
        let (reached, taken_in) = join(reaching, self.take_in(event)).await;
        reached.into_iter().chain([taken_in]).collect()
    }

    pub(crate) async fn continue_fan_out(&self, rest: FanOut) -> Result<Option<FanOut>> {
        match self.load::<Event>(&rest.event).await? {
            Some(event) => self.reach(&event, rest).await,
            None => Ok(None),
        }
    }

    async fn reach(&self, event: &Event, mut rest: FanOut) -> Result<Option<FanOut>> {
        let subscribers =
            self.subscribers(&rest.channel, &rest.span, SUBSCRIBERS_PER_SLICE).await?;
        let last = subscribers.get(SUBSCRIBERS_PER_SLICE - 1).map(|last| last.position.clone());
        self.offer(event, subscribers).await?;
        Ok(last.map(|last| {
            rest.span.pass(last);
            rest
        }))
    }

    /// Settles those of the subscribers that the event matches.
    pub(super) async fn offer(
        &self,
        event: &Event,
        mut subscribers: Vec<Subscriber>,
    ) -> Result<()> {
        let candidate = Candidate::new(&event.request);
        subscribers.retain(|subscriber| subscriber.wants(event.received_at, &candidate));
        let mut litter = Vec::new();
        for subscribers in subscribers.chunks(SETTLED_AT_ONCE) {
            let ids: Vec<_> =
                subscribers.iter().map(|subscriber| subscriber.wait.clone()).collect();
            let items = self.live_items(&ids).await?;
            let mut settling = Vec::new();
            for (subscriber, item) in subscribers.iter().zip(&items) {
                let wait: Option<Result<Stored<Wait>>> = item.as_ref().map(stored);
                match wait.filter(|wait| {
                    wait.as_ref().map_or(true, |wait| subscriber.position.is_attempt(wait.nonce))
                }) {
                    // The closed wait's own wake-up removes its subscriptions, unless that was lost.
                    Some(Ok(wait))
                        if !wait.is_open() && self.now().since(wait.closed_at()) < LITTER_AGE => {}
                    Some(Ok(wait)) if !wait.is_open() => litter.push(subscriber.key.clone()),
                    Some(wait) => {
                        settling.push(self.settle_subscriber(&subscriber.wait, wait, event))
                    }
                    None if self.now().since(subscriber.position.stamp()) > LITTER_AGE => {
                        litter.push(subscriber.key.clone())
                    }
                    None => {}
                }
            }
            join_all(settling).await.into_iter().collect::<Result<()>>()?;
        }
        self.delete_all(litter).await
    }

    /// A wait that cannot be settled is set aside by itself, so that it hides no other.
    async fn settle_subscriber(
        &self,
        id: &Id,
        wait: Result<Stored<Wait>>,
        event: &Event,
    ) -> Result<()> {
        let settled = async { self.settle(wait?, Prompt::Event(event)).await };
        match settled.await {
            Ok(_) => Ok(()),
            Err(error) => self.set_aside(id, &error).await,
        }
    }
}
