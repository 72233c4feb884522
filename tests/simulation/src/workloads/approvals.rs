//! Asking three people for approval, and their votes, which race each other and the deadline.

use futures::future::join_all;
use serde_json::{Value, json};

use super::{Workload, deliveries, step};
use crate::json::Fields;
use crate::sim::Sim;

pub const ASK: &str = "POST /v1/approvals";
pub const DECIDE: &str = "POST /v1/approvals/{}/decisions";
pub const READ_APPROVAL: &str = "GET /v1/approvals/{}";
pub const CANCEL_APPROVAL: &str = "POST /v1/approvals/{}/cancel";

pub const APPROVERS: [&str; 3] = ["approver1", "approver2", "approver3"];
/// The one approver who is told of each approval.
pub const NOTIFIED: &str = APPROVERS[0];

pub const APPROVALS: Workload = Workload {
    prepare: Some(step!(open_accounts)),
    moves: &[
        (3, step!(ask)),
        (4, step!(vote)),
        (1, step!(read)),
        (1, step!(cancel)),
        (1, |sim| Box::pin(sim.repeat(ASK))),
    ],
};

async fn open_accounts(sim: &Sim) {
    for name in APPROVERS {
        let mut account = json!({"role": "APPROVER"});
        if name == NOTIFIED {
            account["notify"] = json!([deliveries::webhook(name)]);
        }
        sim.request("PUT /v1/accounts/{}").on(name).once(&account).await;
        let issued = sim.request("POST /v1/accounts/{}/keys").on(name).once(&Value::Null).await;
        sim.keys.lock().insert(name.to_owned(), issued.answer.text("key").to_owned());
    }
}

async fn ask(sim: &Sim) {
    let listed = sim.dice.pick(&[&APPROVERS[..], &APPROVERS[..], &APPROVERS[1..]]);
    let mut approval = json!({
        "allowedOperatorIds": listed,
        "summary": sim.fresh("q"),
        "requiredApprovals": sim.dice.number(1..=2),
        "requiredRejections": sim.dice.number(1..=2),
        "notify": deliveries::actions(sim, &["APPROVED", "REJECTED", "TIMED_OUT", "CANCELLED"]),
    });
    sim.maybe(0.6, (&mut approval, "timeoutSeconds"), &[1, 2, 200]);
    if listed.len() == 3 && sim.dice.chance(0.3) {
        approval["excludeRequester"] = true.into();
        approval["onBehalfOf"] = json!([APPROVERS[2]]);
    }
    sim.request(ASK).create(&sim.keyed(approval)).await;
}

/// Two votes at once, which may be one person's.
pub async fn vote_on(sim: &Sim, approval: &str) {
    let one = async |_| {
        let vote = json!({"decision": sim.dice.pick(&["APPROVE", "APPROVE", "REJECT"])});
        sim.request(DECIDE).by(sim.dice.pick(&APPROVERS)).on(approval).retried(&vote).await;
    };
    join_all([0, 1].map(one)).await;
}

async fn vote(sim: &Sim) {
    let Some(approval) = sim.recent(ASK) else { return };
    sim.approach_deadline(&approval).await;
    vote_on(sim, approval.id()).await;
}

async fn read(sim: &Sim) {
    let Some(approval) = sim.recent(ASK) else { return };
    sim.request(READ_APPROVAL).on(approval.id()).query("?waitSeconds=1").once(&Value::Null).await;
}

async fn cancel(sim: &Sim) {
    let Some(approval) = sim.recent(ASK) else { return };
    sim.request(CANCEL_APPROVAL).on(approval.id()).retried(&Value::Null).await;
}
