//! Running a scenario: for one seed, or for many as a test does.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::check::{Promise, Violation};
use crate::coverage::{Tally, add, missing};
use crate::dice::Dice;
use crate::ports::Rule;
use crate::profile::Profile;
use crate::scenarios::Scenario;
use crate::sim::Sim;
use crate::world::World;

/// Any change to the engine deals the seeds anew, so a rare outcome may need a few more of them.
const SEEDS_FOR_COVERAGE: u64 = 2000;

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    pub broken: Option<Rule>,
    pub traced: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Report {
    pub violation: Option<Violation>,
    pub tally: Tally,
    pub trace: Vec<String>,
}

pub(crate) fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")))
}

impl Scenario {
    pub fn run(&self, seed: u64, Options { broken, traced }: Options) -> Report {
        let dice = Dice::new(seed);
        let mut profile = Profile { broken, ..Profile::draw(&dice) };
        (self.tune)(&mut profile);
        let world = Arc::new(World::new(seed, dice, profile, traced));
        world.log(|| format!("{:?}", world.profile));
        let (sim, script) = (Sim::new(&world), self.script);
        let run = || world.scheduler.run(async move { script(&sim).await });
        let broke = |promise, detail: &str| Some(Violation { promise, detail: detail.to_owned() });
        let judged = match catch_unwind(AssertUnwindSafe(run)) {
            Ok(Some(checked)) => checked.err(),
            Ok(None) => broke(Promise::ComesToRest, "a request hangs"),
            Err(_) => broke(Promise::Ports, "the panic above"),
        };
        Report {
            violation: world.complaint.lock().take().or(judged),
            tally: std::mem::take(&mut world.tally.lock()),
            trace: world.trace.as_ref().map(|trace| trace.lock().clone()).unwrap_or_default(),
        }
    }

    /// Runs the first `seeds` seeds, or those that the environment asks for.
    ///
    /// # Panics
    /// At the first violation, if a route never succeeded, or if something that the scenario is
    /// there to cover never happened.
    pub fn test(&self, seeds: u64) {
        if let Some(seed) = setting("WAITPOINT_SIM_SEED") {
            return self.replay(seed);
        }
        let (seeds, mut tally) =
            (seeds * setting("WAITPOINT_SIM_SCALE").unwrap_or(1), Tally::new());
        let missed = |tally: &Tally| missing(tally, self.covers.iter().copied());
        for seed in 0..seeds + SEEDS_FOR_COVERAGE {
            let report = self.run(seed, Options::default());
            self.require_sound(seed, &report);
            add(&mut tally, report.tally);
            if seed + 1 >= seeds && missed(&tally).is_empty() {
                return;
            }
        }
        panic!("in {}, these never happened: {:?}", self.name, missed(&tally));
    }

    pub(crate) fn replay(&self, seed: u64) {
        let report = self.run(seed, Options { traced: true, ..Options::default() });
        println!("{}", report.trace.join("\n"));
        self.require_sound(seed, &report);
    }

    pub(crate) fn describe(&self, seed: u64, Violation { promise, detail }: &Violation) -> String {
        format!("{} broke {promise:?}; WAITPOINT_SIM_SEED={seed} replays it\n{detail}", self.name)
    }

    fn require_sound(&self, seed: u64, report: &Report) {
        if let Some(violation) = &report.violation {
            panic!("{}", self.describe(seed, violation));
        }
    }
}
