//! Listing a source's events.

use waitpoint_validation::Choice;
use waitpoint_validation::list::HoldQuery;
use waitpoint_validation::source::{EventSource, HoldStatus};

use super::hold::{Hold, Holding, channels, queue, source_shelf};
use crate::access::Permission;
use crate::storage::{Shelf, Source};
use crate::tracked::Shown;
use crate::{Caller, Engine, Kind, Page, Result};

impl Engine {
    pub async fn held_events(
        &self,
        caller: &Caller,
        source: &str,
        query: &HoldQuery,
    ) -> Result<Page<Shown<Holding>>> {
        let definition = self
            .defined::<EventSource>(source)
            .await?
            .ok_or_else(|| Kind::EventSource.not_found(source))?;
        caller.require(Permission::UseCode(&definition.spec.event_code))?;
        let candidates = match query.status {
            Some(HoldStatus::Held) => {
                Source::Strands(channels(source, None, None).iter().map(queue).collect())
            }
            Some(unusual @ (HoldStatus::Handled | HoldStatus::Discarded)) => {
                self.shelved(&Shelf::Outcome(Kind::Hold, unusual.word()))
            }
            _ => self.shelved(&source_shelf(source)),
        };
        let page = self.page(&candidates, &query.paging, |_, hold: &Hold| {
            hold.body.source == definition.name
                && query.status.is_none_or(|status| status == hold.status)
                && caller.may(Permission::UseCode(&hold.body.event.request.event_code))
        });
        self.show_page(page.await?).await
    }
}
