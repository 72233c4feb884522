//! What an ADMIN does with definitions: save, preview, read, list and delete them.

use serde::Serialize;
use serde_json::Value;
use waitpoint_validation::json::{equal, to_value};
use waitpoint_validation::list::Paging;
use waitpoint_validation::{Json, Name, secrets};

use super::{Definition, Spec};
use crate::access::Permission;
use crate::operations::Deed;
use crate::ports::{Condition, Outcome, Write};
use crate::storage::{Shelf, Wake, as_read, key_of};
use crate::{Caller, Engine, Error, Page, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Effect {
    Created,
    Replaced,
    Unchanged,
}

/// What saving a definition would do. The documents hold markers in place of secrets.
#[derive(Debug, Serialize)]
pub struct Preview {
    pub effect: Effect,
    pub before: Option<Value>,
    pub after: Value,
}

/// A checked change, ready to commit.
struct Change<S: Spec> {
    old: Option<Definition<S>>,
    new: Definition<S>,
    writes: Vec<Write>,
}

impl Engine {
    pub async fn save_definition<S: Spec>(
        &self,
        caller: &Caller,
        name: &str,
        body: &[u8],
    ) -> Result<(Definition<S>, Effect)> {
        loop {
            let Change { old, new, mut writes } =
                self.check_definition::<S>(caller, name, body).await?;
            writes.push(self.audit_write(caller, Deed::Saved, &new.id, None));
            if self.commit(writes).await? == Outcome::Done {
                self.outlast_reuse().await?;
                return Ok((new, if old.is_some() { Effect::Replaced } else { Effect::Created }));
            }
        }
    }

    pub async fn preview_definition<S: Spec>(
        &self,
        caller: &Caller,
        name: &str,
        body: &[u8],
    ) -> Result<Preview> {
        let Change { old, new, .. } = self.check_definition::<S>(caller, name, body).await?;
        let (before, after) = (old.as_ref().map(Definition::document), new.document());
        let same =
            |before| if equal(before, &after) { Effect::Unchanged } else { Effect::Replaced };
        Ok(Preview { effect: before.as_ref().map_or(Effect::Created, same), before, after })
    }

    async fn check_definition<S: Spec>(
        &self,
        caller: &Caller,
        name: &str,
        body: &[u8],
    ) -> Result<Change<S>> {
        caller.require(Permission::Administer)?;
        let name: Name = name.parse().map_err(|message| Error::invalid(S::NAME_FIELD, message))?;
        if matches!(&*name, "." | "..") {
            return Err(Error::invalid(
                S::NAME_FIELD,
                "cannot be only dots, which clients remove from a URL",
            ));
        }
        let old = self.stored_definition::<S>(&name).await?;
        let spec = read_spec(body, old.as_deref())?;
        for (field, actions) in spec.actions() {
            caller.vet_actions(&self.settings, &field, actions)?;
        }
        let mut new = match &old {
            Some(old) => Definition { spec, updated_at: self.now(), ..old.record.clone() },
            None => Definition::new(name.clone(), spec, self.now(), self.ports.entropy.random()),
        };
        let mut writes = S::prepare(self, old.as_deref(), Some(&mut new)).await?;

        writes.insert(0, self.put(&new, Wake::No, as_read(old.as_ref())));
        Ok(Change {
            old: old.map(|old| old.record).or_else(|| Definition::built_in(&name)),
            new,
            writes,
        })
    }

    pub async fn definition<S: Spec>(&self, caller: &Caller, name: &str) -> Result<Definition<S>> {
        caller.require(Permission::Administer)?;
        self.defined(name).await?.ok_or_else(|| S::KIND.not_found(name))
    }

    pub async fn definitions<S: Spec>(
        &self,
        caller: &Caller,
        paging: &Paging,
    ) -> Result<Page<Definition<S>>> {
        caller.require(Permission::Administer)?;
        self.page(&self.shelved(&Shelf::All(S::KIND)), paging, |_, _| true).await
    }

    pub async fn delete_definition<S: Spec>(&self, caller: &Caller, name: &str) -> Result<()> {
        caller.require(Permission::Administer)?;
        if Definition::<S>::built_in(name).is_some() {
            return Err(Error::Conflict(format!(
                "the {} {name} is built in, and cannot be deleted",
                S::KIND.noun()
            )));
        }
        let mut found = false;
        while let Some(old) = self.stored_definition::<S>(name).await? {
            found = true;
            let mut writes = S::prepare(self, Some(&old), None).await?;
            writes.insert(0, Write::Delete(key_of(&old.id), Condition::Tagged(old.tag)));
            writes.push(self.audit_write(caller, Deed::Deleted, &old.id, None));
            if self.commit(writes).await? == Outcome::Done {
                break;
            }
        }
        if found { self.outlast_reuse().await } else { Err(S::KIND.not_found(name)) }
    }
}

fn read_spec<S: Spec>(body: &[u8], old: Option<&Definition<S>>) -> Result<S> {
    if !secrets::may_hold_markers(body) {
        return Ok(S::parse(body)?);
    }
    let mut document = Json::parse(body)?.to_value();
    let (stored, salt) =
        old.map_or((Value::Null, 0), |old| (to_value(&old.spec), old.secret as u64));
    secrets::restore(&mut document, stored, salt)?;
    Ok(S::from_json(&Json::of(&document))?)
}
