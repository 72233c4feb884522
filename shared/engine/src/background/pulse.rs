//! The pulse: a write that each sweep sends through the change feed, to see how far behind it is.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;

use crate::storage::{Record, Stored, Wake, identified};
use crate::{Engine, Id, Kind, Result};

/// A DynamoDB stream keeps its records for 24 hours. After half that, some are presumed lost.
const PRESUMED_LOST_AFTER: Duration = Duration::from_secs(12 * 3600);

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Pulse {
    id: Id,
    sent_at: Stamp,
    /// When the last pulse that came through was sent.
    confirmed: Stamp,
    /// When the first pulse that has not come through was sent.
    missing_since: Option<Stamp>,
    /// How long the last one took.
    took: Duration,
}

impl Record for Pulse {
    identified!(Kind::Pulse);
}

fn pulse_id() -> Id {
    Id::named(Kind::Pulse, "feed")
}

impl Engine {
    /// How far behind the feed is, and when the last sweep ran. `None` before the first sweep.
    pub(crate) async fn feed_lag(&self) -> Result<Option<(Duration, Stamp)>> {
        let waited = |pulse: &Pulse| {
            pulse.missing_since.map_or(Duration::ZERO, |since| self.now().since(since))
        };
        Ok(self
            .load::<Pulse>(&pulse_id())
            .await?
            .map(|pulse| (pulse.took.max(waited(&pulse)), pulse.sent_at)))
    }

    pub(super) async fn send_pulse(&self) -> Result<()> {
        let (id, now) = (pulse_id(), self.now());
        match self.load::<Pulse>(&id).await? {
            Some(mut pulse) => {
                pulse.sent_at = now;
                pulse.missing_since.get_or_insert(now);
                self.replace(&mut pulse, Wake::Yes).await.map(drop)
            }
            None => {
                let (missing_since, took) = (Some(now), Duration::ZERO);
                let first = Pulse { id, sent_at: now, confirmed: now, missing_since, took };
                self.insert(first, Wake::Yes).await.map(drop)
            }
        }
    }

    pub(super) async fn receive_pulse(&self, mut pulse: Stored<Pulse>) -> Result<()> {
        if self.settings.shared_store && self.now().since(pulse.confirmed) > PRESUMED_LOST_AFTER {
            self.replay(pulse.confirmed).await?;
        }
        (pulse.confirmed, pulse.missing_since, pulse.took) =
            (pulse.sent_at, None, self.now().since(pulse.sent_at));
        self.replace(&mut pulse, Wake::No).await.map(drop)
    }
}
