//! S3's notifications. One only says where to look: the object is listed once it should be stable,
//! and then judged as a scan would judge it, so both arrive at the same idempotency key.

use std::time::Duration;

use serde_json::Value;
use waitpoint_validation::probe::{self, Location, Scan};
use waitpoint_validation::task::{Task, TaskAction};
use waitpoint_validation::{Json, Name, Stamp};

use super::ledger::Ledger;
use super::plan::{Verdict, exclusion};
use super::{Probe, ProbeOrder, Stage};
use crate::access::Permission;
use crate::storage::{Stored, Wake};
use crate::{Caller, Engine, Id, Kind, Result};

impl Engine {
    /// Tells every published probe that the caller may run, and that would take this object.
    /// Gives how many there are.
    pub async fn notice_object(&self, caller: &Caller, bucket: &str, key: &str) -> Result<usize> {
        let mut told = 0;
        let is_told = |(name, task): &(Name, Task)| {
            task.config.action == TaskAction::ProbeFile && caller.may(Permission::UseTask(name))
        };
        for (name, task) in self.published_tasks().await?.into_iter().filter(is_told) {
            let config = task.config.template();
            let Some((path, age)) = self.place_of_object(config, bucket, key).await? else {
                continue;
            };
            self.insert(self.noticed(caller, name, Json::of(config), path, age), Wake::Yes).await?;
            told += 1;
        }
        Ok(told)
    }

    /// The object's path and the age that it needs, if a probe with this `config` would take it.
    async fn place_of_object(
        &self,
        config: &Value,
        bucket: &str,
        key: &str,
    ) -> Result<Option<(String, Duration)>> {
        let scan = Scan::of(config, &Value::Null).ok().filter(|_| probe::stands_alone(config));
        let Some(scan) = scan else { return Ok(None) };
        let location = match self.location_of(&scan.resource).await {
            Err(error) if !error.is_transient() => return Ok(None),
            location => location?,
        };
        let in_bucket = matches!(&location, Location::S3 { bucket: own, .. } if own == bucket);
        let path = key.strip_prefix(&location.key_prefix()).map(|below| format!("/{below}"));
        let is_taken = |path: &String| {
            in_bucket
                && path.starts_with(&*scan.folder)
                && !path.ends_with('/')
                && exclusion(&scan, path).is_none()
        };
        Ok(path
            .filter(is_taken)
            .map(|path| (path, Duration::from_secs(scan.min_stable_age_seconds))))
    }

    fn noticed(&self, by: &Caller, task: Name, config: Json, path: String, age: Duration) -> Probe {
        let id = Id::fresh(Kind::Probe, self.now(), self.random());
        let order = ProbeOrder::without_run(id.clone(), task, config, by.id.clone());
        // Counted from now, because a multipart object carries the time at which its upload began.
        Probe { id, order, moves_at: self.now() + age, stage: Stage::Noticed(path) }
    }

    pub(super) async fn look_at_noticed(&self, mut probe: Stored<Probe>, path: &str) -> Result<()> {
        match self.take_one(&probe.order, path).await {
            Ok(Some(stable_at)) => {
                probe.moves_at = stable_at;
                return self.replace(&mut probe, Wake::Yes).await.map(drop);
            }
            Ok(None) => {}
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => {
                tracing::warn!(task = %probe.order.task, %error, "left a new object to the next scan");
            }
        }
        self.remove(&probe).await.map(drop)
    }

    /// Gives the time at which to look again, if the file has changed since.
    async fn take_one(&self, order: &ProbeOrder, path: &str) -> Result<Option<Stamp>> {
        let (mut plan, listed_at) =
            (self.plan_probe(&order.config, &order.data).await?, self.now());
        let mut ledger = Ledger::new(self, &plan.scan.resource);
        let Some(file) = self.look_up(&plan, path).await? else { return Ok(None) };
        ledger.seek(path).await?;
        match self.judge_listed(&mut plan, &mut ledger, path, &file, listed_at).await? {
            Verdict::Unstable(until) => return Ok(Some(until)),
            Verdict::New(fresh) => _ = self.announce(order, path, *fresh, &mut ledger).await?,
            _ => {}
        }
        ledger.save().await.map(|()| None)
    }
}
