//! A slice of a scan: short enough for one lease and one invocation, and the limits that end a scan.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use waitpoint_validation::probe::Scan;
use waitpoint_validation::text::counted;
use waitpoint_validation::{Json, Stamp, choice};

use super::ledger::Ledger;
use super::plan::{Fresh, Plan, Verdict};
use super::walk::{Place, Walk, shown};
use super::{Probe, ProbeOrder, ProbeResult};
use crate::events::Origin;
use crate::runs::StepStatus;
use crate::storage::Stored;
use crate::{Engine, Error, Result};

pub(super) const SLICE: Duration = Duration::from_secs(20);
/// How often a slice makes sure that its probe has been neither abandoned nor taken over.
const CHECK_EVERY: Duration = Duration::from_secs(2);
const LOG_LINES: usize = 50;
/// A run's log cuts long lines, and the reason comes after the path.
const LOGGED_PATH_BYTES: usize = 150;

choice! {
    pub enum Limit {
        Matches = "maxMatches",
        Entries = "maxScannedEntries",
        Time = "scanTimeoutSeconds",
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Counts {
    pub scanned: u64,
    pub created: u64,
}

impl Counts {
    /// A limit ends a scan only when there is an entry that it keeps out.
    pub fn limit_at(self, scan: &Scan, next: &Verdict) -> Option<Limit> {
        if self.created >= scan.max_matches && matches!(next, Verdict::New(_)) {
            Some(Limit::Matches)
        } else {
            (self.scanned >= scan.max_scanned_entries).then_some(Limit::Entries)
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    pub place: Place,
    /// Slices that were begun since the last one that ended.
    pub tries: u32,
    counts: Counts,
    spent: Duration,
    log: Vec<String>,
    unlogged: u64,
}

/// How a slice ended.
pub(super) enum End {
    Complete,
    Stopped(Limit),
    Failed(String),
    /// There is more to scan, in another slice.
    Paused,
    /// The probe is no longer this worker's.
    Lost,
}

impl Progress {
    pub fn at(place: Place) -> Self {
        Self { place, ..Self::default() }
    }

    fn note_skipped(&mut self, path: &str, reason: &str) {
        let cut = path.ceil_char_boundary(path.len().saturating_sub(LOGGED_PATH_BYTES));
        self.note(format!(
            "skipped {}{:?}, which {reason}",
            if cut > 0 { "…" } else { "" },
            &path[cut..]
        ));
    }

    pub fn note(&mut self, line: String) {
        if self.log.len() < LOG_LINES {
            self.log.push(line);
        } else {
            self.unlogged += 1;
        }
    }

    /// The probe's result, if this end is its last.
    pub fn result(&self, end: &End) -> Option<ProbeResult> {
        let (Counts { scanned, created }, mut log) = (self.counts, self.log.clone());
        if self.unlogged > 0 {
            log.push(format!("{} more were skipped; a dry run lists them all", self.unlogged));
        }
        log.push(format!(
            "scanned {} and created {}",
            counted(scanned, "entry", "entries"),
            counted(created, "event", "events")
        ));
        let output = |limit: Option<&Limit>| {
            Json::of(
                &json!({"scannedEntries": scanned, "createdEvents": created, "stoppedBy": limit}),
            )
        };
        let outcome = match end {
            End::Complete => {
                log.extend((scanned == 0).then(|| "filePath is empty, or is not there".to_owned()));
                Ok(output(None))
            }
            End::Stopped(limit) => {
                log.push(format!("{limit} cut the scan short; the next probe goes on from there"));
                Ok(output(Some(limit)))
            }
            End::Failed(reason) => Err((StepStatus::Failed, reason.clone())),
            End::Paused | End::Lost => return None,
        };
        Some(ProbeResult { outcome, log, took: self.spent })
    }
}

impl Engine {
    pub(super) async fn scan_slice(
        &self,
        probe: &Stored<Probe>,
        plan: Plan,
        progress: &mut Progress,
    ) -> Result<End> {
        let (began, scan) = (self.now(), plan.scan.clone());
        let ledger = Ledger::new(self, &scan.resource);
        let mut walk = Walk::new(self, plan, ledger, progress.place.clone());
        let end = self.follow_walk(probe, &scan, &mut walk, progress, began).await;
        walk.ledger.save().await?;
        progress.place = walk.place;
        progress.spent += self.now().since(began);
        match end {
            Err(error) if !error.is_transient() => Ok(End::Failed(error.to_string())),
            end => end,
        }
    }

    async fn follow_walk(
        &self,
        probe: &Stored<Probe>,
        scan: &Scan,
        walk: &mut Walk<'_>,
        progress: &mut Progress,
        began: Stamp,
    ) -> Result<End> {
        let time_left =
            Duration::from_secs(scan.scan_timeout_seconds).saturating_sub(progress.spent);
        // The clock is read only after some progress, so that even a late slice gets further.
        let (mut now, mut checked_at) = (began, began);
        while let Some((path, verdict)) = walk.next().await? {
            if let Some(limit) = progress.counts.limit_at(scan, &verdict) {
                return Ok(End::Stopped(limit));
            } else if now.since(began) > time_left {
                return Ok(End::Stopped(Limit::Time));
            } else if now.since(began) > SLICE {
                return Ok(End::Paused);
            } else if now.since(checked_at) > CHECK_EVERY {
                if self.live_item(&probe.id).await?.is_none_or(|item| item.tag != probe.tag) {
                    return Ok(End::Lost);
                }
                checked_at = now;
            }
            let takes_time = walk.ends_a_page() || matches!(verdict, Verdict::New(_));
            match verdict {
                Verdict::New(fresh) => {
                    let created =
                        self.announce(&probe.order, &path, *fresh, &mut walk.ledger).await?;
                    progress.counts.created += u64::from(created);
                }
                Verdict::Skipped(reason) => progress.note_skipped(shown(&path), &reason),
                _ => {}
            }
            if walk.pass(path) {
                progress.counts.scanned += 1;
                now = if takes_time { self.now() } else { now };
            }
        }
        Ok(End::Complete)
    }

    /// Publishes a file's event and remembers it. False if another probe got there first.
    pub(super) async fn announce(
        &self,
        order: &ProbeOrder,
        path: &str,
        fresh: Fresh,
        ledger: &mut Ledger<'_>,
    ) -> Result<bool> {
        let origin =
            Origin { by: &order.by, cause: Some(order.cause.clone()), once: None, inbound: None };
        let created = match self.publish_from(origin, fresh.event).await {
            Ok(published) => published.repeat.is_none(),
            // Another task has published this version under the same keys, with its own summary.
            Err(Error::IdempotencyConflict { .. }) => false,
            Err(error) => return Err(error),
        };
        ledger.remember(path, fresh.version, fresh.key);
        Ok(created)
    }
}
