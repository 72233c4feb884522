//! Finding a key's waits.
//!
//! Most waits are for one key, with no filter, and end within the retention. Such a wait is
//! *self-listed*: its subscription is also its entry in the key's list, so it needs no index entry.
//! If it was alone in its channel when its event came, the subscription *rests* there until it
//! expires, so it needs no delete. Otherwise it is moved to the key's past waits, out of events' way.

use super::{Wait, Waiting};
use crate::events::Event;
use crate::ports::{Item, Key};
use crate::storage::{Position, SUBSCRIPTIONS, Shelf, Source, Strand, past_waits};
use crate::tracked::distinct;
use crate::{Engine, Result};

impl Waiting {
    pub(super) fn keys(&self) -> Vec<&str> {
        let keys = self
            .request
            .matches()
            .flat_map(|wanted| [&wanted.business_key, &wanted.correlation_key]);
        distinct(keys.flatten().map(String::as_str).filter(|key| !key.is_empty()))
    }
}

impl Wait {
    /// Its subscription holds none of the caller's text, since it may outlive the wait.
    pub(super) fn can_list_itself(&self, retention: std::time::Duration) -> bool {
        let request = &self.body.request;
        let [only] = &request.sources[..] else { return false };
        only.business_key.is_some() != only.correlation_key.is_some()
            && only.filter.is_none()
            && (&only.source_type, &only.source_name) == (&None, &None)
            && request.skip_on.is_empty()
            && request.event_source.is_none()
            && self.deadline.is_some_and(|deadline| deadline <= self.created_at + retention)
    }

    /// Every wait has subscriptions, but only one entry may count in a list.
    pub(crate) fn is_listed_at(&self, position: &Position) -> bool {
        if self.body.self_listed {
            *position == self.position()
        } else {
            *position == Position::new(self.created_at, &self.id)
        }
    }

    /// Whether its subscription rests in a channel that has had another event since.
    pub(crate) fn rests_in_the_way_of(&self, event: &Event) -> bool {
        self.body.rests && self.body.closing_event().is_some_and(|closing| closing.precedes(event))
    }

    /// What lists a closed wait once its subscription has gone.
    pub(crate) fn past_entries(&self, engine: &Engine) -> Vec<Item> {
        let entry =
            |key| engine.pointer(past_waits(key).key(&self.position()), &0, self.resolved_at);
        self.body.keys().into_iter().filter(|_| self.body.self_listed).map(entry).collect()
    }
}

impl Engine {
    /// Deletes closed waits' subscriptions. Their `past` entries come first, so that no list misses one.
    pub(crate) async fn retire_subscriptions(&self, keys: Vec<Key>, past: Vec<Item>) -> Result<()> {
        self.put_all(past).await?;
        self.delete_all(keys).await
    }

    /// Candidates for a list of what has this key: its waits, approvals and runs, and those in `also`.
    pub(crate) async fn with_key(&self, key: &str, mut also: Vec<Strand>) -> Result<Source> {
        also.push(Shelf::key(key).strand());
        also.extend(self.sections_of_key(key, SUBSCRIPTIONS, None).await?);
        Ok(Source::Moving { from: also, to: past_waits(key) })
    }
}
