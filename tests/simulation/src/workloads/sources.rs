//! Two event sources on one code, their timeout handlers, and the waits that claim from them.

use serde_json::{Value, json};

use super::deliveries::webhook;
use super::events::{PUBLISH, event};
use super::waits::{REGISTER, cancel};
use super::{Workload, step};
use crate::sim::Sim;

pub const SAVE_SOURCE: &str = "PUT /v1/event-sources/{}";
pub const SAVE_HANDLER: &str = "PUT /v1/timeout-handlers/{}";

const NAMES: [&str; 2] = ["every", "large"];
const TIMEOUTS: &[u64] = &[1, 2];

pub const SOURCES: Workload = Workload {
    prepare: Some(|sim| Box::pin(save_sources(sim, TIMEOUTS))),
    moves: &[(5, step!(publish)), (5, step!(claim)), (1, step!(cancel))],
};

pub async fn save_sources(sim: &Sim, timeouts: &[u64]) {
    for name in NAMES {
        let mut source = json!({"eventCode": "held"});
        if name == "large" {
            source["filter"] = json!({"parameter": "$.n", "operator": "gt", "value": 1});
        }
        sim.maybe(0.8, (&mut source, "eventTimeoutSeconds"), &[&[0], timeouts].concat());
        sim.request(SAVE_SOURCE).on(name).once(&source).await;
    }
    for (name, mut handler) in
        [("own", json!({"eventSource": NAMES[0]})), ("any", json!({"anyEventSource": true}))]
    {
        if sim.dice.chance(0.5) {
            handler["actions"] = json!([webhook(name)]);
            sim.request(SAVE_HANDLER).on(name).once(&handler).await;
        }
    }
}

fn with_keys(sim: &Sim, chance: f64, mut body: Value) -> Value {
    sim.maybe(chance, (&mut body, "businessKey"), &["k1", "k2"]);
    sim.maybe(chance / 2.0, (&mut body, "correlationKey"), &["k1", "k2"]);
    body
}

pub fn held_event(sim: &Sim) -> Value {
    event(sim, &with_keys(sim, 0.9, json!({"eventCode": "held"})))
}

pub fn claiming_wait(sim: &Sim, timeouts: &[u64]) -> Value {
    let source = NAMES[usize::from(sim.dice.chance(0.25))];
    let mut wait = with_keys(sim, 0.5, json!({"eventSource": source}));
    sim.maybe(0.6, (&mut wait, "timeoutSeconds"), timeouts);
    sim.keyed(wait)
}

async fn publish(sim: &Sim) {
    sim.request(PUBLISH).create(&held_event(sim)).await;
}

async fn claim(sim: &Sim) {
    sim.request(REGISTER).create(&claiming_wait(sim, TIMEOUTS)).await;
}
