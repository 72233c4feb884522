//! What clients do. A workload is a set of moves; a client makes one after another, at random.

pub mod approvals;
pub mod conductor;
pub mod deliveries;
pub mod events;
pub mod hooks;
pub mod probes;
pub mod runs;
pub mod schedules;
pub mod sources;
pub mod waits;
pub mod workflows;

use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use serde_json::Value;
use waitpoint_validation::Stamp;

use crate::client::Call;
use crate::json::Fields;
use crate::sim::Sim;

pub type Step = for<'a> fn(&'a Sim) -> BoxFuture<'a, ()>;

pub struct Workload {
    /// Saves the definitions that the moves need. No fault strikes meanwhile.
    pub prepare: Option<Step>,
    /// Each with how often it is made, against the others.
    pub moves: &'static [(usize, Step)],
}

pub const EVERYTHING: &[&Workload] = &[
    &events::EVENTS,
    &waits::WAITS,
    &approvals::APPROVALS,
    &runs::RUNS,
    &schedules::SCHEDULES,
    &sources::SOURCES,
    &workflows::WORKFLOWS,
    &hooks::HOOKS,
    &probes::PROBES,
    &conductor::CONDUCTOR,
];

/// Makes a `Step` of an async function.
macro_rules! step {
    ($function:expr) => {
        |sim| Box::pin($function(sim))
    };
}
pub(crate) use step;

impl Sim {
    pub async fn prepare(&self, workloads: &[&Workload]) {
        for prepare in workloads.iter().filter_map(|workload| workload.prepare) {
            prepare(self).await;
        }
        self.host.widen().await;
    }

    /// Every feature or, as often, just one: a crowd then comes back to the same records far more.
    pub fn all_or_one(&self) -> Vec<&'static Workload> {
        if self.dice.chance(0.5) { EVERYTHING.to_vec() } else { vec![self.dice.pick(EVERYTHING)] }
    }

    pub async fn crowd(&self, workloads: &[&Workload], clients: usize, moves_each: usize) {
        let moves = workloads.iter().flat_map(|workload| workload.moves);
        let moves: Vec<_> = moves.flat_map(|(weight, step)| vec![*step; *weight]).collect();
        let client = async || {
            for _ in 0..moves_each {
                self.linger(Duration::from_secs(1)).await;
                self.dice.pick(&moves)(self).await;
            }
        };
        join_all((0..clients).map(|_| client())).await;
    }

    /// Gives a field one of the values, with this chance.
    pub fn maybe<T: Clone + Into<Value>>(
        &self,
        chance: f64,
        field: (&mut Value, &str),
        values: &[T],
    ) {
        if self.dice.chance(chance) {
            field.0[field.1] = self.dice.pick(values).into();
        }
    }

    /// Most creates get a key of their own, some none, and some one that others use too.
    pub fn keyed(&self, mut body: Value) -> Value {
        match self.dice.number(0..=9) {
            0 => {}
            1 => body["idempotencyKey"] = "shared".into(),
            _ => body["idempotencyKey"] = self.fresh("i").into(),
        }
        body
    }

    /// What one of the latest successful calls of a route answered.
    pub fn recent(&self, route: &str) -> Option<Value> {
        let calls = self.answers(route);
        Some(self.dice.any(&calls[calls.len().saturating_sub(3)..])?.answer.clone())
    }

    /// Sends an earlier create again, whatever became of it.
    pub async fn repeat(&self, route: &'static str) {
        let keyed =
            |call: &&Arc<Call>| call.route == route && !call.body["idempotencyKey"].is_null();
        let calls: Vec<_> = self.history.lock().iter().filter(keyed).cloned().collect();
        let Some(call) = self.dice.any(&calls) else { return };
        let mut body = call.body.clone();
        deliveries::renew_tokens(self, &mut body);
        self.request(route).by(&call.account).on(&call.id).retried(&body).await;
    }

    /// Sometimes waits until just before or after a record's deadline, where the races are.
    pub async fn approach_deadline(&self, record: &Value) {
        let near = |at: &Stamp| at.since(self.now()) < Duration::from_secs(5);
        let deadline = record.time("deadline");
        if let Some(deadline) = deadline.filter(near).filter(|_| self.dice.chance(0.5)) {
            let aim = deadline + self.profile.settings.clock_skew + Duration::from_millis(1);
            self.scheduler.sleep_until(aim - self.dice.up_to(Duration::from_millis(800))).await;
        }
    }
}
