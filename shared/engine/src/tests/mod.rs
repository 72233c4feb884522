//! The decisions, case by case, on an engine whose stream and timers run only when a test says so.

mod access;
mod attempts;
mod capacities;
mod claims;
mod conductor;
mod expiry;
mod explanations;
mod files;
mod keys;
mod long_windows;
mod publishing;
mod quorum;
mod replays;
mod retries;
mod runs;
mod schedules;
mod signatures;
mod task_steps;
mod waits;
mod workflows;

use std::time::Duration;

use futures::executor::block_on;
use parking_lot::MutexGuard;
use serde::Serialize;
use serde_json::{Value, json};
use waitpoint_validation::json::to_value;
use waitpoint_validation::list::RunQuery;
use waitpoint_validation::task::{Publication, Task};
use waitpoint_validation::workflow::Workflow;
use waitpoint_validation::{Json, LocalTime, Request, Stamp};

use crate::definitions::Spec;
use crate::ports::Item;
use crate::runs::Run;
use crate::storage::{due_at, key_of};
use crate::test_world::{State, World};
use crate::waits::Wait;
use crate::{Caller, Engine, Id, Result, Settings};

/// Far more wake-ups than any test causes.
const ROUNDS: usize = 100;

struct Rig {
    world: World,
    engine: Engine,
    admin: Caller,
}

fn request<R: Request>(written: &Value) -> R {
    R::from_json(&Json::of(written)).unwrap()
}

fn shown(result: Result<impl Serialize>) -> Value {
    to_value(&result.unwrap())
}

fn id(record: &Value) -> &str {
    record["id"].as_str().unwrap()
}

fn with(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap());
    object
}

fn caller(name: &str, account: &Value) -> Caller {
    Caller { id: name.parse().unwrap(), account: request(account), via: "test".to_owned() }
}

/// A match for each of the one-letter codes.
fn codes(letters: &str) -> Value {
    letters.chars().map(|code| json!({"eventCode": code})).collect()
}

fn webhook(path: &str) -> Value {
    json!({"type": "webhook", "url": format!("https://receiver.example/{path}")})
}

impl Rig {
    fn new() -> Self {
        Self::on(State { now: 1 << 50, ..State::default() })
    }

    fn on(state: State) -> Self {
        let world = World::of(state);
        let engine =
            world.engine(Settings { settle_on_publish: false, ..Settings::single_process() });
        Self { world, engine, admin: Caller::admin() }
    }

    fn item(&self, id: &str) -> Item {
        self.state().items[&key_of(&Id::parse(id).unwrap())].clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.world.0.lock()
    }

    fn pass(&self, seconds: u64) {
        self.world.pass(Duration::from_secs(seconds));
    }

    /// Hands over the changes so far, but none that they cause.
    fn stream_once(&self) {
        let changes = std::mem::take(&mut self.state().changes);
        changes.iter().for_each(|change| block_on(self.engine.on_change(change)).unwrap());
    }

    fn stream(&self) {
        for _ in 0..ROUNDS {
            if self.state().changes.is_empty() {
                return;
            }
            self.stream_once();
        }
        panic!("the stream never comes to rest");
    }

    /// Runs the stream, and the timers that are due, until neither has anything to do.
    fn catch_up(&self) {
        for _ in 0..ROUNDS {
            self.stream();
            let state = self.state();
            let due =
                state.items.values().filter(|it| due_at(it).is_some_and(|at| at.0 <= state.now));
            let due: Vec<_> = due.filter_map(|item| Id::parse(&item.key.partition)).collect();
            drop(state);
            if due.is_empty() {
                return;
            }
            due.iter().for_each(|id| block_on(self.engine.on_timer(id)).unwrap());
        }
        panic!("the timers never come to rest");
    }

    fn save<S: Spec>(&self, name: &str, spec: &Value) {
        let body = spec.to_string();
        block_on(self.engine.save_definition::<S>(&self.admin, name, body.as_bytes())).unwrap();
    }

    fn save_task(&self, name: &str, task: &Value) {
        self.save::<Task>(name, task);
        block_on(self.engine.publish_task(&self.admin, name, Publication(None))).unwrap();
    }

    fn save_workflow(&self, workflow: &Value) {
        self.save::<Workflow>("flow", workflow);
    }

    fn publish(&self, event: &Value) -> Value {
        to_value(&block_on(self.engine.publish(&self.admin, request(event))).unwrap().view())
    }

    /// Publishes an event for each name, such as `a1`. The letter is its code, and the name its summary.
    fn send(&self, names: &str) {
        for name in names.split_whitespace() {
            self.publish(&json!({"eventCode": name[..1], "summary": name}));
        }
    }

    /// Sends an event with exactly this stamp, as a process with another clock might.
    fn send_at(&self, name: &str, at: Stamp) {
        let now = std::mem::replace(&mut self.state().now, at.0);
        self.state().stopped = true;
        self.send(name);
        let mut state = self.state();
        (state.now, state.stopped) = (now.max(at.0) + 1, false);
    }

    fn register(&self, wait: &Value) -> Value {
        shown(block_on(self.engine.register(&self.admin, request(wait))))
    }

    /// As it is stored: unlike a caller's read, this closes nothing.
    fn stored_wait(&self, id: &str) -> Value {
        to_value(&block_on(self.engine.find::<Wait>(id)).unwrap().data())
    }

    fn stored_run(&self, id: &str) -> Value {
        let run = block_on(self.engine.find::<Run>(id)).unwrap().record;
        shown(block_on(self.engine.show_run(&self.admin, run)))
    }

    fn start_run(&self, task: &str) -> Value {
        shown(block_on(self.engine.start_run(&self.admin, task, request(&json!({})))))
    }

    /// The oldest run of the workflow.
    fn flow(&self) -> Value {
        let query = RunQuery::from_query("name=flow").unwrap();
        shown(block_on(self.engine.runs(&self.admin, &query)).map(|mut page| page.items.pop()))
    }
}

/// A wait's status, and then the names of its `event` and its `events`.
fn ending(wait: &Value) -> String {
    let events =
        [&wait["event"]].into_iter().chain(wait["events"].as_array().into_iter().flatten());
    let names = events.map(|event| event["summary"].as_str().unwrap_or("-"));
    wait["status"].as_str().into_iter().chain(names).collect::<Vec<_>>().join(" ")
}

/// A run's status, and then those of its steps.
fn course(run: &Value) -> String {
    let all = [run].into_iter().chain(run["steps"].as_array().unwrap());
    all.map(|it| it["status"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn stamp(time: &Value) -> Stamp {
    time.as_str().unwrap().parse::<LocalTime>().unwrap().stamp()
}

fn seconds_between(earlier: &Value, later: &Value) -> Duration {
    stamp(later).since(stamp(earlier))
}
