//! What is different about a wait that is a run's step.

use serde::{Deserialize, Serialize};
use waitpoint_validation::wait::NewWait;
use waitpoint_validation::{Json, Stamp};

use super::findings::Window;
use super::{Wait, Waiting};
use crate::events::Event;
use crate::storage::KeyKind;
use crate::workflows::Gathering;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StepRules {
    /// It stands in for the wait's own `createdAt`, which depends on how late the runner was.
    pub opens: Stamp,
    /// The key that the run's events share; empty if they share its absence.
    pub shared: Option<(KeyKind, String)>,
    /// The nonces of the events that the run has already taken.
    pub excluded: Vec<u64>,
}

impl StepRules {
    pub fn opening(opens: Stamp) -> Self {
        Self { opens, shared: None, excluded: Vec::new() }
    }

    fn admits(&self, event: &Event) -> bool {
        let shares =
            |(kind, key): &(KeyKind, String)| kind.of(&event.request).unwrap_or_default() == key;
        self.shared.as_ref().is_none_or(shares) && !self.excluded.contains(&event.nonce)
    }
}

impl Waiting {
    /// Its matches are narrowed to the shared key, so that it subscribes only to that key's channels.
    pub(crate) fn of_step(mut request: NewWait, rules: StepRules) -> Self {
        if let Some((kind, key)) = &rules.shared {
            for wanted in request.sources.iter_mut().chain(&mut request.skip_on) {
                let field = if *kind == KeyKind::Business {
                    &mut wanted.business_key
                } else {
                    &mut wanted.correlation_key
                };
                field.get_or_insert_with(|| key.clone());
            }
        }
        Self { step: Some(rules), ..Self::new(request) }
    }

    pub(crate) fn gather(&mut self, gathering: Gathering) {
        self.gathering = Some(gathering);
    }

    /// Whether the rules of its step, if it is one, let it take this event.
    pub(crate) fn admits(&self, event: &Event) -> bool {
        self.step.as_ref().is_none_or(|rules| rules.admits(event))
    }

    /// Offers an event from the log. Says whether that changed what has been found.
    pub(super) fn offer(&mut self, window: &Window, event: &Event) -> bool {
        window.holds(event.received_at)
            && self.admits(event)
            && self.found.offer(&self.request, event)
    }

    pub(crate) fn outcome(&self) -> Json {
        Json::of(&self.result())
    }

    pub(crate) fn taken_nonces(&self) -> Vec<u64> {
        self.found.events().map(|event| event.nonce).collect()
    }
}

impl Wait {
    /// Whether a first step still needs this event. One that was sent at the same moment as the
    /// event that started the run may have the earlier stamp, so the window has no beginning.
    pub(crate) fn is_missing(&self, event: &Event) -> bool {
        event.received_at <= Window::of(self).closes
            && self.body.found.lacks(&self.body.request, event)
    }
}
