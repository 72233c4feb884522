//! Subscriptions: the pointers that lead an event to the waits in its channels.
//!
//! Only a self-listed wait's has an expiry, because another may be open for years.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;
use waitpoint_validation::matching::{Candidate, Match};

use super::Wait;
use super::findings::Window;
use crate::ports::{Item, Key};
use crate::sources::claim_channel;
use crate::storage::{Channel, LITTER_AGE, Position, Span, Stored, Strand, decode};
use crate::tracked::distinct;
use crate::{Engine, Id, Result};

/// Enough of the wait to pass over an event that it does not want, without reading it.
#[derive(Serialize, Deserialize)]
struct Interest<'a> {
    window: Window,
    /// With none, it wants every event of its channel.
    matches: Vec<Cow<'a, Match>>,
}

#[derive(Clone)]
pub(crate) struct Place {
    pub key: Key,
    pub position: Position,
    pub wait: Id,
    /// The read that found it found no other in its channel.
    pub alone: bool,
}

pub(crate) struct Subscriber {
    pub place: Place,
    /// `None` if it could not be read: the wait itself then decides.
    interest: Option<Interest<'static>>,
}

impl Subscriber {
    pub fn all_of(channel: &Channel, items: Vec<Item>) -> Vec<Self> {
        let (strand, alone) = (channel.subscriptions(), items.len() == 1);
        let read = |item: Item| {
            let (position, interest) = (strand.position(&item.key.sort), decode(&item).ok());
            Some(Self {
                place: Place { wait: position.id()?, position, key: item.key, alone },
                interest,
            })
        };
        items.into_iter().filter_map(read).collect()
    }

    pub fn wants(&self, received_at: Stamp, event: &Candidate) -> bool {
        self.interest.as_ref().is_none_or(|Interest { window, matches }| {
            window.holds(received_at)
                && (matches.is_empty() || matches.iter().any(|wanted| wanted.accepts(event)))
        })
    }
}

pub(super) fn items(wait: &Wait, engine: &Engine) -> Vec<Item> {
    let place = |strand: Strand| engine.pointer(strand.key(&wait.position()), &0, None);
    if let Some(channel) = claim_channel(&wait.body.request) {
        return vec![place(channel.subscriptions())];
    }
    if let Some(gathering) = &wait.body.gathering {
        // Once it has closed, these are the pointers to delete: all that it may ever have had.
        let missing =
            |source: &usize| !wait.is_open() || wait.body.found.of_source(*source).is_none();
        let roles =
            wait.body.request.sources.len() + usize::from(!wait.body.request.skip_on.is_empty());
        return (0..roles).filter(missing).map(|source| place(gathering.missing(source))).collect();
    }
    let matches: Vec<_> =
        wait.body.request.matches().map(|wanted| (Channel::of_match(wanted), wanted)).collect();
    let subscribe = |channel: &Channel| {
        let own = matches
            .iter()
            .filter(|(of, _)| of == channel && !wait.body.self_listed)
            .map(|(_, wanted)| Cow::Borrowed(*wanted));
        let interest = Interest { window: Window::of(wait), matches: own.collect() };
        let kept_from = wait.deadline.filter(|_| wait.body.self_listed);
        engine.pointer(channel.subscriptions().key(&wait.position()), &interest, kept_from)
    };
    distinct(matches.iter().map(|(channel, _)| channel)).into_iter().map(subscribe).collect()
}

impl Engine {
    /// The oldest open wait in these queues, up to a stamp, that is `wanted`.
    pub(crate) async fn oldest_wait(
        &self,
        queues: &[Strand],
        until: Stamp,
        wanted: impl Fn(&Wait) -> bool,
    ) -> Result<Option<Stored<Wait>>> {
        let (mut span, mut limit) = (Span::oldest_first(Stamp(0), until), 1);
        loop {
            let positions = self.positions(queues, &span, limit).await?;
            for (position, wait) in self.load_at::<Wait>(&positions).await? {
                match wait.filter(|wait| position.is_attempt(wait.nonce) && wait.is_open()) {
                    Some(wait) if wanted(&wait) => return Ok(Some(wait)),
                    None if self.now().since(position.stamp()) > LITTER_AGE => {
                        self.delete_all(queues.iter().map(|queue| queue.key(position)).collect())
                            .await?;
                    }
                    _ => {}
                }
            }
            if !span.goes_on_after(&positions, limit) {
                return Ok(None);
            }
            limit = 64.min(limit * 4);
        }
    }
}
