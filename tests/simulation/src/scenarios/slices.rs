//! Work that is too long for one go, and so saves its place: a wide fan-out and a long window.

use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use waitpoint_engine::Settings;
use waitpoint_engine::ports::Key;

use super::Scenario;
use crate::check::{Checked, Evidence};
use crate::json::Fields;
use crate::profile::{Fault, Profile};
use crate::sim::Sim;
use crate::workloads::events::PUBLISH;
use crate::workloads::step;
use crate::workloads::waits::{CANCEL_WAIT, REGISTER};

/// Past two of the engine's slices of subscribers, and past one of log entries.
const WAITS: usize = 210;
const EVENTS: usize = 1150;

/// A slice makes hundreds of calls, and at the usual rates would never get to its end.
fn soften(profile: &mut Profile) {
    for fault in [Fault::Crash, Fault::Throttle] {
        profile.rates.entry(fault).and_modify(|rate| *rate /= 5.0);
    }
    profile.rates.remove(&Fault::AbandonedChange);
}

pub const FAN_OUT: Scenario = Scenario {
    name: "fan-out",
    tune: soften,
    script: step!(fan_out),
    covers: &["job saved", "wait RESUMED"],
};

pub const LONG_WINDOW: Scenario = Scenario {
    name: "long window",
    tune: soften,
    script: step!(long_window),
    covers: &["place saved", "wait RESUMED"],
};

pub const BEHIND_THE_SCAN: Scenario = Scenario {
    name: "behind the scan",
    tune: |profile| {
        profile.steady = true;
        profile.settings = Settings::distributed();
    },
    script: step!(behind_the_scan),
    covers: &["place saved", "wait RESUMED"],
};

async fn publish(sim: &Sim, n: u64) {
    let name = sim.fresh("e");
    let event =
        json!({"eventCode": "a", "summary": name, "idempotencyKey": name, "payload": {"n": n}});
    sim.request(PUBLISH).insist(&event).await;
}

async fn fan_out(sim: &Sim) -> Checked {
    let wait = json!({"eventCode": "a", "lookbackSeconds": 60});
    join_all((0..WAITS).map(|_| sim.request(REGISTER).once(&wait))).await;
    sim.rest().await?;
    let latecomers = async {
        for _ in 0..5 {
            sim.linger(Duration::from_secs(2)).await;
            sim.request(REGISTER).once(&wait).await;
        }
    };
    sim.storm(async { futures::join!(publish(sim, 1), latecomers) }).await;
    Evidence::gather(sim).await?.check()
}

fn looking_back_for(n: u64) -> Value {
    let filter = json!({"parameter": "$.n", "operator": "eq", "value": n});
    json!({"eventCode": "a", "filter": filter, "lookbackSeconds": 3600})
}

/// Waits look back over more events than one slice holds, none of which they want.
async fn long_window(sim: &Sim) -> Checked {
    join_all((0..EVENTS).map(|_| publish(sim, 0))).await;
    publish(sim, 1).await;
    let wait = async |n: u64| {
        let mut wait = looking_back_for(n);
        wait["idempotencyKey"] = sim.fresh("i").into();
        sim.maybe(0.5, (&mut wait, "timeoutSeconds"), &[1]);
        let call = sim.request(REGISTER).insist(&wait).await;
        if sim.dice.chance(0.3) {
            sim.request(CANCEL_WAIT).on(call.answer.id()).retried(&Value::Null).await;
        }
    };
    let publisher = async {
        sim.linger(Duration::from_secs(2)).await;
        publish(sim, 2).await;
        publish(sim, 2).await;
    };
    sim.storm(async { futures::join!(wait(1), wait(2), publisher) }).await;
    Evidence::gather(sim).await?.check()
}

/// An event commits behind a wait's saved place, and its wake-up fails to reach the wait.
async fn behind_the_scan(sim: &Sim) -> Checked {
    let logged = || {
        let table = sim.table.lock();
        let sort = &table.items().next()?.key.sort;
        let id = sort[sort.find("evt_")?..].split('#').next()?;
        Some(Key { partition: id.to_owned(), sort: "#".to_owned() })
    };
    let meanwhile = async {
        while logged().is_none() {
            sim.sleep(Duration::from_micros(100)).await;
        }
        let commit = logged();
        sim.table.lock().locked.extend(commit);
        join_all((0..EVENTS).map(|_| publish(sim, 0))).await;
        *sim.host.outage_ends.lock() = sim.now() + Duration::from_secs(1);
        let wait = sim.request(REGISTER).once(&looking_back_for(1)).await;
        let mut table = sim.table.lock();
        table.poisoned = Some(wait.answer.id().to_owned());
        table.locked.clear();
    };
    futures::join!(publish(sim, 1), meanwhile);
    sim.sleep(Duration::from_secs(5)).await;
    sim.table.lock().poisoned = None;
    // The retry comes before any sweep, whose timers could start a fresh pass by chance.
    sim.sleep(Duration::from_secs(30)).await;
    Evidence::gather(sim).await?.check()
}
