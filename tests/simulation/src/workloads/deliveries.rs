//! The actions that records carry, and retrying those that died.

use serde_json::{Value, json};

use super::runs::{EMIT, PUBLISH_TASK};
use crate::json::Fields;
use crate::sim::Sim;

/// The code of the events that `publish` actions make. Their business key is their record's id.
pub const ECHO: &str = "echo";

pub fn webhook(name: &str) -> Value {
    json!({"type": "webhook", "url": format!("https://receiver.example/{name}")})
}

/// A `notify` list with at most one action of each type.
pub fn actions(sim: &Sim, statuses: &[&str]) -> Value {
    let mut actions = vec![
        webhook(&sim.fresh(sim.dice.pick(&["sound", "fragile"]))),
        json!({"type": "publish", "eventCode": ECHO, "businessKey": "${id}"}),
        json!({"type": "stepFunctions", "taskToken": sim.fresh("token")}),
    ];
    if !sim.answers(PUBLISH_TASK).is_empty() {
        actions.push(json!({"type": "runTask", "task": EMIT, "input": {"name": "${id}"}}));
    }
    actions.retain(|_| sim.dice.chance(0.25));
    for action in actions.iter_mut().filter(|action| action["type"] != "stepFunctions") {
        sim.maybe(0.3, (action, "on"), &[json!([statuses[0], sim.dice.pick(&statuses[1..])])]);
    }
    actions.into()
}

/// A state machine that retries sends its request again with a new token.
pub fn renew_tokens(sim: &Sim, request: &mut Value) {
    let actions = request.get_mut("notify").and_then(Value::as_array_mut).into_iter().flatten();
    for token in actions.filter_map(|action| action.get_mut("taskToken")) {
        *token = sim.fresh("token").into();
    }
}

/// One by one, or all at once.
pub async fn retry_dead(sim: &Sim, dead: &[&Value]) {
    if sim.dice.chance(0.5) {
        sim.request("POST /v1/deliveries/retry").insist(&json!({"status": "DEAD"})).await;
        return;
    }
    for delivery in dead {
        sim.request("POST /v1/deliveries/{}/retry").on(delivery.id()).insist(&Value::Null).await;
    }
}
