//! The pulse: a write that each sweep sends through the change feed, to see how far behind it is.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;

use crate::storage::records::{Filing, Record, Stored, Wake, identified};
use crate::{Engine, Id, Kind, Result};

/// A DynamoDB stream keeps its records for 24 hours. After half that, some are presumed lost.
const PRESUMED_LOST_AFTER: Duration = Duration::from_secs(12 * 3600);

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Pulse {
    id: Id,
    sent_at: Stamp,
    /// When the last pulse that came through was sent.
    confirmed: Stamp,
}

impl Record for Pulse {
    identified!(Kind::Pulse);

    fn filing(&self) -> Filing {
        Filing::default()
    }
}

impl Engine {
    pub(super) async fn send_pulse(&self) -> Result<()> {
        let (id, now) = (Id::named(Kind::Pulse, "feed"), self.now());
        match self.load::<Pulse>(&id).await? {
            Some(mut pulse) => {
                pulse.sent_at = now;
                self.replace(&mut pulse, Wake::Yes).await.map(drop)
            }
            None => {
                self.insert(Pulse { id, sent_at: now, confirmed: now }, Wake::Yes).await.map(drop)
            }
        }
    }

    pub(super) async fn receive_pulse(&self, mut pulse: Stored<Pulse>) -> Result<()> {
        if self.settings.shared_store && self.now().since(pulse.confirmed) > PRESUMED_LOST_AFTER {
            self.replay(pulse.confirmed).await?;
        }
        pulse.confirmed = pulse.sent_at;
        self.replace(&mut pulse, Wake::No).await.map(drop)
    }
}
