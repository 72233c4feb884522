//! After the retention, what has expired counts as gone whether or not the store has deleted it.

use std::time::Duration;

use serde_json::{Value, json};

use super::Scenario;
use crate::check::{Checked, Evidence, Promise, ensure};
use crate::json::Fields;
use crate::sim::Sim;
use crate::workloads::events::{EVENTS, PUBLISH};
use crate::workloads::step;
use crate::workloads::waits::{CANCEL_WAIT, READ_WAIT, REGISTER, WAITS};

pub const EXPIRY: Scenario = Scenario {
    name: "expiry",
    tune: |_| {},
    script: step!(expiry),
    covers: &["expired and still stored", "expired and deleted"],
};

/// A second storm uses the first one's keys again, while the store deletes what is left of it.
async fn expiry(sim: &Sim) -> Checked {
    let workloads = &[&EVENTS, &WAITS];
    let halves = ["first", "second"].map(|code| json!({"eventCode": code, "summary": code}));
    let sources = halves.each_ref().map(|half| half.without(&["summary"]));
    let patient = sim.request(REGISTER).once(&json!({"sources": sources, "combine": "ALL"})).await;
    let first = sim.request(PUBLISH).once(&halves[0]).await;
    // The crowd would otherwise answer or cancel that wait.
    sim.forget();
    sim.storm(sim.crowd(workloads, 3, 6)).await;
    let before = Evidence::gather(sim).await?;
    before.check()?;
    for wait in before.waits.iter().filter(|wait| wait.id() != patient.answer.id()) {
        sim.request(CANCEL_WAIT).on(wait.id()).once(&Value::Null).await;
    }
    sim.rest().await?;
    sim.pass(sim.profile.settings.retention + Duration::from_secs(60), 1).await;
    sim.table.lock().reap(sim.now(), &sim.dice);
    for event in &before.events {
        let stored = sim.table.lock().holds_durably(event.view.id());
        sim.note(if stored { "expired and still stored" } else { "expired and deleted" });
        let read = sim.request("GET /v1/events/{}").on(event.view.id()).once(&Value::Null).await;
        ensure!(read.status == 404, Promise::Api, "it should have expired: {read:?}");
    }

    let second = sim.request(PUBLISH).once(&halves[1]).await;
    let read = sim.request(READ_WAIT).on(patient.answer.id()).query("?waitSeconds=25");
    let closed = read.once(&Value::Null).await;
    let kept = closed.answer["events"] == json!([first.answer, second.answer]);
    ensure!(kept, Promise::Durable, "an open wait lost an event that it had taken: {closed:?}");
    sim.rest().await?;
    sim.pass(sim.profile.settings.retention + Duration::from_secs(60), 1).await;

    sim.forget();
    let reaper = async {
        sim.linger(Duration::from_secs(4)).await;
        sim.table.lock().reap(sim.now(), &sim.dice);
    };
    sim.storm(async { futures::join!(reaper, sim.crowd(workloads, 3, 6)) }).await;
    Evidence::gather(sim).await?.check()
}
