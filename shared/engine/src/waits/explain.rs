//! Why a wait is stuck: recent events that differ from one of its sources in exactly one respect.

use serde::Serialize;
use waitpoint_validation::matching::{Candidate, Match};
use waitpoint_validation::source::EventSource;
use waitpoint_validation::{Stamp, choice};

use super::Wait;
use super::differences::{Difference, differences, filter_detail, likeness};
use super::findings::Window;
use crate::access::Permission;
use crate::events::Event;
use crate::storage::{Channel, KeyKind, Shelf, Span, Strand};
use crate::{Caller, Engine, Id, Kind, Result};

const EVENTS_PER_PLACE: usize = 100;
const MISSES_PER_REASON: usize = 5;
/// With no key to go by, another code is a near miss only if it looks like a slip.
const SIMILAR_CODE: f64 = 0.75;

choice! {
    /// The likeliest explanations come first.
    pub enum Reason {
        BeforeWindow = "BEFORE_WINDOW",
        AfterDeadline = "AFTER_DEADLINE",
        Claimed = "CLAIMED",
        Filter = "FILTER",
        Source = "SOURCE",
        EventCode = "EVENT_CODE",
        CorrelationKey = "CORRELATION_KEY",
        BusinessKey = "BUSINESS_KEY",
    }
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NearMiss {
    pub event_id: Id,
    pub reason: Reason,
    pub detail: String,
    /// From 0 to 1: how alike the two values are.
    #[serde(skip)]
    likeness: f64,
}

impl Engine {
    pub async fn explain(&self, caller: &Caller, id: &str) -> Result<Vec<NearMiss>> {
        let wait = self.find::<Wait>(id).await?;
        caller.require(Permission::ReadWait(&wait))?;
        let mut misses: Vec<NearMiss> = Vec::new();
        for (source, wanted) in wait.body.request.sources.iter().enumerate() {
            if wait.is_open() && wait.body.found.of_source(source).is_some() {
                continue;
            }
            for event in self.events_near(wanted, wait.closed_at()).await? {
                let known = misses.iter().any(|miss| miss.event_id == event.id)
                    || wait.body.taken_nonces().contains(&event.nonce);
                if known || !caller.may(Permission::UseCode(&event.request.event_code)) {
                    continue;
                }
                let mut differences = differences(wanted, &event);
                if differences.len() < 2 {
                    differences.extend(self.obstacle(&wait, &event, differences.is_empty()).await?);
                }
                if let Ok([(reason, detail, likeness)]) = <[_; 1]>::try_from(differences) {
                    misses.push(NearMiss { event_id: event.id, reason, detail, likeness });
                }
            }
        }
        misses.sort_by(|one, other| {
            (one.reason as u8)
                .cmp(&(other.reason as u8))
                .then(other.likeness.total_cmp(&one.likeness))
        });
        Ok(misses
            .chunk_by(|one, other| one.reason == other.reason)
            .flat_map(|same| same.iter().take(MISSES_PER_REASON))
            .cloned()
            .collect())
    }

    /// The latest events with the match's key, with its code, or, if it has no key, with a code like it.
    async fn events_near(&self, wanted: &Match, closed_at: Stamp) -> Result<Vec<Event>> {
        let mut places: Vec<Vec<Strand>> = Channel::all(
            &wanted.event_code,
            wanted.business_key.as_deref(),
            wanted.correlation_key.as_deref(),
        )
        .iter()
        .map(|channel| vec![channel.log()])
        .collect();
        let keys = [
            (KeyKind::Business, &wanted.business_key),
            (KeyKind::Correlation, &wanted.correlation_key),
        ];
        let key = keys
            .into_iter()
            .find_map(|(kind, key)| Some((kind, key.as_deref().filter(|key| !key.is_empty())?)));
        places.push(match key {
            Some((kind, key)) => self.logs_of_key(kind, key).await?,
            None => vec![Shelf::All(Kind::Event).strand()],
        });
        let mut positions = Vec::new();
        for strands in places {
            positions
                .extend(self.positions(&strands, &Span::newest_first(), EVENTS_PER_PLACE).await?);
            // On a busy code, the events from while it was open may be far behind the latest.
            if closed_at != Stamp::NEVER {
                let while_open =
                    Span { descending: true, ..Span::oldest_first(Stamp(0), closed_at) };
                positions.extend(self.positions(&strands, &while_open, EVENTS_PER_PLACE).await?);
            }
        }
        positions.sort_unstable_by(|one, other| other.cmp(one));
        positions.dedup();
        let mut events = self.logged_events(&positions).await?;
        events.retain(|event| {
            key.is_some() || likeness(&wanted.event_code, &event.request.event_code) >= SIMILAR_CODE
        });
        Ok(events)
    }

    /// What, apart from its fields, kept the event from the wait.
    async fn obstacle(
        &self,
        wait: &Wait,
        event: &Event,
        matches: bool,
    ) -> Result<Option<Difference>> {
        let (window, at) = (Window::of(wait), event.received_at);
        let certain = |reason, detail| Ok(Some((reason, detail, 1.0)));
        if at > window.closes {
            let late = at.since(window.closes).as_secs() + 1;
            return certain(
                Reason::AfterDeadline,
                format!(
                    "it was received at {at}, after the deadline {}; allow {late} s more",
                    window.closes
                ),
            );
        }
        if let Some(source) = &wait.body.request.event_source {
            return if matches { self.claim_obstacle(wait, source, event).await } else { Ok(None) };
        }
        if wait.body.step.as_ref().is_some_and(|rules| rules.excluded.contains(&event.nonce)) {
            return certain(
                Reason::Claimed,
                "an earlier step of this run took it; this step needs an event of its own"
                    .to_owned(),
            );
        }
        if at < window.opens {
            let needed = window.begins.since(at).as_secs() + 1;
            let fix = format!("wait before publishing, or set lookbackSeconds to {needed} or more");
            return certain(
                Reason::BeforeWindow,
                format!(
                    "it was received at {at}, before the window opened at {}; {fix}",
                    window.opens
                ),
            );
        }
        if matches && wait.body.gathering.is_some() && at < wait.closed_at() {
            return certain(Reason::Claimed, "it went to an older run with this key, or has yet to be admitted; each run needs its own".to_owned());
        }
        Ok(None)
    }

    async fn claim_obstacle(
        &self,
        wait: &Wait,
        source: &str,
        event: &Event,
    ) -> Result<Option<Difference>> {
        let (reason, detail) = match self.hold_of(source, event).await? {
            Some(hold) => match (
                &hold.body.claimed_by,
                hold.deadline.filter(|deadline| *deadline < wait.created_at),
            ) {
                (Some(winner), _) => (
                    Reason::Claimed,
                    format!(
                        "the wait {winner} claimed it first; a source gives each event to one wait, so publish another"
                    ),
                ),
                (None, Some(deadline)) => (
                    Reason::BeforeWindow,
                    format!(
                        "it was held until {deadline}, and the wait came at {}; raise the source's eventTimeoutSeconds",
                        wait.created_at
                    ),
                ),
                (None, None) => return Ok(None),
            },
            None => {
                let Some(definition) = self.defined::<EventSource>(source).await? else {
                    return Ok(None);
                };
                match definition.spec.filter.as_ref().and_then(|filter| {
                    filter_detail(filter, Candidate::new(&event.request).payload())
                }) {
                    Some(detail) => {
                        (Reason::Filter, format!("the source did not hold it: {detail}"))
                    }
                    None if event.received_at < definition.updated_at => (
                        Reason::BeforeWindow,
                        format!(
                            "it was received at {}, before the source was saved at {}; publish it again",
                            event.received_at, definition.updated_at
                        ),
                    ),
                    None => return Ok(None),
                }
            }
        };
        Ok(Some((reason, detail, 1.0)))
    }
}
