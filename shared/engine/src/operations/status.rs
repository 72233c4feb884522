//! The figures that say whether the service is keeping its promises.

use std::time::Duration;

use serde::Serialize;
use waitpoint_validation::action::DeliveryStatus;
use waitpoint_validation::task::RunStatus;
use waitpoint_validation::{Choice, Name, Stamp};

use crate::access::Permission;
use crate::background::{SetAside, TIMED_KINDS};
use crate::deliveries::Delivery;
use crate::storage::{Position, Record, Shelf, Span};
use crate::tasks::ScheduleState;
use crate::{Caller, Engine, Id, Kind, Result};

/// Counts stop here, so that the status is quick exactly when things are worst.
const COUNTED: usize = 10_000;
const SAMPLED: usize = 20;
const SCHEDULES_SHOWN: usize = 200;
const PENDING_AT_EACH_END: usize = 100;
/// Each may be near 400 KB, and a function may have only 128 MB.
const DELIVERIES_AT_ONCE: usize = 20;
/// A timer is overdue once a whole sweep has had its chance at it.
const OVERDUE_AFTER: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub stream_lag_seconds: f64,
    pub last_sweep_at: Option<String>,
    pub overdue_timers: usize,
    pub set_aside_records: usize,
    /// The first few of them.
    pub set_aside: Vec<SetAsideRecord>,
    pub oldest_pending_delivery: Option<PendingDelivery>,
    pub dead_deliveries: usize,
    pub schedules: Vec<ScheduleStatus>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetAsideRecord {
    pub record_id: Id,
    pub error: String,
    pub attempts: u32,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PendingDelivery {
    pub id: Id,
    pub created_at: String,
    pub age_seconds: u64,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScheduleStatus {
    pub task: Name,
    pub expression: String,
    pub next_at: Option<String>,
    pub last_run_id: Option<Id>,
    pub last_run_status: Option<&'static str>,
    pub last_success_at: Option<String>,
}

impl Status {
    /// What both hosts report as metrics.
    pub fn figures(&self) -> [(&'static str, f64); 6] {
        let failed = [RunStatus::Failed, RunStatus::TimedOut].map(|status| Some(status.word()));
        let failing =
            self.schedules.iter().filter(|schedule| failed.contains(&schedule.last_run_status));
        [
            ("stream_lag_seconds", self.stream_lag_seconds),
            ("overdue_timers", self.overdue_timers as f64),
            ("set_aside_records", self.set_aside_records as f64),
            (
                "oldest_pending_delivery_seconds",
                self.oldest_pending_delivery
                    .as_ref()
                    .map_or(0.0, |oldest| oldest.age_seconds as f64),
            ),
            ("dead_deliveries", self.dead_deliveries as f64),
            ("failing_schedules", failing.count() as f64),
        ]
    }
}

impl Engine {
    pub async fn status(&self, caller: &Caller) -> Result<Status> {
        caller.require(Permission::Administer)?;
        let (lag, swept) = self.feed_lag().await?.unzip();
        let mut overdue_timers = 0;
        for &kind in TIMED_KINDS {
            let overdue = Span::oldest_first(Stamp(0), self.now() - OVERDUE_AFTER);
            overdue_timers +=
                self.positions(&[Shelf::Due(kind).strand()], &overdue, COUNTED).await?.len();
        }
        let set_aside = self.first_of::<SetAside>(&Shelf::Due(Kind::SetAside), SAMPLED).await?;
        Ok(Status {
            stream_lag_seconds: lag.unwrap_or_default().as_millis() as f64 / 1000.0,
            last_sweep_at: swept.as_ref().map(Stamp::to_string),
            overdue_timers,
            set_aside_records: self.shelf_size(&Shelf::Due(Kind::SetAside)).await?,
            set_aside: set_aside
                .into_iter()
                .map(|note| SetAsideRecord {
                    record_id: note.target,
                    error: note.error,
                    attempts: note.attempts,
                })
                .collect(),
            oldest_pending_delivery: self.oldest_pending_delivery().await?,
            dead_deliveries: self
                .shelf_size(&Shelf::Outcome(Kind::Delivery, DeliveryStatus::Dead.word()))
                .await?,
            schedules: self.schedule_statuses().await?,
        })
    }

    async fn shelf_size(&self, shelf: &Shelf) -> Result<usize> {
        Ok(self.positions(&[shelf.strand()], &Span::all(), COUNTED).await?.len())
    }

    async fn first_of<R: Record>(&self, shelf: &Shelf, limit: usize) -> Result<Vec<R>> {
        self.records_at(&self.positions(&[shelf.strand()], &Span::all(), limit).await?).await
    }

    async fn records_at<R: Record>(&self, positions: &[Position]) -> Result<Vec<R>> {
        let found = self.load_at::<R>(positions).await?.into_iter();
        Ok(found.filter_map(|(_, stored)| Some(stored?.record)).collect())
    }

    /// The index orders them by their next attempt. An old one is at its front if attempts have
    /// stalled, and at its back if it has been backing off, so both ends are read.
    async fn oldest_pending_delivery(&self) -> Result<Option<PendingDelivery>> {
        let strands = [Shelf::Due(Kind::Delivery).strand()];
        let mut ends = self.positions(&strands, &Span::all(), PENDING_AT_EACH_END).await?;
        if ends.len() == PENDING_AT_EACH_END {
            let backwards = Span::newest_first();
            ends.extend(self.positions(&strands, &backwards, PENDING_AT_EACH_END).await?);
        }
        let mut pending = Vec::new();
        for positions in ends.chunks(DELIVERIES_AT_ONCE) {
            let read = self.records_at::<Delivery>(positions).await?.into_iter();
            let waiting = read.filter(|delivery| delivery.status == DeliveryStatus::Pending);
            pending.extend(waiting.map(|delivery| (delivery.created_at, delivery.id)));
        }
        Ok(pending.into_iter().min().map(|(created_at, id)| PendingDelivery {
            id,
            created_at: created_at.to_string(),
            age_seconds: self.now().since(created_at).as_secs(),
        }))
    }

    async fn schedule_statuses(&self) -> Result<Vec<ScheduleStatus>> {
        let status = |state: ScheduleState| async move {
            let (run, success) = self.last_scheduled_run(&state).await?;
            Ok(ScheduleStatus {
                expression: state.schedule.expression().to_owned(),
                next_at: state.next.as_ref().map(Stamp::to_string),
                last_run_status: run.map(|run| run.status.word()),
                last_success_at: success.as_ref().map(Stamp::to_string),
                last_run_id: state.last_run,
                task: state.task,
            })
        };
        let states =
            self.first_of::<ScheduleState>(&Shelf::All(Kind::Schedule), SCHEDULES_SHOWN).await?;
        futures::future::try_join_all(states.into_iter().map(status).collect::<Vec<_>>()).await
    }
}
