//! Event handlers: saving, listing and deleting them. A change applies to the very next message.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use waitpoint_validation::conductor::{Condition as Test, Handler, Source};
use waitpoint_validation::{Name, Stamp};

use crate::access::Permission;
use crate::events::{Intake, Listener, Listening};
use crate::operations::Deed;
use crate::ports::{Condition, Outcome, Write};
use crate::storage::{Filing, Record, Shelf, Wake, as_read, identified, key_of};
use crate::{Caller, Engine, Error, Id, Kind, Result};

#[derive(Serialize, Deserialize)]
struct Registered {
    id: Id,
    created_at: Stamp,
    handler: Handler,
}

impl Record for Registered {
    identified!(Kind::EventHandler);

    fn filing(&self) -> Filing {
        Filing::listed_at(self.created_at)
    }
}

/// A handler as it was once saved. A message is handled by the version that stood when it came.
#[derive(Serialize, Deserialize)]
pub(super) struct Version {
    id: Id,
    pub handler: Handler,
}

impl Record for Version {
    identified!(Kind::Plan);
}

/// An active handler's claim on messages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Subscription {
    pub(super) handler: Name,
    pub(super) version: Id,
}

impl Subscription {
    pub(super) fn of(handler: &Handler) -> Self {
        let version = Id::derived(Kind::Plan, &["event handler", handler.document.text()]);
        Self { handler: handler.name.clone(), version }
    }
}

pub(super) fn id_of(name: &str) -> Id {
    Id::derived(Kind::EventHandler, &[name])
}

fn listening(handler: Option<&Handler>) -> Option<Listening> {
    let handler = handler?;
    let Source::Events(wanted) = &handler.source else { return None };
    let listener = Listener {
        matches: vec![(**wanted).clone()],
        intake: Intake::Handler(Subscription::of(handler)),
    };
    Some(Listening { name: id_of(&handler.name).to_string(), listener, until: None })
}

impl Engine {
    /// `replacing` says whether a handler of that name must exist, or must not.
    pub async fn save_event_handler(
        &self,
        caller: &Caller,
        handler: Handler,
        replacing: bool,
    ) -> Result<()> {
        caller.require(Permission::Administer)?;
        if let Source::Queue(queue) = &handler.source {
            self.settings.refuse_own("event", queue.queue_name())?;
        }
        if let Test::JavaScript(source) = &handler.condition {
            self.scripts()?
                .check(source)
                .await?
                .map_err(|reason| Error::invalid("condition", reason))?;
        }
        self.change_handler(caller, &handler.name, Some(&handler), replacing).await
    }

    pub async fn delete_event_handler(&self, caller: &Caller, name: &str) -> Result<()> {
        caller.require(Permission::Administer)?;
        self.change_handler(caller, name, None, true).await
    }

    async fn change_handler(
        &self,
        caller: &Caller,
        name: &str,
        new: Option<&Handler>,
        must_exist: bool,
    ) -> Result<()> {
        let mut first_try = true;
        loop {
            let id = id_of(name);
            let old = self.load::<Registered>(&id).await?;
            match (&old, must_exist) {
                // The answer to the first try was lost.
                (None, true) if new.is_none() && !first_try => return self.outlast_reuse().await,
                (None, true) => return Err(Kind::EventHandler.not_found(name)),
                (Some(_), false) => {
                    return Err(Error::Conflict(format!(
                        "the event handler {name} exists; PUT /api/event replaces it"
                    )));
                }
                _ => first_try = false,
            }
            let unchanged = as_read(old.as_ref());
            let created_at = old.as_ref().map_or_else(|| self.now(), |old| old.created_at);
            let (deed, mut writes) = match new.cloned() {
                None => (Deed::Deleted, vec![Write::Delete(key_of(&id), unchanged)]),
                Some(handler) => {
                    let version = Version {
                        id: Subscription::of(&handler).version,
                        handler: handler.clone(),
                    };
                    let registered = Registered { id, created_at, handler };
                    (
                        Deed::Saved,
                        vec![
                            self.put(&registered, Wake::No, unchanged),
                            self.put(&version, Wake::No, Condition::Always),
                        ],
                    )
                }
            };
            let [was, is] =
                [old.as_ref().map(|old| &old.handler), new].map(|one| one.filter(|one| one.active));
            writes.extend(self.relisten(listening(was), listening(is)).await?);
            writes.extend(self.repoll(was, is).await?);
            writes.push(self.audit_write(caller, deed, &Id::named(Kind::EventHandler, name), None));
            if self.commit(writes).await? == Outcome::Done {
                return self.outlast_reuse().await;
            }
        }
    }

    /// Those that `keep` takes, newest first. One whose queue cannot be read says why.
    pub async fn event_handlers(
        &self,
        caller: &Caller,
        keep: impl Fn(&Handler) -> bool,
    ) -> Result<Vec<Value>> {
        caller.require(Permission::Administer)?;
        let mut views = Vec::new();
        for Registered { handler, .. } in self.whole_list(&Shelf::All(Registered::KIND)).await? {
            if keep(&handler) {
                let mut view = handler.view();
                view["pollError"] = self.poll_error(&handler).await?.into();
                views.push(view);
            }
        }
        Ok(views)
    }
}
