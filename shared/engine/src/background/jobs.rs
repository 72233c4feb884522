//! Jobs: long work that saves its place after each slice and goes on through the change feed.
//!
//! A chain of queue messages would not do, because Lambda cuts one after about 16 hops.

use std::time::Duration;

use futures::future::join_all;
use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;

use crate::deliveries::Revival;
use crate::events::FanOut;
use crate::storage::records::{Filing, Record, Stored, Wake, identified};
use crate::storage::sequence::{Position, Shelf, Span};
use crate::{Engine, Id, Kind, Result};

/// A job that the feed has not moved on for this long is picked up by the sweep.
const STALLED_AFTER: Duration = Duration::from_secs(300);
/// A record's stamp comes before its write by at most a function's timeout.
const REPLAY_MARGIN: Duration = Duration::from_secs(900);
const REPLAYED_PER_SLICE: usize = 50;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Chore {
    FanOut(FanOut),
    /// An event's listeners, from this one on.
    Intake(Id, usize),
    /// Wakes again every record of a kind that was created in a span.
    Replay(Kind, Span),
    Revive(Revival),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Job {
    id: Id,
    moved_at: Stamp,
    chore: Chore,
}

impl Record for Job {
    identified!(Kind::Job);

    fn filing(&self) -> Filing {
        Filing { due: Some(self.moved_at + STALLED_AFTER), ..Filing::default() }
    }
}

impl Engine {
    /// Starts a job, unless one of this name is under way.
    pub(crate) async fn start_job(&self, name: &str, chore: Chore) -> Result<()> {
        self.insert(
            Job { id: Id::derived(Kind::Job, &[name]), moved_at: self.now(), chore },
            Wake::Yes,
        )
        .await
        .map(drop)
    }

    /// Makes up for change records that the feed dropped from `since` on. Records that were only
    /// changed in that time need nothing: whatever still owes work is due, and the sweep finds it.
    pub async fn replay(&self, since: Stamp) -> Result<()> {
        tracing::warn!(%since, "replaying records whose changes the stream may have dropped");
        let span = Span::oldest_first(since - REPLAY_MARGIN, self.surely_after(self.now()));
        for kind in [Kind::Event, Kind::Wait, Kind::Hold, Kind::Approval] {
            self.start_job(
                &format!("replay {kind} {}", self.random()),
                Chore::Replay(kind, span.clone()),
            )
            .await?;
        }
        Ok(())
    }

    pub(super) async fn continue_job(&self, mut job: Stored<Job>) -> Result<()> {
        let rest = match job.chore.clone() {
            Chore::FanOut(rest) => self.continue_fan_out(rest).await?.map(Chore::FanOut),
            Chore::Intake(event, from) => {
                self.continue_intake(&event, from).await?.map(|from| Chore::Intake(event, from))
            }
            Chore::Replay(kind, span) => {
                self.replay_slice(kind, span).await?.map(|rest| Chore::Replay(kind, rest))
            }
            Chore::Revive(rest) => self.revive_slice(rest).await?.1.map(Chore::Revive),
        };
        // If another worker has moved the job on meanwhile, its write brings the next wake-up.
        let Some(rest) = rest else { return self.remove(&job).await.map(drop) };
        (job.chore, job.moved_at) = (rest, self.now());
        self.replace(&mut job, Wake::Yes).await.map(drop)
    }

    async fn replay_slice(&self, kind: Kind, mut span: Span) -> Result<Option<Span>> {
        let positions =
            self.positions(&self.strands(&Shelf::All(kind)), &span, REPLAYED_PER_SLICE).await?;
        let again = |id| async move {
            match self.wake_by_id(&id).await {
                Ok(()) => Ok(()),
                Err(error) => self.set_aside(&id, &error).await,
            }
        };
        let waking: Vec<_> = positions.iter().filter_map(Position::id).map(again).collect();
        join_all(waking).await.into_iter().collect::<Result<()>>()?;
        Ok(positions.into_iter().nth(REPLAYED_PER_SLICE - 1).map(|last| {
            span.pass(last);
            span
        }))
    }
}
