//! Reading events: by id, in lists, and from a channel's log.

use waitpoint_validation::list::EventQuery;
use waitpoint_validation::matching::agrees;

use super::Event;
use crate::access::Permission;
use crate::storage::{Channel, KeyKind, Position, Shelf, Source};
use crate::{Caller, Engine, Kind, Page, Result};

const FEW: usize = 4;
/// Hundreds of waits can be settling, and a read of the log can give 2 MB.
pub(crate) const LONG_READS_AT_ONCE: usize = 8;

impl Engine {
    pub async fn event(&self, caller: &Caller, id: &str) -> Result<Event> {
        let event = self.find::<Event>(id).await?.record;
        caller.require(Permission::UseCode(&event.request.event_code))?;
        Ok(event)
    }

    pub async fn events(&self, caller: &Caller, query: &EventQuery) -> Result<Page<Event>> {
        let (business, correlation) =
            (query.business_key.as_deref(), query.correlation_key.as_deref());
        let strands = match (&query.event_code, business, correlation) {
            (Some(code), ..) => vec![Channel::all(code, business, correlation)[0].log()],
            (None, Some(key), _) => self.logs_of_key(KeyKind::Business, key).await?,
            (None, None, Some(key)) => self.logs_of_key(KeyKind::Correlation, key).await?,
            (None, None, None) => vec![Shelf::All(Kind::Event).strand()],
        };
        let keep = |position: &Position, event: &Event| {
            position.is_attempt(event.nonce)
                && agrees(&query.correlation_key, &event.request.correlation_key)
                && caller.may(Permission::UseCode(&event.request.event_code))
        };
        self.page(&Source::Strands(strands), &query.paging, keep).await
    }

    /// The events behind log entries. An entry counts only if its event exists with its nonce.
    pub(crate) async fn logged_events(&self, positions: &[Position]) -> Result<Vec<Event>> {
        let _turn = match positions.len() {
            0..=FEW => None,
            _ => Some(self.long_reads[self.random() as usize % LONG_READS_AT_ONCE].lock().await),
        };
        let events = self.load_at::<Event>(positions).await?.into_iter();
        Ok(events
            .filter_map(|(at, event)| {
                Some(event?.record).filter(|event| at.is_attempt(event.nonce))
            })
            .collect())
    }
}
