//! Registered workflow definitions. Their author numbers the versions, and may overwrite one.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use waitpoint_validation::Stamp;
use waitpoint_validation::conductor::WorkflowDef;
use waitpoint_validation::limits::CONDUCTOR_VERSIONS;

use crate::access::Permission;
use crate::operations::Deed;
use crate::ports::{Outcome, Write};
use crate::runs::{Plan, Steps};
use crate::storage::{Filing, Record, Shelf, Wake, as_read, identified, key_of};
use crate::{Caller, Engine, Error, Id, Kind, Result};

#[derive(Serialize, Deserialize)]
struct Registered {
    id: Id,
    created_at: Stamp,
    /// Each version's plan.
    versions: BTreeMap<u32, Id>,
}

impl Record for Registered {
    identified!(Kind::ConductorWorkflow);

    fn filing(&self) -> Filing {
        Filing::listed_at(self.created_at)
    }
}

/// A name may hold any character, and an id may not.
fn id_of(name: &str) -> Id {
    Id::derived(Kind::ConductorWorkflow, &[name])
}

fn unregistered(name: &str, version: Option<u32>) -> Error {
    let version = version.map_or_else(String::new, |version| format!(" in version {version}"));
    Error::NotFound(format!("no workflow definition {name:.128} is registered{version}"))
}

impl Plan {
    /// Its id follows from its content, so overwriting a version leaves running workflows their own.
    pub(super) fn of_conductor(workflow: WorkflowDef, now: Stamp) -> Self {
        Self {
            id: Id::derived(Kind::Plan, &["conductor workflow", workflow.document.text()]),
            definition: id_of(&workflow.name),
            name: workflow.name.clone(),
            version: workflow.version,
            created_at: now,
            steps: Steps::Conductor(Box::new(workflow)),
        }
    }
}

impl Engine {
    pub async fn register_workflow(
        &self,
        caller: &Caller,
        workflow: WorkflowDef,
        overwrite: bool,
    ) -> Result<()> {
        caller.require(Permission::Administer)?;
        let plan = Plan::of_conductor(workflow, self.now());
        let (name, version) = (&plan.name, plan.version);
        let add = |versions: &mut BTreeMap<u32, Id>| match versions.insert(version, plan.id.clone())
        {
            Some(_) if !overwrite => Err(Error::Conflict(format!(
                "version {version} of the workflow {name} exists; send overwrite=true to replace it"
            ))),
            _ if versions.len() > CONDUCTOR_VERSIONS => Err(Error::Conflict(format!(
                "the workflow {name} has {CONDUCTOR_VERSIONS} versions; delete some"
            ))),
            _ => Ok(vec![plan.write(self)]),
        };
        self.change_versions(caller, Deed::Saved, (name, version), add).await
    }

    pub async fn unregister_workflow(
        &self,
        caller: &Caller,
        name: &str,
        version: u32,
    ) -> Result<()> {
        caller.require(Permission::Administer)?;
        let remove = |versions: &mut BTreeMap<u32, Id>| {
            versions
                .remove(&version)
                .map(|_| Vec::new())
                .ok_or_else(|| unregistered(name, Some(version)))
        };
        self.change_versions(caller, Deed::Deleted, (name, version), remove).await
    }

    async fn change_versions(
        &self,
        caller: &Caller,
        deed: Deed,
        (name, version): (&str, u32),
        change: impl Fn(&mut BTreeMap<u32, Id>) -> Result<Vec<Write>>,
    ) -> Result<()> {
        loop {
            let id = id_of(name);
            let found = self.load::<Registered>(&id).await?;
            let unchanged = as_read(found.as_ref());
            let fresh = || Registered { id, created_at: self.now(), versions: BTreeMap::new() };
            let mut registered = found.map_or_else(fresh, |found| found.record);
            let mut writes = change(&mut registered.versions)?;
            writes.push(if registered.versions.is_empty() {
                Write::Delete(key_of(&registered.id), unchanged)
            } else {
                self.put(&registered, Wake::No, unchanged)
            });
            let subject = Id::named(Kind::ConductorWorkflow, name);
            writes.push(self.audit_write(
                caller,
                deed,
                &subject,
                Some(format!("version {version}")),
            ));
            if self.commit(writes).await? == Outcome::Done {
                return Ok(());
            }
        }
    }

    /// The highest version, unless one is named.
    pub(super) async fn registered_plan(
        &self,
        name: &str,
        version: Option<u32>,
    ) -> Result<Arc<Plan>> {
        let versions =
            self.load::<Registered>(&id_of(name)).await?.map(|found| found.record.versions);
        let plan = versions.and_then(|mut versions| match version {
            Some(version) => versions.remove(&version),
            None => versions.into_values().next_back(),
        });
        self.plan(&plan.ok_or_else(|| unregistered(name, version))?).await
    }

    pub async fn workflow_definition(
        &self,
        caller: &Caller,
        name: &str,
        version: Option<u32>,
    ) -> Result<Value> {
        caller.require(Permission::Administer)?;
        Ok(self.registered_plan(name, version).await?.conductor()?.view())
    }

    /// Every version of every definition.
    pub async fn workflow_definitions(&self, caller: &Caller) -> Result<Vec<Value>> {
        caller.require(Permission::Administer)?;
        let mut views = Vec::new();
        for registered in self.whole_list::<Registered>(&Shelf::All(Registered::KIND)).await? {
            let plans: Vec<_> = registered.versions.values().map(|plan| self.plan(plan)).collect();
            for plan in try_join_all(plans).await? {
                views.push(plan.conductor()?.view());
            }
        }
        Ok(views)
    }
}
