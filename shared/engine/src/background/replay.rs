//! Making up for change records that the feed has dropped, by waking their records again.
//!
//! Lambda gives notice batch by batch, and just when the table is struggling. So there is one job
//! for each kind, and a notice that comes while it runs only asks for one more round.

use std::time::Duration;

use futures::future::join_all;
use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;

use super::jobs::{Chore, Job};
use crate::ports::Outcome;
use crate::storage::{Position, Shelf, Span, Wake, as_read};
use crate::{Engine, Kind, Result};

/// A record's stamp comes before its write by at most a function's timeout.
const MARGIN: Duration = Duration::from_secs(900);
const RECORDS_PER_SLICE: usize = 50;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Replay {
    kind: Kind,
    /// What is left of this round. Between rounds, the job waits for the sweep.
    rest: Option<Span>,
    /// Where the next round begins. One follows every notice, since the index may lag.
    again_from: Option<Stamp>,
}

impl Replay {
    fn round(from: Stamp, until: Stamp) -> Span {
        Span::oldest_first(from - MARGIN, until)
    }

    fn noticed(mut self, since: Stamp, now: Stamp) -> Self {
        let from = self.again_from.map_or(since, |from| from.min(since));
        self.again_from = Some(if self.rest.is_some() { from } else { now });
        self.rest.get_or_insert_with(|| Self::round(from, now));
        self
    }

    pub(super) fn is_between_rounds(&self) -> bool {
        self.rest.is_none()
    }
}

impl Engine {
    /// Wakes the records that were created from `since` on. Those that were only changed in that
    /// time need nothing: whatever still owes work is due, and the sweep finds it.
    pub async fn replay(&self, since: Stamp) -> Result<()> {
        tracing::warn!(%since, "replaying records whose changes the stream may have dropped");
        for kind in [Kind::Event, Kind::Wait, Kind::Hold, Kind::Approval] {
            self.replay_kind(kind, since).await?;
        }
        Ok(())
    }

    async fn replay_kind(&self, kind: Kind, since: Stamp) -> Result<()> {
        let name = format!("replay {kind}");
        loop {
            let now = self.surely_after(self.now());
            let job = self.load::<Job>(&Job::id_of(&name)).await?;
            let unchanged = as_read(job.as_ref());
            let stored = match job.map(|job| job.record.chore) {
                Some(Chore::Replay(stored)) => stored,
                _ => Replay { kind, rest: None, again_from: None },
            };
            let wanted = stored.clone().noticed(since, now);
            if wanted == stored {
                return Ok(());
            }
            let job = Job::new(&name, Chore::Replay(wanted), now);
            if self.commit(vec![self.put(&job, Wake::Yes, unchanged)]).await? == Outcome::Done {
                return Ok(());
            }
        }
    }

    /// Gives what is left to do.
    pub(super) async fn replay_slice(&self, mut replay: Replay) -> Result<Option<Replay>> {
        let now = self.surely_after(self.now());
        let next_round = || Some(Replay::round(replay.again_from.take()?, now));
        let Some(mut span) = replay.rest.take().or_else(next_round) else { return Ok(None) };
        let strands = [Shelf::All(replay.kind).strand()];
        let positions = self.positions(&strands, &span, RECORDS_PER_SLICE).await?;
        let again = |id| async move {
            match self.wake_by_id(&id).await {
                Ok(()) => Ok(()),
                Err(error) => self.set_aside(&id, &error).await,
            }
        };
        let waking: Vec<_> = positions.iter().filter_map(Position::id).map(again).collect();
        join_all(waking).await.into_iter().collect::<Result<()>>()?;
        replay.rest = span.goes_on_after(&positions, RECORDS_PER_SLICE).then_some(span);
        Ok((replay.rest.is_some() || replay.again_from.is_some()).then_some(replay))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notices_during_a_round_come_to_one_more_round() {
        let at = |hours: u64| Stamp(0) + Duration::from_secs(hours * 3600);
        let idle = Replay { kind: Kind::Event, rest: None, again_from: None };
        let running = idle.noticed(at(5), at(9));
        assert_eq!(running.rest, Some(Replay::round(at(5), at(9))));
        let asked = running.clone().noticed(at(3), at(10));
        assert_eq!((&asked.rest, asked.again_from), (&running.rest, Some(at(3))));
        assert_eq!(asked.clone().noticed(at(4), at(11)), asked);
        let resumed = Replay { rest: None, ..asked }.noticed(at(8), at(12));
        assert_eq!(resumed.rest, Some(Replay::round(at(3), at(12))));
    }
}
