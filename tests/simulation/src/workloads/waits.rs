//! Registering, answering, reading and cancelling waits.

use serde_json::{Value, json};

use super::events::{PUBLISH, event, subject};
use super::{Workload, deliveries, step};
use crate::check::sources;
use crate::json::Fields;
use crate::sim::Sim;

pub const REGISTER: &str = "POST /v1/waits";
pub const READ_WAIT: &str = "GET /v1/waits/{}";
pub const CANCEL_WAIT: &str = "POST /v1/waits/{}/cancel";

pub const WAITS: Workload = Workload {
    prepare: None,
    moves: &[
        (6, step!(register)),
        (3, step!(answer)),
        (2, step!(read)),
        (2, step!(cancel)),
        (1, |sim| Box::pin(sim.repeat(REGISTER))),
    ],
};

fn filter(sim: &Sim) -> Value {
    let condition = || {
        let operator = sim.dice.pick(&["eq", "ne", "gt", "lte"]);
        json!({"parameter": "$.n", "operator": operator, "value": sim.dice.number(1..=3)})
    };
    match sim.dice.number(0..=4) {
        0 => json!({"not": condition()}),
        1 => json!({"any": [condition(), condition()]}),
        2 => json!({"all": [condition(), condition()]}),
        _ => condition(),
    }
}

fn matches(sim: &Sim, count: u64) -> Vec<Value> {
    let one = |_| {
        let mut wanted = subject(sim, 0.5);
        sim.maybe(0.25, (&mut wanted, "filter"), &[filter(sim)]);
        wanted
    };
    (0..count).map(one).collect()
}

async fn register(sim: &Sim) {
    let mut wait = if sim.dice.chance(0.5) {
        matches(sim, 1).remove(0)
    } else {
        let sources = matches(sim, sim.dice.number(2..=3));
        json!({"sources": sources, "combine": sim.dice.pick(&["ANY", "ALL"])})
    };
    sim.maybe(0.3, (&mut wait, "skipOn"), &[matches(sim, sim.dice.number(1..=2))]);
    sim.maybe(0.6, (&mut wait, "timeoutSeconds"), &[1, 1, 2, 200]);
    sim.maybe(0.4, (&mut wait, "lookbackSeconds"), &[1, 60]);
    wait["notify"] = deliveries::actions(sim, &["RESUMED", "SKIPPED", "TIMED_OUT", "CANCELLED"]);
    sim.request(REGISTER).create(&sim.keyed(wait)).await;
}

/// Sends a wait two events, one after the other.
async fn answer(sim: &Sim) {
    let Some(wait) = sim.recent(REGISTER) else { return };
    sim.approach_deadline(&wait).await;
    let wanted = [&sources(&wait)[..], wait.list("skipOn")].concat();
    for _ in 0..2 {
        sim.request(PUBLISH).create(&event(sim, &sim.dice.pick(&wanted))).await;
    }
}

async fn read(sim: &Sim) {
    let Some(wait) = sim.recent(REGISTER) else { return };
    let query = sim.dice.pick(&["", "?waitSeconds=1"]);
    sim.request(READ_WAIT).on(wait.id()).query(query).once(&Value::Null).await;
}

pub async fn cancel(sim: &Sim) {
    let Some(wait) = sim.recent(REGISTER) else { return };
    sim.request(CANCEL_WAIT).on(wait.id()).retried(&Value::Null).await;
}
