//! Event sources: each matching event is held until exactly one wait claims it, or its time runs out.

mod claim;
mod handlers;
mod hold;
mod requests;

use waitpoint_validation::source::EventSource;
use waitpoint_validation::wait::NewWait;

pub(crate) use claim::claim_channel;
pub(crate) use hold::Holder;
pub use hold::{Hold, Holding};

use crate::definitions::{Definition, Spec};
use crate::events::{Intake, Listener, Listening};
use crate::ports::Write;
use crate::{Engine, Error, Kind, Result};

impl Definition<EventSource> {
    fn listening(&self) -> Listening {
        let holder =
            Holder { source: self.name.clone(), timeout_seconds: self.spec.event_timeout_seconds };
        let listener = Listener { matches: vec![self.spec.wanted()], intake: Intake::Hold(holder) };
        Listening { name: Self::id_of(&self.name).to_string(), listener, until: None }
    }
}

impl Spec for EventSource {
    const KIND: Kind = Kind::EventSource;
    type State = ();

    async fn prepare(
        engine: &Engine,
        old: Option<&Definition<Self>>,
        mut new: Option<&mut Definition<Self>>,
    ) -> Result<Vec<Write>> {
        if let Some(Definition { name, spec, .. }) = &mut new {
            for field in [&mut spec.process, &mut spec.activity] {
                field.get_or_insert_with(|| name.to_string());
            }
        }
        engine.relisten(old.map(Definition::listening), new.map(|new| new.listening())).await
    }
}

impl Engine {
    /// Gives a wait on an event source that source's code, by which it is listed and authorised.
    pub(crate) async fn bind_source(&self, request: &mut NewWait) -> Result<()> {
        let Some(name) = &request.event_source else { return Ok(()) };
        let unknown =
            || Error::invalid("eventSource", format!("names {name}, which is not an event source"));
        request.sources[0].event_code =
            self.defined::<EventSource>(name).await?.ok_or_else(unknown)?.spec.event_code;
        Ok(())
    }
}
