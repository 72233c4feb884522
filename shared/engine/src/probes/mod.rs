//! File probes: scans that publish one event for each version of a file.
//!
//! An event's idempotency key settles every race between probes. The ledger outlasts the event, and
//! is what makes old files cheap; it is written after the event, so a crash loses no file.

mod chunk;
#[cfg(test)]
mod chunk_tests;
mod ledger;
mod notice;
mod plan;
mod preview;
mod prune;
mod resources;
mod slice;
mod turn;
mod walk;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use waitpoint_validation::{Json, Name, Stamp};

pub use preview::Preview;

use crate::deliveries::Cause;
use crate::runs::StepStatus;
use crate::storage::{Filing, Record, Stored, Wake, identified};
use crate::{Engine, Id, Kind, Result};
use slice::Progress;

/// What a run asks for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ProbeOrder {
    /// Of `Kind::Probe`, and another for each attempt of a step.
    pub id: Id,
    pub run: Id,
    pub task: Name,
    /// As saved, with its expressions.
    pub config: Json,
    /// What its expressions read, besides the file.
    pub data: Json,
    pub by: Name,
    pub cause: Cause,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ProbeResult {
    /// The run's output, or how and why its step ends without one.
    pub outcome: Result<Json, (StepStatus, String)>,
    pub log: Vec<String>,
    /// The time that it spent scanning.
    #[serde(default)]
    pub took: Duration,
}

impl ProbeResult {
    fn unfinished(status: StepStatus, reason: &str) -> Self {
        Self { outcome: Err((status, reason.to_owned())), log: Vec::new(), took: Duration::ZERO }
    }
}

impl ProbeOrder {
    /// For work that no run asked for.
    fn without_run(id: Id, task: Name, config: Json, by: Name) -> Self {
        Self { run: id.clone(), cause: Cause::root(&id), id, task, config, data: Json::of(&()), by }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Stage {
    /// Waiting for its turn, since this time.
    Queued(Stamp),
    Scanning(Progress),
    /// A look at the one file that a notification named. No run waits for it.
    Noticed(String),
    /// A round of a resource's ledger, which goes on from this path. No run waits for it.
    Pruning {
        resource: String,
        from: String,
    },
    /// Its run has yet to hear of this.
    Finished(ProbeResult),
    Reported(ProbeResult),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Probe {
    id: Id,
    order: ProbeOrder,
    moves_at: Stamp,
    stage: Stage,
}

impl Record for Probe {
    identified!(Kind::Probe);

    fn filing(&self) -> Filing {
        match self.stage {
            Stage::Reported(_) => Filing::kept_from(self.moves_at),
            _ => Filing::due(self.moves_at),
        }
    }
}

impl Probe {
    fn result(&self) -> Option<&ProbeResult> {
        match &self.stage {
            Stage::Finished(result) | Stage::Reported(result) => Some(result),
            _ => None,
        }
    }
}

impl Engine {
    /// Starts a probe, unless it has been started. Gives its result once it has one.
    pub(crate) async fn probe(&self, order: ProbeOrder) -> Result<Option<ProbeResult>> {
        let (id, now) = (order.id.clone(), self.now());
        let probe = Probe { id, order, moves_at: now, stage: Stage::Queued(now) };
        Ok(self.insert(probe, Wake::Yes).await?.result().cloned())
    }

    /// Stops a probe. That is its result, so its run ends so even if the caller gets no further.
    pub(crate) async fn abandon_probe(
        &self,
        id: &Id,
        status: StepStatus,
        reason: &str,
    ) -> Result<()> {
        while let Some(mut probe) = self.load::<Probe>(id).await?.filter(|it| it.result().is_none())
        {
            probe.stage = Stage::Finished(ProbeResult::unfinished(status, reason));
            self.replace(&mut probe, Wake::Yes).await?;
        }
        Ok(())
    }

    /// Does the next piece of a probe that is due.
    pub(crate) async fn continue_probe(&self, mut probe: Stored<Probe>) -> Result<()> {
        match probe.stage.clone() {
            Stage::Noticed(path) => return self.look_at_noticed(probe, &path).await,
            Stage::Pruning { resource, from } => return self.prune(probe, resource, from).await,
            Stage::Queued(_) | Stage::Scanning(_) => self.scan_in_turn(&mut probe).await?,
            Stage::Finished(_) | Stage::Reported(_) => {}
        }
        if let Stage::Finished(result) = probe.stage.clone() {
            self.advance_run(&probe.order.run).await?;
            probe.stage = Stage::Reported(result);
            self.replace(&mut probe, Wake::No).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
