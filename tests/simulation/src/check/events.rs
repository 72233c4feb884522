//! Events never change, each comes from one request, and suppression lets one through.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::evidence::Event;
use super::{Checked, Evidence, Promise, ensure};
use crate::json::Fields;
use crate::workloads::events::PUBLISH;

fn subject(event: &Value) -> [&str; 3] {
    ["eventCode", "businessKey", "correlationKey"].map(|field| event[field].as_str().unwrap_or(""))
}

pub fn check(evidence: &Evidence) -> Checked {
    // For each request that a client made: whether any attempt may have stored it.
    let mut possible = BTreeMap::<_, bool>::new();
    for call in evidence.calls_to(PUBLISH) {
        *possible.entry(call.body.text("summary")).or_default() |=
            call.status == 201 || call.is_in_doubt();
        if !call.succeeded() {
            continue;
        }
        let told = call.answer.without(&["duplicate", "suppressed"]);
        let unchanged = evidence.event(told.id()).is_some_and(|event| event.view == told);
        ensure!(unchanged, Promise::Durable, "the event has changed since {call:?}");
        if call.answer["suppressed"] == true {
            evidence.sim.note("event suppressed");
            let inbound = &call.body["inboundEventId"];
            let related = [&told["id"], &told["inboundEventId"]].contains(&inbound);
            let asked = !inbound.is_null() && call.body["suppressSameInbound"] != false;
            let alike = subject(&told) == subject(&call.body);
            ensure!(asked && related && alike, Promise::Once, "wrongly suppressed: {call:?}");
        }
    }
    for event in &evidence.events {
        let request = event.view["summary"].as_str().and_then(|summary| possible.get_mut(summary));
        let accounted_for = request.is_none_or(std::mem::take);
        ensure!(accounted_for, Promise::Once, "refused, or stored twice: {}", event.view);
    }
    suppression(evidence)
}

fn suppression(evidence: &Evidence) -> Checked {
    let mut descendants = BTreeSet::new();
    for event in evidence.events.iter().filter(|event| event.view["suppressSameInbound"] == true) {
        let (view, inbound) = (&event.view, event.view.text("inboundEventId"));
        let twin = |other: &Event| {
            subject(&other.view) == subject(view)
                && (other.view.id() == inbound
                    || (other.view["inboundEventId"] == inbound && other.came_before(event)))
        };
        let first =
            descendants.insert((inbound, subject(view))) && !evidence.events.iter().any(twin);
        ensure!(first, Promise::Once, "not suppressed: {view}");
    }
    Ok(())
}
