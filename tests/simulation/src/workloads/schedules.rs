//! A task whose schedule is switched on in mid-storm. Its events reach waits and workflows.

use std::time::Duration;

use serde_json::json;

use super::runs::SAVE_TASK;
use super::{Workload, step};
use crate::sim::Sim;

pub const TICK: &str = "tick";
pub const PUBLISH_TICK: &str = "POST /v1/tasks/tick/publish";
pub const PERIOD: Duration = Duration::from_secs(60);

/// Of the task's two versions, only the first has the schedule.
pub const SCHEDULED: u64 = 1;
const UNSCHEDULED: u64 = 2;

pub const SCHEDULES: Workload =
    Workload { prepare: Some(step!(save_tick)), moves: &[(2, step!(switch_on))] };

async fn save_tick(sim: &Sim) {
    let config = json!({"eventCode": "a", "businessKey": "k1", "payload": {"from": TICK}});
    let scheduled = json!({"config": config, "schedule": {"expression": "rate(1 minute)"}});
    for task in [scheduled, json!({"config": config})] {
        sim.request(SAVE_TASK).on(TICK).once(&task).await;
    }
}

/// Doing so again, even at the same moment, must not start the rhythm anew.
async fn switch_on(sim: &Sim) {
    let version = json!({"version": SCHEDULED});
    let publish = || sim.request(PUBLISH_TICK).insist(&version);
    futures::join!(publish(), publish());
}

/// A schedule never comes to rest, so it goes once it has had the time to show that it is alive.
pub async fn switch_off(sim: &Sim) {
    if sim.answers(PUBLISH_TICK).last().is_some_and(|call| call.body["version"] == SCHEDULED) {
        sim.host.sweep().await;
        sim.pass(PERIOD * 2, 2).await;
        sim.request(PUBLISH_TICK).once(&json!({"version": UNSCHEDULED})).await;
    }
}
