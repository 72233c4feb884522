//! Several workloads at once: on their own, and around an outage, a poison record or a dead target.

use std::time::Duration;

use serde_json::{Value, json};
use waitpoint_engine::Settings;

use super::Scenario;
use crate::check::{Checked, Evidence, Promise, ensure};
use crate::json::Fields;
use crate::ports::Health;
use crate::sim::Sim;
use crate::workloads::approvals::APPROVALS;
use crate::workloads::deliveries::{retry_dead, webhook};
use crate::workloads::events::EVENTS;
use crate::workloads::runs::RUNS;
use crate::workloads::sources::SOURCES;
use crate::workloads::waits::{REGISTER, WAITS};
use crate::workloads::workflows::WORKFLOWS;
use crate::workloads::{Workload, step};

pub const EVERYTHING: &[&Workload] = &[&EVENTS, &WAITS, &APPROVALS, &RUNS, &SOURCES, &WORKFLOWS];
const HOUR: Duration = Duration::from_secs(3600);

pub const MIXED: Scenario = Scenario {
    name: "mixed",
    tune: |_| {},
    script: |sim| Box::pin(crowd(sim, &[&EVENTS, &WAITS, &APPROVALS], 8)),
    covers: &[
        "Crash",
        "Throttle",
        "UnansweredWrite",
        "RepeatedWrite",
        "PartialApply",
        "Stall",
        "LostAnswer",
        "DuplicateChange",
        "LateChange",
        "AbandonedChange",
        "LostTimer",
        "DuplicateTimer",
        "LateTimer",
        "IndexLag",
        "RefusedSend",
        "UnconfirmedSend",
        "unsynced writes lost",
        "transaction readable item by item",
        "transaction conflict",
        "POST /v1/events 201",
        "POST /v1/events 200",
        "POST /v1/events 409",
        "POST /v1/events/batch 200",
        "event suppressed",
        "POST /v1/waits 201",
        "POST /v1/waits 200",
        "POST /v1/waits 409",
        "GET /v1/waits/{} 200",
        "POST /v1/waits/{}/cancel 200",
        "POST /v1/waits/{}/cancel 409",
        "wait WAITING",
        "wait TIMED_OUT",
        "wait CANCELLED",
        "lookback",
        "single RESUMED",
        "ANY RESUMED",
        "ALL RESUMED",
        "single SKIPPED",
        "ANY SKIPPED",
        "ALL SKIPPED",
        "POST /v1/approvals 201",
        "POST /v1/approvals 200",
        "GET /v1/approvals/{} 200",
        "POST /v1/approvals/{}/decisions 403",
        "POST /v1/approvals/{}/cancel 409",
        "approval APPROVED",
        "approval REJECTED",
        "approval TIMED_OUT",
        "approval CANCELLED",
        "vote lost to APPROVED",
        "vote lost to REJECTED",
        "vote lost to TIMED_OUT",
        "webhook DELIVERED",
        "publish DELIVERED",
        "stepFunctions DELIVERED",
    ],
};

pub const OUTAGE: Scenario = Scenario {
    name: "outage",
    tune: |profile| profile.settings = Settings::distributed(),
    script: step!(outage),
    covers: &["change lost in an outage"],
};

pub const POISON: Scenario =
    Scenario { name: "poison", tune: |_| {}, script: step!(poison), covers: &["set aside"] };

pub const DEAD_TARGET: Scenario = Scenario {
    name: "dead target",
    tune: |_| {},
    script: step!(dead_target),
    covers: &[
        "dead while Gone",
        "dead while Down",
        "POST /v1/deliveries/retry 200",
        "POST /v1/deliveries/{}/retry 200",
    ],
};

pub async fn crowd(sim: &Sim, workloads: &[&Workload], moves_each: usize) -> Checked {
    sim.prepare(workloads).await;
    sim.storm(sim.crowd(workloads, 4, moves_each)).await;
    Evidence::gather(sim).await?.check()
}

/// The stream stops in mid-storm, for longer than it keeps its records.
async fn outage(sim: &Sim) -> Checked {
    sim.prepare(EVERYTHING).await;
    sim.host.sweep().await;
    let length = HOUR * sim.dice.number(25..=72) as u32;
    let stop = async {
        sim.linger(Duration::from_secs(5)).await;
        *sim.host.outage_ends.lock() = sim.now() + length;
    };
    sim.storm(async { futures::join!(stop, sim.crowd(EVERYTHING, 4, 6)) }).await;
    sim.pass(length - Duration::from_secs(600), 4).await;
    sim.storm(sim.sleep(Duration::from_secs(600))).await;
    Evidence::gather(sim).await?.check()
}

/// One wait, first in its channels, cannot be read. It holds up no other, and ends once it can be.
async fn poison(sim: &Sim) -> Checked {
    let workloads = &[&EVENTS, &WAITS];
    let sources = ["a", "b", "c"].map(|code| json!({"eventCode": code}));
    let victim = sim.request(REGISTER).once(&json!({"sources": sources})).await;
    sim.note("poison record");
    sim.table.lock().poisoned = Some(victim.answer.id().to_owned());
    sim.storm(sim.crowd(workloads, 4, 6)).await;
    let cured = sim.rest().await?;
    sim.table.lock().poisoned = None;
    sim.pass(HOUR / 3, 1).await;
    let evidence = Evidence::gather(sim).await?;
    for wait in evidence.waits.iter().filter(|wait| wait.id() != victim.answer.id()) {
        let held_up = wait.time("resolvedAt").is_some_and(|closed| closed > cured);
        ensure!(!held_up, Promise::NoLostWakeUp, "held up by the poison record: {wait}");
    }
    evidence.check()
}

/// Deliveries die, at once or after three days. Once their target is mended, a retry delivers them.
async fn dead_target(sim: &Sim) -> Checked {
    let health = sim.dice.pick(&[Health::Gone, Health::Down]);
    *sim.host.destinations.health.lock() = health;
    let doomed = json!({"eventCode": "a", "timeoutSeconds": 1, "notify": [webhook("fragile")]});
    sim.request(REGISTER).once(&doomed).await;
    sim.storm(sim.crowd(&[&EVENTS, &WAITS], 3, 5)).await;
    if health == Health::Down {
        sim.pass(HOUR * 71, 7).await;
        let deliveries = sim.list("GET /v1/deliveries", "").await;
        let early = deliveries.iter().find(|delivery| delivery["status"] == "DEAD");
        ensure!(early.is_none(), Promise::Delivered, "dead within three days: {early:?}");
        sim.pass(HOUR * 20, 2).await;
    }
    let evidence = Evidence::gather(sim).await?;
    evidence.check()?;
    let is_dead = |delivery: &&Value| delivery["status"] == "DEAD";
    let dead: Vec<_> = evidence.deliveries.iter().filter(is_dead).collect();
    if !dead.is_empty() {
        sim.note(format_args!("dead while {health:?}"));
    }
    *sim.host.destinations.health.lock() = Health::Well;
    sim.storm(retry_dead(sim, &dead)).await;
    let evidence = Evidence::gather(sim).await?;
    let left = evidence.deliveries.iter().find(is_dead);
    ensure!(left.is_none(), Promise::Delivered, "still dead after its retry: {left:?}");
    evidence.check()
}
