//! Definitions: named settings that an ADMIN saves, reads, lists and deletes in one way.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use waitpoint_validation::action::Action;
use waitpoint_validation::json::{equal, to_value};
use waitpoint_validation::list::Paging;
use waitpoint_validation::{Json, Name, Request, Stamp, secrets};

use crate::access::Permission;
use crate::operations::Deed;
use crate::ports::{Condition, Outcome, Write};
use crate::storage::records::{Filing, Record, Stored, Wake, identified, key_of};
use crate::storage::sequence::Shelf;
use crate::{Caller, Engine, Error, Id, Kind, Page, Result};

/// What is particular to one kind of definition.
pub trait Spec: Request + Serialize + DeserializeOwned + Clone + Send + Sync + 'static {
    const KIND: Kind;
    /// What the API calls its name.
    const NAME_FIELD: &str = "name";
    /// What the engine keeps beside it, across its replacements.
    type State: Serialize + DeserializeOwned + Default + Clone + Send + Sync;

    /// Its actions, each list with the field that holds it.
    fn actions(&self) -> Vec<(String, &[Action])> {
        Vec::new()
    }

    /// Fields that answers show beside its own.
    fn extras(_definition: &Definition<Self>) -> Value {
        Value::Null
    }

    /// Checks a change against what is stored, and gives the writes that must be made with it.
    /// `new` is `None` for a deletion.
    fn prepare(
        _engine: &Engine,
        _old: Option<&Definition<Self>>,
        _new: Option<&mut Definition<Self>>,
    ) -> impl Future<Output = Result<Vec<Write>>> + Send {
        async { Ok(Vec::new()) }
    }

    /// The definitions that exist without having been saved.
    fn built_in() -> Vec<(Name, Self)> {
        Vec::new()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", bound = "")]
pub struct Definition<S: Spec> {
    id: Id,
    pub name: Name,
    pub created_at: Stamp,
    pub updated_at: Stamp,
    /// Drawn when the name is first saved: a definition that is deleted and made again gets another.
    pub(crate) secret: u128,
    pub spec: S,
    pub state: S::State,
}

impl<S: Spec> Record for Definition<S> {
    identified!(S::KIND);

    fn filing(&self) -> Filing {
        Filing { listed_at: Some(self.created_at), ..Filing::default() }
    }
}

impl<S: Spec> Definition<S> {
    pub(crate) fn id_of(name: &str) -> Id {
        Id::named(S::KIND, name)
    }

    fn new(name: Name, spec: S, created_at: Stamp, secret: u128) -> Self {
        Self {
            id: Self::id_of(&name),
            name,
            created_at,
            updated_at: created_at,
            secret,
            spec,
            state: S::State::default(),
        }
    }

    fn built_in(name: &str) -> Option<Self> {
        S::built_in()
            .into_iter()
            .find(|(own, _)| **own == *name)
            .map(|(name, spec)| Self::new(name, spec, Stamp(0), 0))
    }

    /// What a PUT takes, with a marker in place of each secret.
    pub fn document(&self) -> Value {
        let mut document = to_value(&self.spec);
        secrets::mark(&mut document, self.secret as u64);
        document
    }

    pub fn view(&self) -> Value {
        let times = [("createdAt", self.created_at), ("updatedAt", self.updated_at)];
        let mut view =
            serde_json::Map::from_iter([(S::NAME_FIELD.to_owned(), self.name.to_string().into())]);
        for part in [self.document(), S::extras(self)] {
            if let Value::Object(fields) = part {
                view.extend(fields);
            }
        }
        view.extend(times.map(|(field, at)| {
            (field.to_owned(), (at != Stamp(0)).then(|| at.to_string()).into())
        }));
        view.into()
    }
}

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
        let unchanged = old.as_ref().map_or(Condition::Absent, |old| Condition::Tagged(old.tag));
        writes.insert(0, Write::Put(self.item(&new, Wake::No), unchanged));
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
        if found { Ok(()) } else { Err(S::KIND.not_found(name)) }
    }

    pub(crate) async fn stored_definition<S: Spec>(
        &self,
        name: &str,
    ) -> Result<Option<Stored<Definition<S>>>> {
        match name.parse::<Name>() {
            Ok(name) => self.load(&Definition::<S>::id_of(&name)).await,
            Err(_) => Ok(None),
        }
    }

    /// The definition in force, whether saved or built in.
    pub(crate) async fn defined<S: Spec>(&self, name: &str) -> Result<Option<Definition<S>>> {
        Ok(self
            .stored_definition(name)
            .await?
            .map(|stored| stored.record)
            .or_else(|| Definition::built_in(name)))
    }

    /// Changes what is kept beside a definition. `change` may run more than once.
    pub(crate) async fn change_state<S: Spec>(
        &self,
        name: &str,
        note: Write,
        change: impl Fn(&mut Definition<S>) -> Result<()>,
    ) -> Result<Definition<S>> {
        loop {
            let Some(mut stored) = self.stored_definition::<S>(name).await? else {
                let built_in =
                    Definition::<S>::built_in(name).ok_or_else(|| S::KIND.not_found(name))?;
                let first = Definition::new(
                    built_in.name,
                    built_in.spec,
                    self.now(),
                    self.ports.entropy.random(),
                );
                self.insert(first, Wake::No).await?;
                continue;
            };
            change(&mut stored)?;
            if self.replace_with(&mut stored, Wake::No, vec![note.clone()]).await? {
                return Ok(stored.record);
            }
        }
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
