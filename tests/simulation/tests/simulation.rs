//! The everyday slice of the simulation, and the long run.

use waitpoint_simulation::scenarios::{BRIEF, MIXED, RACE};
use waitpoint_simulation::{Options, Promise, Rule, Tally, missing};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[test]
#[ignore = "a million histories; docs/simulation.md has the command"]
fn long_run() {
    waitpoint_simulation::long_run();
}

mod holds {
    use waitpoint_simulation::scenarios;

    macro_rules! scenarios {
        ($($test:ident: $scenario:ident x $seeds:literal,)*) => {
            $(#[test]
            fn $test() {
                scenarios::$scenario.test($seeds);
            })*
        };
    }

    scenarios! {
        in_a_race: RACE x 40,
        for_events_waits_and_approvals: MIXED x 10,
        for_tasks: TASKS x 6,
        for_a_schedule: SCHEDULE x 5,
        for_a_schedule_switched_on_under_faults: SCHEDULED_TASK x 20,
        for_claims: CLAIMS x 8,
        for_claims_sent_in_sequence: CLAIMS_IN_SEQUENCE x 10,
        for_workflows: FLOWS x 6,
        for_workflows_sent_in_sequence: FLOWS_IN_SEQUENCE x 8,
        for_task_steps_sent_in_sequence: TASK_STEPS_IN_SEQUENCE x 8,
        while_a_workflow_is_saved_again: SAVED_AGAIN x 3,
        for_signed_hooks: SIGNED_HOOKS x 4,
        for_file_probes: FILE_PROBES x 6,
        for_conductor: CONDUCTOR_FLOWS x 6,
        for_every_feature_at_once: ALL_AT_ONCE x 3,
        for_every_feature_in_brief: BRIEF x 100,
        through_a_stream_outage: OUTAGE x 6,
        beside_a_poison_record: POISON x 4,
        for_a_dead_target: DEAD_TARGET x 6,
        past_the_retention: EXPIRY x 6,
        over_a_wide_fan_out: FAN_OUT x 2,
        over_a_long_window: LONG_WINDOW x 1,
        for_an_event_behind_a_saved_place: BEHIND_THE_SCAN x 1,
        among_unrelated_work: LOCALITY x 2,
    }
}

#[test]
fn a_seed_replays_exactly() {
    let traced = |seed| MIXED.run(seed, Options { traced: true, ..Options::default() });
    let (first, second) = (traced(1), traced(2));
    assert_eq!([&first, &second], [&traced(1), &traced(2)]);
    assert_ne!(first.trace, second.trace);
}

#[test]
fn a_seed_replays_exactly_whichever_seed_prepared_its_definitions() {
    let traced = |seed| BRIEF.run(seed, Options { traced: true, ..Options::default() });
    let in_order: Vec<_> = (0..20).map(traced).collect();
    let reversed = std::thread::spawn(move || (0..20).rev().map(traced).collect::<Vec<_>>());
    assert!(in_order.iter().rev().eq(&reversed.join().unwrap()));
}

#[test]
fn a_route_that_never_succeeded_is_missed_like_an_outcome_that_never_came() {
    let happened = ["GET /a 200", "GET /a 503", "POST /a 409", "POST /a 0", "wait RESUMED"];
    let tally: Tally = happened.into_iter().map(|what| (what.to_owned(), 1)).collect();
    let missed = missing(&tally, ["wait RESUMED", "wait SKIPPED"].into_iter());
    assert_eq!(Vec::from_iter(missed), ["a success of POST /a", "wait SKIPPED"]);
}

fn assert_caught(rule: Rule, promise: Promise) {
    let breaks = |seed: &u64, broken| {
        let report = RACE.run(*seed, Options { broken, ..Options::default() });
        report.violation.map(|violation| violation.promise)
    };
    let seed = (0..5000).find(|seed| breaks(seed, Some(rule)) == Some(promise));
    let seed = seed.unwrap_or_else(|| panic!("{rule:?} never broke {promise:?}"));
    println!("{rule:?} breaks {promise:?} with seed {seed}");
    assert_eq!(breaks(&seed, None), None, "seed {seed} fails with every rule kept");
}

#[test]
fn a_stale_read_of_the_log_is_caught() {
    assert_caught(Rule::StaleRead, Promise::FirstEventWins);
}

#[test]
fn a_log_entry_written_last_is_caught() {
    assert_caught(Rule::LogLast, Promise::FirstEventWins);
}

#[test]
fn a_subscription_written_last_is_caught() {
    assert_caught(Rule::SubscribeLast, Promise::NoLostWakeUp);
}

#[test]
fn a_wait_without_a_change_record_is_caught() {
    assert_caught(Rule::NoWaitRecord, Promise::NoLostWakeUp);
}

#[test]
fn a_clock_read_last_is_caught() {
    assert_caught(Rule::ClockLast, Promise::InTimeBeatsTimeout);
}

#[test]
fn a_single_pass_over_the_log_is_caught() {
    assert_caught(Rule::OnePass, Promise::FirstEventWins);
}
