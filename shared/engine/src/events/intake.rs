//! Giving a stored event to the listeners that wanted it when it came.

use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::Event;
use crate::background::Chore;
use crate::conductor::Subscription;
use crate::ports::Item;
use crate::sources::Holder;
use crate::workflows::Admission;
use crate::{Engine, Id, Result};

const INTAKES_PER_SLICE: usize = 25;

/// What a listener does with an event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Intake {
    Hold(Holder),
    Workflow(Admission),
    Handler(Subscription),
}

impl Engine {
    /// The queue entries that must be written before the event.
    pub(super) fn intake_entries(&self, event: &Event) -> Vec<Item> {
        let entries = event.intakes.iter().flat_map(|intake| match intake {
            Intake::Hold(holder) => holder.queue_entries(self, event),
            Intake::Handler(_) => Vec::new(),
            Intake::Workflow(admission) => admission.queue_entry(self, event).into_iter().collect(),
        });
        let by_key: std::collections::BTreeMap<_, _> =
            entries.map(|item| (item.key.clone(), item)).collect();
        by_key.into_values().collect()
    }

    /// Gives a stored event to its listeners, leaving a job for what is too much for one wake-up.
    pub(super) async fn take_in(&self, event: &Event) -> Result<()> {
        match self.intake_slice(event, 0).await? {
            Some(from) => {
                self.start_job(
                    &format!("intake {}", event.position().as_str()),
                    Chore::Intake(event.id.clone(), from),
                )
                .await
            }
            None => Ok(()),
        }
    }

    pub(crate) async fn continue_intake(&self, event: &Id, from: usize) -> Result<Option<usize>> {
        match self.load::<Event>(event).await? {
            Some(event) => self.intake_slice(&event, from).await,
            None => Ok(None),
        }
    }

    async fn take(&self, event: &Event, intake: &Intake) -> Result<bool> {
        match intake {
            _ if event.is_too_old_to_take_in(self) => Ok(true),
            Intake::Hold(holder) => self.hold(holder, event).await.map(|_| true),
            Intake::Handler(handler) => self.hand_to_handler(event, handler).await.map(|()| true),
            Intake::Workflow(admission) => self.admit(event, admission).await,
        }
    }

    /// Gives the place from which to go on, if there is more to do.
    async fn intake_slice(&self, event: &Event, from: usize) -> Result<Option<usize>> {
        let taking: Vec<_> = event
            .intakes
            .iter()
            .skip(from)
            .take(INTAKES_PER_SLICE)
            .map(|intake| self.take(event, intake))
            .collect();
        let done = join_all(taking).await.into_iter().collect::<Result<Vec<bool>>>()?;
        let next = from + done.iter().take_while(|done| **done).count();
        Ok((next < event.intakes.len()).then_some(next))
    }
}
