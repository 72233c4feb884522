//! A task's drafts and its published version.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use waitpoint_validation::action::Action;
use waitpoint_validation::list::Paging;
use waitpoint_validation::task::{Publication, Task};
use waitpoint_validation::template::as_text;
use waitpoint_validation::{Name, Stamp};

use crate::access::Permission;
use crate::definitions::{Definition, Spec};
use crate::operations::Deed;
use crate::ports::Write;
use crate::runs::{Plan, Steps};
use crate::storage::{Record, Shelf, Stored, Wake};
use crate::{Caller, Engine, Error, Kind, Page, Result};

/// A definition holds the latest version; every version is also a plan.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Versions {
    pub latest: u32,
    pub published: Option<u32>,
}

impl Spec for Task {
    const KIND: Kind = Kind::Task;
    type State = Versions;

    fn actions(&self) -> Vec<(String, &[Action])> {
        vec![("notify".to_owned(), &self.notify), ("config.notify".to_owned(), &self.config.notify)]
    }

    fn extras(task: &Definition<Self>) -> Value {
        let Versions { latest, published } = task.state;
        json!({"version": latest, "status": if published == Some(latest) { "PUBLISHED" } else { "DRAFT" }, "publishedVersion": published})
    }

    async fn prepare(
        engine: &Engine,
        old: Option<&Definition<Self>>,
        new: Option<&mut Definition<Self>>,
    ) -> Result<Vec<Write>> {
        let Some(new) = new else {
            return Ok(old.map(|old| engine.unschedule(&old.name)).into_iter().collect());
        };
        let lookback = &new.spec.config.template()["lookbackSeconds"];
        engine.check_lookback("config.lookbackSeconds", as_text(lookback).parse().unwrap_or(0))?;
        new.state.latest += 1;
        Ok(vec![
            Plan::of(new, new.state.latest, Steps::Task(Box::new(new.spec.clone()))).write(engine),
        ])
    }
}

impl Engine {
    /// Makes a version the one that runs. Gives the task as of that version.
    pub async fn publish_task(
        &self,
        caller: &Caller,
        name: &str,
        Publication(version): Publication,
    ) -> Result<Definition<Task>> {
        caller.require(Permission::Administer)?;
        loop {
            let mut task: Stored<Definition<Task>> =
                self.stored_definition(name).await?.ok_or_else(|| Kind::Task.not_found(name))?;
            let (latest, version) = (task.state.latest, version.unwrap_or(task.state.latest));
            if version > latest {
                return Err(Error::NotFound(format!(
                    "the task {name} has no version {version}; its latest is {latest}"
                )));
            }
            task.state.published = Some(version);
            let published = self.task_as_of(&task, version).await?;
            let schedule = self.reschedule(&task.name, published.spec.schedule.as_ref()).await?;
            let note = self.audit_write(
                caller,
                Deed::Published,
                task.id(),
                Some(format!("version {version}")),
            );
            if self.replace_with(&mut task, Wake::No, vec![schedule, note]).await? {
                return Ok(published);
            }
        }
    }

    /// Newest first.
    pub async fn task_versions(
        &self,
        caller: &Caller,
        name: &str,
        paging: &Paging,
    ) -> Result<Page<Definition<Task>>> {
        let task = self.definition::<Task>(caller, name).await?;
        let numbers = Page::of((1..=task.state.latest).rev().collect(), paging, |version| {
            Stamp((*version).into())
        })?;
        numbers.then(|version| self.task_as_of(&task, version)).await
    }

    pub(crate) async fn task_as_of(
        &self,
        task: &Definition<Task>,
        version: u32,
    ) -> Result<Definition<Task>> {
        let plan = self.plan(&Plan::id_of(task, version)).await?;
        let mut then = task.clone();
        (then.spec, then.updated_at, then.state.latest) =
            (plan.task()?.clone(), plan.created_at, version);
        Ok(then)
    }

    /// Every task that has a published version, as of that version.
    pub(crate) async fn published_tasks(&self) -> Result<Vec<(Name, Task)>> {
        let mut published = Vec::new();
        for task in self.whole_list::<Definition<Task>>(&Shelf::All(Kind::Task)).await? {
            if let Some(version) = task.state.published {
                published.push((task.name.clone(), self.task_as_of(&task, version).await?.spec));
            }
        }
        Ok(published)
    }
}
