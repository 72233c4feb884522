//! Pairing held events with the waits that claim them.
//!
//! A pair is made only when each is the other's oldest possible partner. That gives the pairs that
//! taking events and waits one by one in the order of their stamps would, however late it is done.

use waitpoint_validation::Stamp;
use waitpoint_validation::matching::agrees;
use waitpoint_validation::source::HoldStatus;
use waitpoint_validation::wait::NewWait;

use super::hold::{Entry, Hold, channels, queue};
use crate::ports::Condition;
use crate::storage::{Channel, LITTER_AGE, Span, Stored, Wake, decode};
use crate::waits::{Prompt, Wait};
use crate::{Engine, Result};

/// After this many pairs of older waits, the rest goes on through the stream.
const PAIRS_PER_SLICE: usize = 50;
const ENTRIES_PER_READ: usize = 64;

/// Where a wait on an event source subscribes, and finds its held events.
pub(crate) fn claim_channel(request: &NewWait) -> Option<Channel> {
    let wanted = &request.sources[0];
    Some(
        channels(
            request.event_source.as_ref()?,
            wanted.business_key.as_deref(),
            wanted.correlation_key.as_deref(),
        )
        .swap_remove(0),
    )
}

fn can_pair(wait: &Wait, hold: &Hold) -> bool {
    let (wanted, event) = (&wait.body.request.sources[0], &hold.body.event.request);
    hold.is_open()
        && wait.created_at <= hold.deadline.unwrap_or(Stamp::NEVER)
        && hold.created_at <= wait.deadline.unwrap_or(Stamp::NEVER)
        && agrees(&wanted.business_key, &event.business_key)
        && agrees(&wanted.correlation_key, &event.correlation_key)
        // A source's code can be changed; a wait's creator was authorised for the one that it had.
        && (!wait.body.code_bound || wanted.event_code == event.event_code)
}

impl Engine {
    /// Lets a wait claim what it can, after any older waits that come first. Says whether it got
    /// that far: if so and the wait is still open, nothing stored before the call is left for it.
    pub(crate) async fn claim(&self, wait: &mut Stored<Wait>) -> Result<bool> {
        for _ in 0..PAIRS_PER_SLICE {
            let Some(mut hold) = self.oldest_hold(wait).await? else { return Ok(true) };
            let mut claimant = wait.clone();
            while let Some(older) = self
                .oldest_claimant(&hold)
                .await?
                .filter(|older| older.position() < claimant.position())
            {
                let Some(own) = self.oldest_hold(&older).await? else { break };
                (claimant, hold) = (older, own);
            }
            // If the older wait's event went in the meantime, so did this one, and the write is refused.
            let is_ours = claimant.id == wait.id;
            if self.pair(&mut claimant, hold).await? && is_ours {
                *wait = claimant;
            } else {
                *wait = self.find(&wait.id).await?;
            }
            if !wait.is_open() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn pair(&self, wait: &mut Stored<Wait>, mut hold: Stored<Hold>) -> Result<bool> {
        wait.resume_with(&hold.body.event, self.now());
        hold.body.claimed_by = Some(wait.id.clone());
        hold.close(HoldStatus::Claimed, self.now());
        let claimed = self.put(&hold.record, Wake::Yes, Condition::Tagged(hold.tag));
        let paired = self.replace_with(wait, Wake::Yes, vec![claimed]).await?;
        if paired {
            // Their wake-ups do this too, but until then every claim would have to step over them.
            self.delete_all([hold.subscription_keys(self), wait.subscription_keys(self)].concat())
                .await?;
        }
        Ok(paired)
    }

    async fn oldest_hold(&self, wait: &Wait) -> Result<Option<Stored<Hold>>> {
        let mut span = Span::oldest_first(Stamp(0), wait.deadline.unwrap_or(Stamp::NEVER));
        let mut oldest = None;
        loop {
            let began = self.now();
            let Some(hold) = self.first_hold(wait, span.clone()).await? else { return Ok(oldest) };
            if self.surely_after(hold.created_at) <= began {
                return Ok(Some(hold));
            }
            // It came during the read, so one that was sent before it may have been stepped over.
            span.before = hold.position();
            oldest = Some(hold);
        }
    }

    async fn first_hold(&self, wait: &Wait, mut span: Span) -> Result<Option<Stored<Hold>>> {
        let Some(strand) = claim_channel(&wait.body.request).as_ref().map(queue) else {
            return Ok(None);
        };
        let mut limit = 2;
        loop {
            let entries = self.ports.store.query(&strand.range(&span, limit)).await?;
            for item in &entries {
                let position = strand.position(&item.key.sort);
                let hold =
                    match self.load_many::<Hold>(position.id().as_slice()).await?.pop().flatten() {
                        Some(hold) => Some(hold),
                        None => self.hold_from(&decode(item)?).await?,
                    };
                match hold {
                    Some(hold) if can_pair(wait, &hold) => return Ok(Some(hold)),
                    Some(hold) if hold.is_open() => {}
                    None if self.now().since(position.stamp()) < LITTER_AGE => {}
                    _ => self.delete_all(vec![item.key.clone()]).await?,
                }
                span.pass(position);
            }
            if entries.len() < limit {
                return Ok(None);
            }
            limit = ENTRIES_PER_READ;
        }
    }

    async fn hold_from(&self, entry: &Entry) -> Result<Option<Stored<Hold>>> {
        let event = self.logged_events(std::slice::from_ref(&entry.event)).await?.pop();
        match event.filter(|event| !event.is_too_old_to_take_in(self)) {
            Some(event) => self.hold(&entry.holder, &event).await.map(Some),
            None => Ok(None),
        }
    }

    async fn oldest_claimant(&self, hold: &Hold) -> Result<Option<Stored<Wait>>> {
        let strands: Vec<_> = hold.body.channels().iter().map(Channel::subscriptions).collect();
        self.oldest_wait(&strands, hold.deadline.unwrap_or(Stamp::NEVER), |wait| {
            can_pair(wait, hold)
        })
        .await
    }

    /// Offers a hold to its waits. It times out only if, after its deadline, none of them can take it.
    pub(crate) async fn tend_hold(&self, mut hold: Stored<Hold>) -> Result<Stored<Hold>> {
        while hold.is_open() {
            let began = self.now();
            match self.oldest_claimant(&hold).await? {
                Some(wait) => drop(self.settle(wait, Prompt::Look).await?),
                None if hold.is_overdue(self, began) => {
                    hold.body.handled = self.handling(&hold.body.source).await?;
                    let status = if hold.body.handled.is_some() {
                        HoldStatus::Handled
                    } else {
                        HoldStatus::Discarded
                    };
                    hold.close(status, self.now());
                    if self.replace(&mut hold, Wake::Yes).await? {
                        break;
                    }
                }
                None => break,
            }
            hold = self.find(&hold.id).await?;
        }
        Ok(hold)
    }
}
