//! Taking a stored event to the waits that are subscribed to its channels.

use futures::future::{join, join_all};
use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;
use waitpoint_validation::matching::Candidate;

use super::Event;
use crate::background::Chore;

use crate::storage::{Channel, LITTER_AGE, Span, Stored, stored};
use crate::waits::{Place, Prompt, Subscriber, Wait};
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

/// A subscription that wants an event, and its wait, if that is stored.
pub(super) struct Offer {
    place: Place,
    wait: Option<Result<Stored<Wait>>>,
}

impl Engine {
    /// `stored_by` is a moment by which the event was stored, if that was before this call.
    pub(crate) async fn fan_out(&self, event: &Event, stored_by: Option<Stamp>) -> Result<()> {
        let start = |channel| async {
            let all = FanOut { event: event.id.clone(), channel, span: Span::all() };
            let Some(rest) = self.reach(event, all, stored_by).await? else { return Ok(()) };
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
            Some(event) => self.reach(&event, rest, None).await,
            None => Ok(None),
        }
    }

    async fn reach(
        &self,
        event: &Event,
        mut rest: FanOut,
        stored_by: Option<Stamp>,
    ) -> Result<Option<FanOut>> {
        // The events of one code in a batch of the feed share one read of its unkeyed channel.
        let since = stored_by.filter(|_| !rest.channel.has_key());
        let range = rest.channel.subscriptions().range(&rest.span, SUBSCRIBERS_PER_SLICE);
        let subscribers = Subscriber::all_of(&rest.channel, self.query_as_of(&range, since).await?);
        for some in subscribers.chunks(SETTLED_AT_ONCE) {
            let offers = self.offers(event, some).await?;
            self.clear_away(event, &offers).await?;
            self.offer(event, offers).await?;
        }
        Ok(subscribers.into_iter().nth(SUBSCRIBERS_PER_SLICE - 1).map(|last| {
            rest.span.pass(last.place.position);
            rest
        }))
    }

    /// Reads the waits of those subscribers that want the event.
    pub(super) async fn offers(
        &self,
        event: &Event,
        subscribers: &[Subscriber],
    ) -> Result<Vec<Offer>> {
        let candidate = Candidate::new(&event.request);
        let wanting: Vec<_> =
            subscribers.iter().filter(|one| one.wants(event.received_at, &candidate)).collect();
        let ids: Vec<_> = wanting.iter().map(|one| one.place.wait.clone()).collect();
        let offer = |(one, item): (&Subscriber, Option<_>)| {
            let is_its = |wait: &Stored<Wait>| one.place.position.is_attempt(wait.nonce);
            let wait = item.as_ref().map(stored).filter(|wait| wait.as_ref().map_or(true, is_its));
            Offer { place: one.place.clone(), wait }
        };
        Ok(wanting.into_iter().zip(self.live_items(&ids).await?).map(offer).collect())
    }

    /// Settles the waits that are open.
    pub(super) async fn offer(&self, event: &Event, offers: Vec<Offer>) -> Result<()> {
        let settling: Vec<_> =
            offers.into_iter().map(|offer| self.settle_offered(event, offer)).collect();
        join_all(settling).await.into_iter().collect()
    }

    /// A wait that cannot be settled is set aside by itself, so that it hides no other.
    async fn settle_offered(&self, event: &Event, Offer { place, wait }: Offer) -> Result<()> {
        let Some(wait) = wait else { return Ok(()) };
        let settled =
            async { self.settle(wait?, Prompt::Event { event, alone: place.alone }).await };
        match settled.await {
            Ok(_) => Ok(()),
            Err(error) => self.set_aside(&place.wait, &error).await,
        }
    }

    /// Removes the subscriptions that later events would otherwise have to step over.
    async fn clear_away(&self, event: &Event, offers: &[Offer]) -> Result<()> {
        let is_old = |since| self.now().since(since) >= LITTER_AGE;
        let (mut past, mut litter) = (Vec::new(), Vec::new());
        for Offer { place, wait } in offers {
            match wait {
                // A closed wait's own wake-up removes its subscriptions, unless that was lost.
                Some(Ok(wait)) if wait.rests_in_the_way_of(event) || is_old(wait.closed_at()) => {
                    past.extend(wait.past_entries(self));
                }
                None if is_old(place.position.stamp()) => {}
                _ => continue,
            }
            litter.push(place.key.clone());
        }
        self.retire_subscriptions(litter, past).await
    }
}
