//! A schedule fires once for each period at most, never early, and goes on after the faults.

use super::{Checked, Evidence, Promise, ensure};
use crate::json::Fields;
use crate::workloads::schedules::{PERIOD, PUBLISH_TICK, TICK};

pub fn check(evidence: &Evidence) -> Checked {
    let mut runs: Vec<_> = evidence.runs_of(TICK).collect();
    runs.sort_by_key(|run| run.stamp("createdAt"));
    let calls = || evidence.calls_to(PUBLISH_TICK);
    let (Some(on), Some(off)) = (calls().map(|call| call.sent).min(), calls().last()) else {
        ensure!(runs.is_empty(), Promise::Api, "a draft's schedule has fired: {runs:?}");
        return Ok(());
    };
    for (firing, run) in (0..).zip(&runs) {
        let in_turn = run.stamp("createdAt") >= on + PERIOD * firing;
        ensure!(in_turn, Promise::Once, "firing {firing} since {on} is early, or a repeat: {run}");
        let published = evidence.event(run["output"]["event"]["id"].as_str().unwrap_or_default());
        let ended_well = published.is_some() || evidence.first_cancel(run).is_some();
        ensure!(ended_well, Promise::NoLostWakeUp, "it published nothing: {run}");
        evidence.sim.note("schedule fired");
    }
    let events = evidence.views_of("a").filter(|event| event["payload"]["from"] == TICK).count();
    ensure!(events <= runs.len(), Promise::Once, "{events} events came of {runs:?}");
    let alive = runs.last().is_some_and(|run| run.stamp("createdAt") + PERIOD * 2 > off.sent);
    ensure!(alive, Promise::NoLostWakeUp, "it had stopped before {off:?}: {runs:?}");
    Ok(())
}
