//! Pruning a ledger, so that the files of a folder that no probe scans any more are forgotten.
//!
//! A round is a scan that finds no file, and is patient: it marks every row, a real scan clears the
//! marks of the files that it sees, and a much later round drops the rows that are still marked.

use std::time::Duration;

use waitpoint_validation::{Json, Stamp};

use super::ledger::{Ledger, Sight, past};
use super::slice::SLICE;
use super::{Probe, ProbeOrder, Stage};
use crate::ports::{Condition, Write};
use crate::storage::{Stored, Wake, key_of};
use crate::{Caller, Engine, Id, Kind, Result};

/// Added to the retention, so that a probe that runs once a year is not told of its old files again.
pub(super) const UNSCANNED_KEPT: Duration = Duration::from_secs(400 * 86_400);
/// A round and the scan after it each rewrite every chunk.
pub(super) const BETWEEN_ROUNDS: Duration = Duration::from_secs(100 * 86_400);

pub(super) fn id_of(resource: &str) -> Id {
    Id::derived(Kind::Probe, &["pruning", resource])
}

/// The write that goes with a ledger's first chunk.
pub(super) fn beginning(engine: &Engine, resource: &str) -> Write {
    let (id, by) = (id_of(resource), Caller::admin().id);
    let probe = Probe {
        order: ProbeOrder::without_run(id.clone(), by.clone(), Json::of(&()), by),
        id,
        moves_at: engine.now() + BETWEEN_ROUNDS,
        stage: Stage::Pruning { resource: resource.to_owned(), from: String::new() },
    };
    engine.put(&probe, Wake::No, Condition::Always)
}

/// The write that goes with the deletion of a ledger's last chunk.
pub(super) fn ending(resource: &str) -> Write {
    Write::Delete(key_of(&id_of(resource)), Condition::Always)
}

impl Engine {
    /// Does one slice of a round. Two workers may do the same one: its edits can be repeated.
    pub(super) async fn prune(
        &self,
        mut probe: Stored<Probe>,
        resource: String,
        from: String,
    ) -> Result<()> {
        let everything = Sight { folder: "/".to_owned(), depth: usize::MAX, unreadable: None };
        let (mut ledger, began) =
            (Ledger::new(self, &resource).patient(UNSCANNED_KEPT), self.now());
        ledger.seek(&from).await?;
        let (from, pause) = loop {
            let end = ledger.end_of_chunk();
            ledger.advance(end.as_deref().unwrap_or(&past("/")), &everything).await?;
            match end {
                None => break (String::new(), BETWEEN_ROUNDS),
                Some(end) if self.now().since(began) > SLICE => break (end, Stamp::TICK),
                Some(_) => {}
            }
        };
        ledger.save().await?;
        self.move_probe(&mut probe, Stage::Pruning { resource, from }, pause).await
    }
}
