//! Definitions: named settings that an ADMIN saves, reads, lists and deletes in one way.

mod requests;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use waitpoint_validation::action::Action;
use waitpoint_validation::json::to_value;
use waitpoint_validation::{Name, Request, Stamp, secrets};

pub use requests::{Effect, Preview};

use crate::ports::Write;
use crate::storage::{Filing, Record, Stored, Wake, decode, identified};
use crate::{Engine, Id, Kind, Result};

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
        Filing::listed_at(self.created_at)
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

impl Engine {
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

    /// The same for what every request reads. A change is in force by the time that it is answered.
    pub(crate) async fn defined_lately<S: Spec>(
        &self,
        name: &str,
    ) -> Result<Option<Definition<S>>> {
        let Ok(name) = name.parse::<Name>() else { return Ok(None) };
        let item = self.item_as_of(&Definition::<S>::id_of(&name), self.lately()).await?;
        Ok(item.as_ref().map(decode).transpose()?.or_else(|| Definition::built_in(&name)))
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
                self.outlast_reuse().await?;
                return Ok(stored.record);
            }
        }
    }
}
