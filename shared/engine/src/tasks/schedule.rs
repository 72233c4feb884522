//! A published task's schedule: a record that is due at its next firing.

use serde::{Deserialize, Serialize};
use waitpoint_validation::schedule::Schedule;
use waitpoint_validation::task::{NewRun, RunStatus, TaskAction};
use waitpoint_validation::{Name, Stamp};

use super::Start;
use crate::ports::{Condition, Timer, Write};
use crate::runs::Run;
use crate::storage::{Filing, Record, Stored, Wake, as_read, identified, key_of};
use crate::{Engine, Error, Id, Kind, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScheduleState {
    id: Id,
    pub task: Name,
    pub schedule: Schedule,
    created_at: Stamp,
    pub next: Option<Stamp>,
    pub last_run: Option<Id>,
    /// As of the firing before `last_run`'s.
    earlier_success: Option<Stamp>,
}

impl Record for ScheduleState {
    identified!(Kind::Schedule);

    fn filing(&self) -> Filing {
        Filing { listed_at: Some(self.created_at), due: self.next, ..Filing::default() }
    }
}

impl Engine {
    /// The write that gives a task this schedule. An unchanged one keeps its rhythm, and is written
    /// all the same: a publication at the same moment may be replacing what was read.
    pub(crate) async fn reschedule(
        &self,
        task: &Name,
        schedule: Option<&Schedule>,
    ) -> Result<Write> {
        let (id, now) = (Id::named(Kind::Schedule, task), self.now());
        let Some(schedule) = schedule.cloned() else { return Ok(self.unschedule(task)) };
        let old = self.load::<ScheduleState>(&id).await?;
        let (unchanged, next) = (as_read(old.as_ref()), schedule.first(now));
        let state = match old.map(|old| old.record) {
            Some(old) if old.schedule == schedule => old,
            Some(old) => ScheduleState { schedule, next, ..old },
            None => {
                let (task, last_run, earlier_success) = (task.clone(), None, None);
                ScheduleState {
                    id,
                    task,
                    schedule,
                    created_at: now,
                    next,
                    last_run,
                    earlier_success,
                }
            }
        };
        Ok(self.put(&state, Wake::Yes, unchanged))
    }

    pub(super) fn unschedule(&self, task: &str) -> Write {
        Write::Delete(key_of(&Id::named(Kind::Schedule, task)), Condition::Always)
    }

    /// Fires if it is time. A run's id follows from its firing, so a firing that comes twice runs once.
    pub(crate) async fn fire(&self, mut state: Stored<ScheduleState>) -> Result<()> {
        let Some(due) = state.next else { return Ok(()) };
        if self.now() < due {
            return self.schedule(vec![Timer { id: state.id.clone(), at: due }]).await;
        }
        let firing = state.schedule.latest(due, self.now());
        let (last, success) = self.last_scheduled_run(&state).await?;
        let still_probing = match last.filter(|run| run.is_open()) {
            Some(run) => {
                self.plan(&run.body.plan).await?.task()?.config.action == TaskAction::ProbeFile
            }
            None => false,
        };
        if !still_probing {
            let by = format!("schedule:{:.119}", &*state.task).parse().map_err(Error::Internal)?;
            let once = format!("{} {} {}", state.id, state.created_at.0, firing.0);
            let start = Start {
                request: NewRun::default(),
                inbound: None,
                cause: None,
                firing: Some(firing),
            };
            (state.last_run, state.earlier_success) =
                (Some(self.start_once(&by, None, &once, &state.task, start).await?), success);
        }
        state.next = state.schedule.after(firing);
        self.replace(&mut state, Wake::Yes).await.map(drop)
    }

    /// Its latest run, and when one of its runs last succeeded.
    pub(crate) async fn last_scheduled_run(
        &self,
        state: &ScheduleState,
    ) -> Result<(Option<Run>, Option<Stamp>)> {
        let run = self
            .load_many::<Run>(state.last_run.as_slice())
            .await?
            .pop()
            .flatten()
            .map(|run| run.record);
        let success = run
            .as_ref()
            .filter(|run| run.status == RunStatus::Succeeded)
            .and_then(|run| run.resolved_at);
        Ok((run, success.or(state.earlier_success)))
    }
}
