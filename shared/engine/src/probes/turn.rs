//! Taking turns, so that a probe never overlaps itself and each goes on where the last one stopped.
//!
//! A slice begins and ends by writing its probe and the turn together, each on condition that it
//! is unchanged. A worker that has outlived its lease can therefore save nothing.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;
use waitpoint_validation::probe::Scan;

use super::prune::UNSCANNED_KEPT;
use super::slice::{End, Limit, Progress};
use super::walk::Place;
use super::{Probe, ProbeResult, Stage};
use crate::ports::{Condition, Outcome, Tag, Write};
use crate::runs::StepStatus;
use crate::storage::{Filing, Record, Stored, Wake, as_read, identified};
use crate::{Engine, Id, Kind, Result};

/// Longer than the function may run.
const LEASE: Duration = Duration::from_secs(70);
/// A probe gives way after waiting this long, or scans that outlast their schedule would pile up.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const TRIES_PER_SLICE: u32 = 5;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Turn {
    id: Id,
    /// The probe that is under way.
    holder: Option<Id>,
    /// Whether a worker has it, as opposed to its being between two slices.
    busy: bool,
    leased_at: Stamp,
    /// The last path that the probe before dealt with, if it was cut short.
    stopped_after: String,
}

impl Record for Turn {
    identified!(Kind::Marker);

    fn filing(&self) -> Filing {
        let kept_from = if self.stopped_after.is_empty() {
            self.leased_at + LEASE
        } else {
            self.leased_at + UNSCANNED_KEPT
        };
        Filing::kept_from(kept_from)
    }
}

/// Runs of one task that their input sends to different files are different probes.
fn turn_id(task: &str, scan: &Scan) -> Id {
    let regex = scan.path_regex.as_ref().map_or("", |regex| regex.as_str());
    let (pattern, depth) = (scan.pattern.identity(), scan.depth().to_string());
    Id::derived(
        Kind::Marker,
        &["turn", task, &scan.resource, &scan.folder, &pattern, regex, &depth],
    )
}

impl Engine {
    /// Where a task's next probe would begin.
    pub(super) async fn next_place(&self, task: &str, scan: &Scan) -> Result<Place> {
        let turn = self.load::<Turn>(&turn_id(task, scan)).await?;
        Ok(turn.map(|turn| Place::after(&turn.stopped_after)).unwrap_or_default())
    }

    /// Scans one slice, if it is this probe's turn. `probe` is left `Finished` only if it is stored so.
    pub(super) async fn scan_in_turn(&self, probe: &mut Stored<Probe>) -> Result<()> {
        let plan = match self.plan_probe(&probe.order.config, &probe.order.data).await {
            Err(error) if !error.is_transient() => {
                let result = ProbeResult::unfinished(StepStatus::Failed, &error.to_string());
                return self.move_probe(probe, Stage::Finished(result), Duration::ZERO).await;
            }
            plan => plan?,
        };
        let Some((mut turn, mut progress)) = self.take_turn(probe, &plan.scan).await? else {
            return Ok(());
        };
        let end = if progress.tries > TRIES_PER_SLICE {
            End::Failed(
                "the scan was interrupted again and again; see the service's log".to_owned(),
            )
        } else {
            self.scan_slice(probe, plan, &mut progress).await?
        };
        (turn.busy, turn.leased_at, progress.tries) = (false, self.now(), 0);
        turn.stopped_after = match end {
            End::Lost => return Ok(()),
            End::Complete => String::new(),
            _ => progress.place.passed.clone(),
        };
        let (stage, wake) = match progress.result(&end) {
            Some(result) => {
                turn.holder = None;
                (Stage::Finished(result), Wake::No)
            }
            None => (Stage::Scanning(progress), Wake::Yes),
        };
        self.write_with_turn(probe, stage, wake, &turn, Condition::Tagged(turn.tag)).await.map(drop)
    }

    async fn take_turn(
        &self,
        probe: &mut Stored<Probe>,
        scan: &Scan,
    ) -> Result<Option<(Stored<Turn>, Progress)>> {
        let id = turn_id(&probe.order.task, scan);
        let (old, now) = (self.load::<Turn>(&id).await?, self.now());
        if let Some(turn) = old.as_ref().filter(|turn| now < turn.leased_at + LEASE) {
            match &turn.holder {
                // A process with a store of its own gets here only if the worker before has died.
                Some(own) if *own == probe.id && turn.busy && self.settings.shared_store => {
                    return Ok(None);
                }
                Some(other) if *other != probe.id && self.is_under_way(other).await? => {
                    return self.wait_for_turn(probe).await.map(|()| None);
                }
                _ => {}
            }
        }
        let condition = as_read(old.as_ref());
        let stopped_after = old.map(|old| old.record.stopped_after).unwrap_or_default();
        let mut progress = match &probe.stage {
            Stage::Scanning(progress) => progress.clone(),
            _ => Progress::at(Place::after(&stopped_after)),
        };
        progress.tries += 1;
        let turn =
            Turn { id, holder: Some(probe.id.clone()), busy: true, leased_at: now, stopped_after };
        let stage = Stage::Scanning(progress.clone());
        match self.write_with_turn(probe, stage, Wake::No, &turn, condition).await? {
            Some(tag) => Ok(Some((Stored { record: turn, tag }, progress))),
            None => self.wait_for_turn(probe).await.map(|()| None),
        }
    }

    async fn is_under_way(&self, id: &Id) -> Result<bool> {
        Ok(self.load::<Probe>(id).await?.is_some_and(|probe| probe.result().is_none()))
    }

    async fn wait_for_turn(&self, probe: &mut Stored<Probe>) -> Result<()> {
        let waited = match probe.stage {
            Stage::Queued(since) => self.now().since(since),
            _ => LEASE,
        };
        let mut unstarted = Progress::default();
        unstarted
            .note("gave way to an earlier probe of this task, which is still scanning".to_owned());
        match unstarted.result(&End::Stopped(Limit::Time)).filter(|_| waited > LONGEST_WAIT) {
            Some(result) => self.move_probe(probe, Stage::Finished(result), Duration::ZERO).await,
            None => {
                let pause = (waited / 4).min(Duration::from_secs(5));
                let jitter = Duration::from_millis(20 + self.random() % 80);
                self.move_probe(probe, probe.stage.clone(), pause + jitter).await
            }
        }
    }

    /// If the probe was written meanwhile, whoever wrote it carries on, and `probe` stays as it was.
    pub(super) async fn move_probe(
        &self,
        probe: &mut Stored<Probe>,
        stage: Stage,
        pause: Duration,
    ) -> Result<()> {
        let mut moved = probe.clone();
        (moved.stage, moved.moves_at) = (stage, self.now() + pause);
        if self.replace(&mut moved, if pause.is_zero() { Wake::No } else { Wake::Yes }).await? {
            *probe = moved;
        }
        Ok(())
    }

    /// Gives the turn's new tag, if both were written.
    async fn write_with_turn(
        &self,
        probe: &mut Stored<Probe>,
        stage: Stage,
        wake: Wake,
        turn: &Turn,
        condition: Condition,
    ) -> Result<Option<Tag>> {
        let record = Probe { stage, moves_at: self.now(), ..probe.record.clone() };
        let (own, turn) = (self.item(&record, wake), self.item(turn, Wake::No));
        let (tag, turn_tag) = (own.tag, turn.tag);
        let writes =
            vec![Write::Put(own, Condition::Tagged(probe.tag)), Write::Put(turn, condition)];
        if self.commit(writes).await? != Outcome::Done {
            return Ok(None);
        }
        *probe = Stored { record, tag };
        Ok(Some(turn_tag))
    }
}
