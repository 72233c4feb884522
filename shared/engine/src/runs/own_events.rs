//! The events that a workflow's own task steps publish.
//!
//! A step's deadline follows from stamps, but a task runs whenever the stream gets to it. What the
//! task then publishes would have been in time, so it counts even if it is past that deadline.

use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;
use waitpoint_validation::matching::Candidate;

use super::Run;
use crate::deliveries::Cause;
use crate::events::Event;
use crate::storage::{Channel, Span};
use crate::waits::Wait;
use crate::{Engine, Result};

const ENTRIES_PER_READ: usize = 100;
/// For each match of a wait. A busy channel must not hold a step up for long.
const READS: usize = 10;

/// How to know the events of one task step: by their cause, within the time that the task ran.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct OwnEvents {
    cause: Cause,
    from: Stamp,
    until: Stamp,
}

impl Engine {
    pub(crate) fn own_events_of(&self, task: &Run) -> OwnEvents {
        let from = task.created_at - self.settings.clock_skew;
        OwnEvents { cause: task.lineage(), from, until: self.surely_after(task.closed_at()) }
    }

    /// Gives a step's wait, which is not yet stored, the run's own events that came too late for it.
    pub(crate) async fn hand_over_late_events(&self, run: &Run, wait: &mut Wait) -> Result<()> {
        // A claim takes its event in a transaction, and from nowhere else.
        let request = &wait.body.request;
        let Some(deadline) = wait.deadline.filter(|_| request.event_source.is_none()) else {
            return Ok(());
        };
        let mut late = Vec::new();
        for own in &run.body.own_events {
            let span = Span::oldest_first(own.from.max(deadline + Stamp::TICK), own.until);
            for wanted in request.matches() {
                let fits = |event: &Event| {
                    event.cause() == own.cause
                        && wanted.accepts(&Candidate::new(&event.request))
                        && wait.body.admits(event)
                };
                late.extend(
                    self.first_logged(&Channel::of_match(wanted), span.clone(), fits).await?,
                );
            }
        }
        late.sort_by_key(Event::position);
        for event in late {
            if wait.is_open() {
                wait.take(&event, self.now());
            }
        }
        Ok(())
    }

    async fn first_logged(
        &self,
        channel: &Channel,
        mut span: Span,
        fits: impl Fn(&Event) -> bool,
    ) -> Result<Option<Event>> {
        for _ in 0..READS {
            let entries = self.positions(&[channel.log()], &span, ENTRIES_PER_READ).await?;
            let found = self.logged_events(&entries).await?.into_iter().find(&fits);
            if found.is_some() || !span.goes_on_after(&entries, ENTRIES_PER_READ) {
                return Ok(found);
            }
        }
        Ok(None)
    }
}
