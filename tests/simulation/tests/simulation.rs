//! The everyday slice of the simulation.

use waitpoint_simulation::scenarios::{MIXED, RACE};
use waitpoint_simulation::{Options, Promise, Rule};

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
        for_claims: CLAIMS x 8,
        for_claims_sent_in_sequence: CLAIMS_IN_SEQUENCE x 10,
        for_workflows: FLOWS x 6,
        for_workflows_sent_in_sequence: FLOWS_IN_SEQUENCE x 8,
        for_task_steps_sent_in_sequence: TASK_STEPS_IN_SEQUENCE x 8,
        while_a_workflow_is_saved_again: SAVED_AGAIN x 3,
        for_every_feature_at_once: ALL_AT_ONCE x 3,
        through_a_stream_outage: OUTAGE x 6,
        beside_a_poison_record: POISON x 4,
        for_a_dead_target: DEAD_TARGET x 6,
        past_the_retention: EXPIRY x 3,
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
