//! A crowd around a long mishap: an outage of the stream, a poison record or a dead target.

use std::time::Duration;

use serde_json::{Value, json};
use waitpoint_engine::Settings;

use super::Scenario;
use crate::check::{Checked, Evidence, Promise, ensure};
use crate::json::Fields;
use crate::ports::Health;
use crate::sim::Sim;
use crate::workloads::deliveries::{retry_dead, webhook};
use crate::workloads::events::EVENTS;
use crate::workloads::waits::{REGISTER, WAITS};
use crate::workloads::{EVERYTHING, step};

const POISONED_KINDS: [&str; 8] =
    ["evt_", "wait_", "apr_", "run_", "held_", "dlv_", "probe_", "exec_"];
const HOUR: Duration = Duration::from_secs(3600);

pub const OUTAGE: Scenario = Scenario {
    name: "outage",
    tune: |profile| profile.settings = Settings::distributed(),
    script: step!(outage),
    covers: &["change lost in an outage"],
};

pub const POISON: Scenario = Scenario {
    name: "poison",
    tune: |_| {},
    script: step!(poison),
    covers: &["set aside", "poison in the way of waits", "poison at random"],
};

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

/// The stream stops in mid-storm, for longer than it keeps its records.
async fn outage(sim: &Sim) -> Checked {
    sim.prepare(EVERYTHING).await;
    let workloads = sim.all_or_one();
    sim.host.sweep().await;
    let length = HOUR * sim.dice.number(25..=72) as u32;
    let stop = async {
        sim.linger(Duration::from_secs(5)).await;
        *sim.host.outage_ends.lock() = sim.now() + length;
    };
    sim.storm(async { futures::join!(stop, sim.crowd(&workloads, 4, 8)) }).await;
    sim.pass(length - Duration::from_secs(600), 4).await;
    sim.storm(sim.sleep(Duration::from_secs(600))).await;
    Evidence::gather(sim).await?.check()
}

/// A record cannot be read for ten minutes. Everything must end as if it had only been slow.
async fn poison(sim: &Sim) -> Checked {
    sim.prepare(EVERYTHING).await;
    let workloads = sim.all_or_one();
    let in_the_way = sim.dice.chance(0.3);
    if in_the_way {
        sim.note("poison in the way of waits");
        let sources = ["a", "b", "c"].map(|code| json!({"eventCode": code}));
        let victim = sim.request(REGISTER).once(&json!({"sources": sources})).await;
        sim.table.lock().poisoned = Some(victim.answer.id().to_owned());
    }
    let strike = async {
        while sim.table.lock().poisoned.is_none() && sim.dice.chance(0.99) {
            sim.linger(Duration::from_secs(2)).await;
            poison_at_random(sim);
        }
    };
    sim.storm(async { futures::join!(strike, sim.crowd(&workloads, 4, 8)) }).await;
    sim.pass(HOUR / 6, 5).await;
    // Only what the poison has held up is still under way after this.
    if in_the_way {
        sim.rest().await?;
    }
    let (victim, cured) = (sim.table.lock().poisoned.take(), sim.now());
    // What was set aside is by now tried every quarter of an hour, and may lose a race when it is.
    sim.pass(HOUR, 3).await;
    let evidence = Evidence::gather(sim).await?;
    for wait in
        evidence.waits.iter().filter(|wait| in_the_way && Some(wait.id()) != victim.as_deref())
    {
        let held_up = wait.time("resolvedAt").is_some_and(|closed| closed > cured);
        ensure!(!held_up, Promise::NoLostWakeUp, "held up by the poison record: {wait}");
    }
    evidence.check()
}

fn poison_at_random(sim: &Sim) {
    let (kind, mut table) = (sim.dice.pick(&POISONED_KINDS), sim.table.lock());
    let ids = table.items().map(|item| &item.key.partition).filter(|id| id.starts_with(kind));
    table.poisoned = sim.dice.any(&ids.cloned().collect::<Vec<_>>());
    if table.poisoned.is_some() {
        sim.note("poison at random");
    }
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
