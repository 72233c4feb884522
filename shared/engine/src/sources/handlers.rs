//! Timeout handlers: at most one for each source, and one for any source.

use serde::{Deserialize, Serialize};
use waitpoint_validation::Name;
use waitpoint_validation::action::Action;
use waitpoint_validation::source::{EventSource, TimeoutHandler};

use super::hold::Handled;
use crate::definitions::{Definition, Spec};
use crate::ports::{Condition, Write};
use crate::storage::{Record, Wake, identified, key_of};
use crate::{Engine, Error, Id, Kind, Result};

/// Says which handler a source has. It is written in one transaction with that handler.
#[derive(Serialize, Deserialize)]
struct Seat {
    id: Id,
    handler: Name,
}

impl Record for Seat {
    identified!(Kind::Marker);
}

fn seat_id(source: Option<&Name>) -> Id {
    Id::derived(Kind::Marker, &["handler", source.map_or("", |name| name)])
}

impl Spec for TimeoutHandler {
    const KIND: Kind = Kind::TimeoutHandler;
    type State = ();

    fn actions(&self) -> Vec<(String, &[Action])> {
        vec![("actions".to_owned(), &self.actions)]
    }

    async fn prepare(
        engine: &Engine,
        old: Option<&Definition<Self>>,
        new: Option<&mut Definition<Self>>,
    ) -> Result<Vec<Write>> {
        let new = new.map(|new| &*new);
        let [before, after] = [old, new]
            .map(|handler| handler.map(|handler| seat_id(handler.spec.event_source.as_ref())));
        if before == after {
            return Ok(Vec::new());
        }
        let mut writes: Vec<_> =
            before.iter().map(|id| Write::Delete(key_of(id), Condition::Always)).collect();
        if let Some((new, id)) = new.zip(after) {
            if let Some(taken) =
                engine.load::<Seat>(&id).await?.filter(|seat| seat.handler != new.name)
            {
                let source = new
                    .spec
                    .event_source
                    .as_ref()
                    .map_or_else(|| "any source".to_owned(), |name| format!("the source {name}"));
                return Err(Error::Conflict(format!(
                    "{source} already has the handler {}; change or delete that one",
                    taken.handler
                )));
            }
            writes.push(engine.put(
                &Seat { id, handler: new.name.clone() },
                Wake::No,
                Condition::Absent,
            ));
        }
        Ok(writes)
    }
}

impl Engine {
    /// The source's own handler, else the one for any source.
    pub(super) async fn handling(&self, source: &Name) -> Result<Option<Handled>> {
        for seat in self
            .load_many::<Seat>(&[seat_id(Some(source)), seat_id(None)])
            .await?
            .into_iter()
            .flatten()
        {
            let Some(handler) = self.defined::<TimeoutHandler>(&seat.handler).await? else {
                continue;
            };
            let origin = self
                .defined::<EventSource>(source)
                .await?
                .map(|source| (source.spec.process, source.spec.activity));
            let (process, activity) = origin.unwrap_or_default();
            let [process, activity] =
                [process, activity].map(|name| name.unwrap_or_else(|| source.to_string()));
            return Ok(Some(Handled {
                handler: handler.name,
                process,
                activity,
                actions: handler.spec.actions,
            }));
        }
        Ok(None)
    }
}
