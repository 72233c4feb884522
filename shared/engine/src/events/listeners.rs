//! Listeners: the standing subscriptions of event sources, workflows and event handlers.
//!
//! Publish reads them, and stores in the event what they want with it. An event is therefore judged
//! by the definitions that stood when it came, however late the stream gets to it.

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;
use waitpoint_validation::event::NewEvent;
use waitpoint_validation::limits::LISTENERS_PER_CHANNEL;
use waitpoint_validation::matching::{Candidate, Match};

use super::Intake;
use crate::ports::{Condition, Item, Key, Range, Write};
use crate::storage::{Channel, decode};
use crate::tracked::distinct;
use crate::waits::Subscriber;
use crate::{Engine, Error, Result};

/// A channel's listeners sort before its waits, so one short read usually gives both.
const MARK: char = '!';
const FIRST_READ: usize = 4;

#[derive(Serialize, Deserialize)]
pub(crate) struct Listener {
    pub matches: Vec<Match>,
    pub intake: Intake,
}

pub(crate) struct Listening {
    /// Unique among all listeners.
    pub name: String,
    pub listener: Listener,
    pub until: Option<Stamp>,
}

impl Listening {
    fn places(&self) -> Vec<(Channel, Key)> {
        let place = |channel: Channel| {
            let strand = channel.subscriptions();
            (
                channel,
                Key {
                    partition: strand.partition,
                    sort: format!("{}{MARK}{}", strand.prefix, self.name),
                },
            )
        };
        distinct(self.listener.matches.iter().map(Channel::of_match))
            .into_iter()
            .map(place)
            .collect()
    }
}

/// Whoever is in an event's channels, as far as publish needs to know.
#[derive(Default)]
pub(super) struct Audience {
    pub intakes: Vec<Intake>,
    /// A few waits, to settle before answering.
    pub subscribers: Vec<Subscriber>,
}

fn listeners_of(channel: &Channel, with_waits: bool, limit: usize) -> Range {
    let strand = channel.subscriptions();
    let before = format!("{}{}", strand.prefix, if with_waits { "~" } else { "!~" });
    Range {
        partition: strand.partition,
        after: format!("{}{MARK}", strand.prefix),
        before,
        descending: false,
        limit,
    }
}

impl Engine {
    /// The writes that put one listener in the place of another.
    pub(crate) async fn relisten(
        &self,
        old: Option<Listening>,
        new: Option<Listening>,
    ) -> Result<Vec<Write>> {
        let mut stale: Vec<_> =
            old.iter().flat_map(Listening::places).map(|(_, key)| key).collect();
        let mut writes = Vec::new();
        for (listening, (channel, key)) in
            new.iter().flat_map(|new| new.places().into_iter().map(move |place| (new, place)))
        {
            if !stale.contains(&key) {
                self.require_room_in(&channel).await?;
            }
            stale.retain(|old| *old != key);
            let item = Item {
                expires: listening.until.map(Stamp::seconds),
                ..self.pointer(key, &listening.listener, None)
            };
            writes.push(Write::Put(item, Condition::Always));
        }
        writes.extend(stale.into_iter().map(|key| Write::Delete(key, Condition::Always)));
        Ok(writes)
    }

    async fn require_room_in(&self, channel: &Channel) -> Result<()> {
        let all = listeners_of(channel, false, LISTENERS_PER_CHANNEL);
        if self.ports.store.query(&all).await?.len() < LISTENERS_PER_CHANNEL {
            return Ok(());
        }
        Err(Error::Conflict(format!(
            "{LISTENERS_PER_CHANNEL} definitions listen for one code and key; delete some"
        )))
    }

    /// An event of a batch settles no wait, and may go by a read of its code's listeners that was made
    /// since `batch_began`.
    pub(super) async fn audience(
        &self,
        event: &NewEvent,
        channels: &[Channel],
        batch_began: Option<Stamp>,
    ) -> Result<Audience> {
        let settles = self.settings.settle_on_publish && batch_began.is_none();
        // The waits on a whole code are left to the stream, unless the event has no key.
        let with_waits = |channel: &Channel| settles && (channel.has_key() || channels.len() == 1);
        // Every event of a code reads its unkeyed channel.
        let since =
            |channel: &Channel| self.lately().or(batch_began).filter(|_| !channel.has_key());
        let read = |channel| self.front_of(channel, with_waits(channel), since(channel));
        let reads: Vec<_> = channels.iter().map(read).collect();
        let (candidate, mut audience) = (Candidate::new(event), Audience::default());
        for (channel, items) in channels.iter().zip(try_join_all(reads).await?) {
            let (listeners, waits): (Vec<_>, _) =
                items.into_iter().partition(|item| item.key.sort.contains(MARK));
            audience.subscribers.extend(Subscriber::all_of(channel, waits));
            for item in listeners.into_iter().filter(|item| self.is_live(item)) {
                let Listener { matches, intake } = decode(&item)?;
                if matches.iter().any(|wanted| wanted.accepts(&candidate))
                    && !audience.intakes.contains(&intake)
                {
                    audience.intakes.push(intake);
                }
            }
        }
        Ok(audience)
    }

    /// All of a channel's listeners, and perhaps its first few waits.
    async fn front_of(
        &self,
        channel: &Channel,
        with_waits: bool,
        since: Option<Stamp>,
    ) -> Result<Vec<Item>> {
        let first = listeners_of(channel, with_waits && since.is_none(), FIRST_READ);
        let items = self.query_as_of(&first, since).await?;
        if items.get(FIRST_READ - 1).is_some_and(|last| last.key.sort.contains(MARK)) {
            let all = listeners_of(channel, false, 2 * LISTENERS_PER_CHANNEL);
            return self.query_as_of(&all, since).await;
        }
        Ok(items)
    }
}
