//! The resume protocol at its smallest: a few like waits, and events sent one after the other.

use std::time::Duration;

use futures::future::join_all;
use serde_json::json;

use super::Scenario;
use crate::check::{Checked, Evidence};
use crate::profile::Fault;
use crate::sim::Sim;
use crate::workloads::events::{PUBLISH, event};
use crate::workloads::step;
use crate::workloads::waits::REGISTER;

pub const RACE: Scenario = Scenario {
    name: "race",
    tune: |profile| {
        profile.rates.insert(Fault::Stall, 0.15);
        profile.rates.insert(Fault::LateChange, 0.7);
        profile.rates.entry(Fault::Crash).and_modify(|rate| *rate *= 3.0);
        // A replay would make up for a lost wake-up.
        profile.rates.remove(&Fault::AbandonedChange);
    },
    script: step!(race),
    covers: &["wait RESUMED", "wait TIMED_OUT", "lookback"],
};

async fn race(sim: &Sim) -> Checked {
    let sources = ["a", "b", "c"].map(|code| json!({"eventCode": code}));
    let mut wait = json!({"sources": sources});
    sim.maybe(0.5, (&mut wait, "timeoutSeconds"), &[1]);
    sim.maybe(0.5, (&mut wait, "lookbackSeconds"), &[60]);
    let register = async |_| {
        sim.linger(Duration::from_millis(50)).await;
        sim.request(REGISTER).create(&sim.keyed(wait.clone())).await;
    };
    // The events come either as the waits begin, or just before their deadline.
    let publish = async {
        if !wait["timeoutSeconds"].is_null() && sim.dice.chance(0.7) {
            sim.sleep(Duration::from_secs(1) - sim.dice.up_to(Duration::from_secs(1))).await;
        } else {
            sim.linger(Duration::from_millis(200)).await;
        }
        for _ in 0..sim.dice.pick(&[1, 3]) {
            sim.request(PUBLISH).create(&event(sim, &sim.dice.pick(&sources))).await;
        }
    };
    sim.storm(async { futures::join!(join_all((0..4).map(register)), publish) }).await;
    Evidence::gather(sim).await?.check()
}
