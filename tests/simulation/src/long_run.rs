//! The long run: every feature at once, over as many histories as are asked for, on every core.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::coverage::{Tally, add, missing};
use crate::profile::Fault;
use crate::runner::{Options, setting};
use crate::scenarios::{self, Scenario};

const HISTORIES: u64 = 1_000_000;
/// A thread takes this many seeds at a time.
const BLOCK: u64 = 1000;
const BLOCKS_PER_REPORT: u64 = 50;

/// One seed in this many gives a history of full length, unless `WAITPOINT_SIM_FULL_EVERY` says otherwise.
const FULL_EVERY: u64 = 20;

fn scenario_of(seed: u64) -> &'static Scenario {
    static CYCLE: LazyLock<u64> =
        LazyLock::new(|| 10 * setting("WAITPOINT_SIM_FULL_EVERY").unwrap_or(FULL_EVERY).max(1));
    match seed % *CYCLE {
        0..=4 => &scenarios::ALL_AT_ONCE,
        5..=6 => &scenarios::OUTAGE,
        7..=8 => &scenarios::POISON,
        9 => &scenarios::EXPIRY,
        _ => &scenarios::BRIEF,
    }
}

#[derive(Default)]
struct Totals {
    histories: BTreeMap<&'static str, u64>,
    tally: Tally,
    broken: Vec<u64>,
}

impl Totals {
    fn run(&mut self, seeds: Range<u64>) {
        for seed in seeds {
            let scenario = scenario_of(seed);
            let report = scenario.run(seed, Options::default());
            if let Some(violation) = &report.violation {
                println!("{}", scenario.describe(seed, violation));
                self.broken.push(seed);
            }
            *self.histories.entry(scenario.name).or_default() += 1;
            add(&mut self.tally, report.tally);
        }
    }

    fn and(mut self, other: Self) -> Self {
        add(&mut self.histories, other.histories);
        add(&mut self.tally, other.tally);
        self.broken.extend(other.broken);
        self
    }
}

fn run_in_parallel(seeds: &Range<u64>) -> Totals {
    let blocks = AtomicU64::new(0);
    let work = || {
        let mut totals = Totals::default();
        loop {
            let block = blocks.fetch_add(1, Relaxed);
            let first = seeds.start + block * BLOCK;
            if first >= seeds.end {
                return totals;
            }
            if block.is_multiple_of(BLOCKS_PER_REPORT) {
                println!("at seed {first}");
            }
            totals.run(first..seeds.end.min(first + BLOCK));
        }
    };
    let threads = std::thread::available_parallelism().expect("the cores can be counted").get();
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        let totals =
            workers.into_iter().map(|worker| worker.join().expect("a history contains its panics"));
        totals.fold(Totals::default(), Totals::and)
    })
}

/// Prints each violation as it is found, and at the end how often everything happened.
///
/// # Panics
/// If a history broke a promise, or if some operation, outcome or fault never happened.
pub fn long_run() {
    if let Some(seed) = setting("WAITPOINT_SIM_SEED") {
        return scenario_of(seed).replay(seed);
    }
    let first = setting("WAITPOINT_SIM_FIRST").unwrap_or(0);
    let seeds = first..first + setting("WAITPOINT_SIM_HISTORIES").unwrap_or(HISTORIES);
    let Totals { histories, tally, broken } = run_in_parallel(&seeds);
    tally.iter().for_each(|(what, times)| println!("{times:>12} {what}"));
    println!("seeds {seeds:?}: {histories:?}");
    assert!(broken.is_empty(), "these seeds broke a promise: {broken:?}");

    let faults = Fault::ALL.map(|(fault, _)| format!("{fault:?}"));
    let outcomes = scenarios::OF_EVERY_FEATURE.iter().flat_map(|scenario| scenario.covers);
    let missed = missing(&tally, outcomes.copied().chain(faults.iter().map(String::as_str)));
    assert!(missed.is_empty(), "these never happened: {missed:?}");
}
