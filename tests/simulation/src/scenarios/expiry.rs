//! After the retention, what has expired counts as gone whether or not the store has deleted it.

use std::time::Duration;

use serde_json::{Value, json};

use super::Scenario;
use crate::check::{Checked, Evidence, Promise, ensure, is_open, outcome};
use crate::json::Fields;
use crate::sim::Sim;
use crate::workloads::approvals::CANCEL_APPROVAL;
use crate::workloads::events::PUBLISH;
use crate::workloads::runs::CANCEL_RUN;
use crate::workloads::waits::{CANCEL_WAIT, READ_WAIT, REGISTER};
use crate::workloads::{EVERYTHING, step};

const READ_EVENT: &str = "GET /v1/events/{}";
/// An event with a large payload is kept this much longer than others.
const HOUR: Duration = Duration::from_secs(3600);

pub const EXPIRY: Scenario = Scenario {
    name: "expiry",
    tune: |_| {},
    script: step!(expiry),
    covers: &[
        "expired and still stored",
        "expired and deleted",
        "file remembered past the retention",
    ],
};

/// Nothing open ever expires.
async fn close_all_but(spared: &str, evidence: &Evidence<'_>) {
    let sim = evidence.sim;
    for (noun, record) in evidence.records().filter(|(_, it)| is_open(it) && it.id() != spared) {
        let route = match noun {
            "wait" => CANCEL_WAIT,
            "approval" => CANCEL_APPROVAL,
            _ => CANCEL_RUN,
        };
        sim.request(route).on(record.id()).once(&Value::Null).await;
    }
    for held in evidence.holds.values().flatten().filter(|hold| hold["status"] == "HELD") {
        sim.request(REGISTER).once(&json!({"eventSource": held["eventSource"]})).await;
    }
}

/// On the way, when some records have expired and others not, each wait that is left shows its events.
async fn outlast_the_retention(before: &Evidence<'_>) -> Checked {
    let sim = before.sim;
    sim.pass(sim.profile.settings.retention - HOUR + HOUR * sim.dice.number(0..=90) as u32 / 60, 1)
        .await;
    sim.table.lock().reap(sim.now(), &sim.dice);
    for wait in sim.list("GET /v1/waits", "").await {
        let earlier = before.waits.iter().find(|it| it.id() == wait.id() && !is_open(it));
        let same = earlier.is_none_or(|earlier| outcome(earlier) == outcome(&wait));
        ensure!(same, Promise::OneOutcome, "{earlier:?} has become {wait}");
    }
    sim.pass(3 * HOUR, 1).await;
    Ok(())
}

/// A second storm uses the first one's keys again, while the store deletes what is left of it.
async fn expiry(sim: &Sim) -> Checked {
    sim.prepare(EVERYTHING).await;
    let workloads = sim.all_or_one();
    let halves = ["first", "second"].map(|code| json!({"eventCode": code, "summary": code}));
    let sources = halves.each_ref().map(|half| half.without(&["summary"]));
    let patient = sim.request(REGISTER).once(&json!({"sources": sources, "combine": "ALL"})).await;
    let first = sim.request(PUBLISH).once(&halves[0]).await;
    let read = sim.request(READ_EVENT).on(first.answer.id()).once(&Value::Null).await;
    ensure!(read.answer == first.answer, Promise::Durable, "{first:?} became {read:?}");
    // The crowd would otherwise answer or cancel that wait.
    sim.forget();
    sim.storm(sim.crowd(&workloads, 4, 8)).await;
    let before = Evidence::gather(sim).await?;
    before.check()?;
    close_all_but(patient.answer.id(), &before).await;
    for upload in sim.host.files.uploads.lock().iter_mut() {
        upload.announced_before = !before.events_of(upload).is_empty();
        upload.may_repeat = before.announced_by_a_scan_cut_short(upload);
    }
    sim.rest().await?;
    outlast_the_retention(&before).await?;
    sim.table.lock().reap(sim.now(), &sim.dice);
    for event in &before.events {
        let stored = sim.table.lock().holds_durably(event.view.id());
        sim.note(if stored { "expired and still stored" } else { "expired and deleted" });
        let read = sim.request(READ_EVENT).on(event.view.id()).once(&Value::Null).await;
        ensure!(read.status == 404, Promise::Api, "it should have expired: {read:?}");
    }

    let second = sim.request(PUBLISH).once(&halves[1]).await;
    let read = sim.request(READ_WAIT).on(patient.answer.id()).query("?waitSeconds=25");
    let closed = read.once(&Value::Null).await;
    let kept = closed.answer["events"] == json!([first.answer, second.answer]);
    ensure!(kept, Promise::Durable, "an open wait lost an event that it had taken: {closed:?}");
    sim.rest().await?;
    sim.pass(sim.profile.settings.retention + 2 * HOUR, 1).await;

    sim.forget();
    let reaper = async {
        sim.linger(Duration::from_secs(4)).await;
        sim.table.lock().reap(sim.now(), &sim.dice);
    };
    sim.storm(async { futures::join!(reaper, sim.crowd(&workloads, 4, 8)) }).await;
    Evidence::gather(sim).await?.check()
}
