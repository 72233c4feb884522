//! Subscriptions: the pointers that lead an event to the waits in its channels.
//!
//! They have no expiry, because a wait may be open for years.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;
use waitpoint_validation::matching::{Candidate, Match};

use super::Wait;
use super::findings::Window;
use crate::ports::{Item, Key};
use crate::storage::channel::Channel;
use crate::storage::records::decode;
use crate::storage::sequence::{Position, Span};
use crate::tracked::distinct;
use crate::{Engine, Id, Result};

/// Enough of the wait to pass over an event that it does not want, without reading it.
#[derive(Serialize, Deserialize)]
struct Interest<'a> {
    window: Window,
    matches: Vec<Cow<'a, Match>>,
}

pub(crate) struct Subscriber {
    pub key: Key,
    pub position: Position,
    pub wait: Id,
    /// `None` if it could not be read: the wait itself then decides.
    interest: Option<Interest<'static>>,
}

impl Subscriber {
    pub fn wants(&self, received_at: Stamp, event: &Candidate) -> bool {
        self.interest.as_ref().is_none_or(|Interest { window, matches }| {
            window.holds(received_at) && matches.iter().any(|wanted| wanted.accepts(event))
        })
    }
}

pub(super) fn items(wait: &Wait, engine: &Engine) -> Vec<Item> {
    let matches: Vec<_> =
        wait.body.request.matches().map(|wanted| (Channel::of_match(wanted), wanted)).collect();
    let subscribe = |channel: &Channel| {
        let own = matches
            .iter()
            .filter(|(of, _)| of == channel)
            .map(|(_, wanted)| Cow::Borrowed(*wanted));
        let interest = Interest { window: Window::of(wait), matches: own.collect() };
        engine.pointer(channel.subscriptions().key(&wait.position()), &interest, None)
    };
    distinct(matches.iter().map(|(channel, _)| channel)).into_iter().map(subscribe).collect()
}

impl Engine {
    /// A channel's subscribers, oldest first. Fewer than `limit` means that there are no more.
    pub(crate) async fn subscribers(
        &self,
        channel: &Channel,
        span: &Span,
        limit: usize,
    ) -> Result<Vec<Subscriber>> {
        let strand = channel.subscriptions();
        let subscriber = |item: Item| {
            let position = strand.position(&item.key.sort);
            Some(Subscriber {
                wait: position.id()?,
                position,
                interest: decode(&item).ok(),
                key: item.key,
            })
        };
        Ok(self
            .ports
            .store
            .query(&strand.range(span, limit))
            .await?
            .into_iter()
            .filter_map(subscriber)
            .collect())
    }
}
