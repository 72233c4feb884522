//! File probes: scans that publish one event for each version of a file.

use serde::{Deserialize, Serialize};
use waitpoint_validation::{Json, Name, Stamp};

use crate::deliveries::Cause;
use crate::storage::records::{Filing, Record, Wake, identified};
use crate::{Engine, Id, Kind, Result};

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
    /// The run's output, or why it fails.
    pub outcome: Result<Json, String>,
    pub log: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Probe {
    id: Id,
    order: ProbeOrder,
    moves_at: Stamp,
    result: Option<ProbeResult>,
}

impl Record for Probe {
    identified!(Kind::Probe);

    fn filing(&self) -> Filing {
        match self.result {
            None => Filing { due: Some(self.moves_at), ..Filing::default() },
            Some(_) => Filing { kept_from: Some(self.moves_at), ..Filing::default() },
        }
    }
}

impl Engine {
    /// Starts a probe, unless it has been started. Gives its result once it has one.
    pub(crate) async fn probe(&self, order: ProbeOrder) -> Result<Option<ProbeResult>> {
        let probe = Probe { id: order.id.clone(), order, moves_at: self.now(), result: None };
        Ok(self.insert(probe, Wake::Yes).await?.record.result)
    }

    /// Stops a probe whose run has ended.
    pub(crate) async fn abandon_probe(&self, id: &Id) -> Result<()> {
        while let Some(mut probe) = self.load::<Probe>(id).await?.filter(|it| it.result.is_none()) {
            let outcome = Err("the run ended before its probe did".to_owned());
            probe.result = Some(ProbeResult { outcome, log: Vec::new() });
            self.replace(&mut probe, Wake::No).await?;
        }
        Ok(())
    }
}
