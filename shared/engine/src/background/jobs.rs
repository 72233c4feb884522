//! Jobs: long work that saves its place after each slice and goes on through the change feed.
//!
//! A chain of queue messages would not do, because Lambda cuts one after about 16 hops.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;

use super::replay::Replay;
use crate::deliveries::Revival;
use crate::events::FanOut;
use crate::storage::{Filing, Record, Stored, Wake, identified};

use crate::{Engine, Id, Kind, Result};

/// A job that the feed has not moved on for this long is picked up by the sweep.
const STALLED_AFTER: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Chore {
    FanOut(FanOut),
    /// An event's listeners, from this one on.
    Intake(Id, usize),
    Replay(Replay),
    Revive(Revival),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Job {
    id: Id,
    moved_at: Stamp,
    pub chore: Chore,
}

impl Job {
    pub fn id_of(name: &str) -> Id {
        Id::derived(Kind::Job, &[name])
    }

    pub fn new(name: &str, chore: Chore, moved_at: Stamp) -> Self {
        Self { id: Self::id_of(name), moved_at, chore }
    }
}

impl Record for Job {
    identified!(Kind::Job);

    fn filing(&self) -> Filing {
        Filing::due(self.moved_at + STALLED_AFTER)
    }
}

impl Engine {
    /// Starts a job, unless one of this name is under way.
    pub(crate) async fn start_job(&self, name: &str, chore: Chore) -> Result<()> {
        self.insert(Job::new(name, chore, self.now()), Wake::Yes).await.map(drop)
    }

    pub(super) async fn continue_job(&self, mut job: Stored<Job>) -> Result<()> {
        let rest = match job.chore.clone() {
            Chore::FanOut(rest) => self.continue_fan_out(rest).await?.map(Chore::FanOut),
            Chore::Intake(event, from) => {
                self.continue_intake(&event, from).await?.map(|from| Chore::Intake(event, from))
            }
            Chore::Replay(rest) => self.replay_slice(rest).await?.map(Chore::Replay),
            Chore::Revive(rest) => self.revive_slice(rest).await?.1.map(Chore::Revive),
        };
        // If another worker has moved the job on meanwhile, its write brings the next wake-up.
        let Some(rest) = rest else { return self.remove(&job).await.map(drop) };
        let pauses = matches!(&rest, Chore::Replay(replay) if replay.is_between_rounds());
        (job.chore, job.moved_at) = (rest, self.now());
        self.replace(&mut job, if pauses { Wake::No } else { Wake::Yes }).await.map(drop)
    }
}
