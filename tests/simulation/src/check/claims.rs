//! A held event is claimed by one wait or timed out, never both and never neither, oldest first.

use std::time::Duration;

use serde_json::Value;
use waitpoint_validation::Stamp;

use super::evidence::Event;
use super::model::accepts;
use super::{Checked, Evidence, Promise, ensure, waits};
use crate::client::Call;
use crate::json::Fields;
use crate::workloads::sources::{SAVE_HANDLER, SAVE_SOURCE};
use crate::workloads::waits::REGISTER;

/// One event source, with its events and its waits in the order of their stamps.
pub struct Source<'a> {
    saved: &'a Call,
    events: Vec<&'a Event>,
    waits: Vec<&'a Value>,
}

impl<'a> Source<'a> {
    fn all(evidence: &'a Evidence) -> impl Iterator<Item = Self> {
        evidence.calls_to(SAVE_SOURCE).map(|saved| Self {
            saved,
            events: evidence
                .events
                .iter()
                .filter(|event| accepts(&saved.body, &event.view))
                .collect(),
            waits: evidence.waits.iter().filter(|wait| wait["eventSource"] == saved.id).collect(),
        })
    }

    fn deadline(&self, event: &Event) -> Stamp {
        let timeout = self.saved.body["eventTimeoutSeconds"].as_u64();
        timeout.map_or(Stamp::NEVER, |seconds| event.at + Duration::from_secs(seconds))
    }

    fn can_pair(&self, wait: &Value, event: &Event) -> bool {
        accepts(wait, &event.view)
            && wait.stamp("createdAt") <= self.deadline(event)
            && wait.time("deadline").is_none_or(|deadline| event.at <= deadline)
    }

    fn claimants(&self, event: &Event) -> Vec<&'a Value> {
        self.waits.iter().copied().filter(|wait| wait["event"]["id"] == event.view["id"]).collect()
    }
}

pub fn check(evidence: &Evidence) -> Checked {
    for source in Source::all(evidence) {
        let holds = &evidence.holds[&source.saved.id];
        let held: Vec<_> = holds.iter().map(|hold| &hold["event"]).collect();
        let each_once = held.len() == source.events.len()
            && source.events.iter().all(|event| held.contains(&&event.view));
        ensure!(each_once, Promise::NoLostWakeUp, "{:?} holds {holds:?}", source.saved);
        for hold in holds {
            let event = evidence.event(hold["event"].id()).expect("it is among the source's");
            has_one_fate(evidence, &source, hold, event)?;
            for wait in source.waits.iter().filter(|wait| source.can_pair(wait, event)) {
                let missed = wait_prefers(evidence, wait, event)
                    && event_prefers(evidence, &source, event, wait);
                ensure!(!missed, Promise::FirstEventWins, "{wait} should have claimed {hold}");
            }
        }
        let claims = holds.iter().filter(|hold| hold["status"] == "CLAIMED").count();
        let resumed = source.waits.iter().filter(|wait| wait["status"] == "RESUMED").count();
        ensure!(claims == resumed, Promise::OneOutcome, "{claims} claims resumed {resumed} waits");
    }
    Ok(())
}

fn has_one_fate(evidence: &Evidence, source: &Source, hold: &Value, event: &Event) -> Checked {
    let handlers = || evidence.calls_to(SAVE_HANDLER);
    let handler = handlers()
        .find(|handler| handler.body["eventSource"] == source.saved.id)
        .or_else(|| handlers().find(|handler| handler.body["anyEventSource"] == true));
    let claimants = source.claimants(event);
    let expected = match (&claimants[..], handler) {
        ([wait], _) if source.can_pair(wait, event) && hold["waitId"] == wait["id"] => "CLAIMED",
        ([_, ..], _) => "claimed wrongly",
        _ if source.deadline(event) > evidence.rested => "HELD",
        (_, Some(_)) => "HANDLED",
        (_, None) => "DISCARDED",
    };
    ensure!(hold["status"] == expected, Promise::OneOutcome, "{expected}: {hold} by {claimants:?}");
    evidence.sim.note(format_args!("event {expected}"));

    let timed_out = ["HANDLED", "DISCARDED"].contains(&expected);
    let early = timed_out && hold.stamp("resolvedAt") <= source.deadline(event);
    ensure!(!early, Promise::InTimeBeatsTimeout, "timed out early: {hold}");
    let mut told: Vec<_> = (evidence.received.iter())
        .filter(|sent| {
            sent.data["originatingProcess"] == source.saved.id && sent.data["event"] == event.view
        })
        .map(|sent| sent.address.rsplit('/').next())
        .collect();
    told.dedup();
    let owed = handler.filter(|_| timed_out).map(|handler| Some(handler.id.as_str()));
    ensure!(told == owed.as_slice(), Promise::Delivered, "{told:?} heard of {hold}");
    Ok(())
}

/// Whether the wait was bound to take this event rather than end as it did, had the event been free.
fn wait_prefers(evidence: &Evidence, wait: &Value, event: &Event) -> bool {
    match wait["event"]["id"].as_str().and_then(|id| evidence.event(id)) {
        Some(taken) => event.came_before(taken),
        None => event.acknowledged <= waits::sees_until(evidence, wait),
    }
}

fn event_prefers(evidence: &Evidence, source: &Source, event: &Event, wait: &Value) -> bool {
    let told = evidence.calls_to(REGISTER).find(|call| call.answer["id"] == wait["id"]);
    let acknowledged = told.map_or(Stamp::NEVER, |call| call.ended);
    match source.claimants(event).first() {
        Some(rival) => {
            acknowledged < rival.stamp("createdAt") - evidence.sim.profile.settings.clock_skew
        }
        None => acknowledged <= source.deadline(event),
    }
}

/// For requests that were sent one at a time: each event, in turn, goes to the oldest wait that can have it.
pub fn check_in_sequence(evidence: &Evidence) -> Checked {
    for source in Source::all(evidence) {
        let mut free = source.waits.clone();
        for event in &source.events {
            let oldest = free.iter().position(|wait| source.can_pair(wait, event));
            let expected = oldest.map(|place| free.remove(place));
            let same = source.claimants(event) == expected.as_slice();
            ensure!(same, Promise::StampsAlone, "{expected:?} should have claimed {}", event.view);
        }
    }
    Ok(())
}
