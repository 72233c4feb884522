//! A workflow's steps that run a task. No outcome may depend on how late the stream is.

use waitpoint_validation::account::Account;
use waitpoint_validation::probe::FileResource;

use super::*;
use crate::test_world::file;

const LAGS: [u64; 2] = [0, 600];

/// A workflow that `a` starts, with these tasks or steps after that. Both tasks publish `own`.
fn with_steps(later: &[Value], timeout_seconds: u64) -> Rig {
    let rig = Rig::new();
    rig.save::<FileResource>("inbox", &json!({"kind": "S3", "bucket": "uploads"}));
    rig.save::<Account>("boss", &json!({"role": "APPROVER"}));
    rig.state().files.insert("/a.csv".to_owned(), file(1));
    for (name, config) in [
        ("emit", json!({"eventCode": "own", "summary": "${input.from}"})),
        ("scan", json!({"action": "PROBE_FILE", "fileResourceId": "inbox", "eventCode": "own"})),
        ("hear", json!({"action": "WAIT_EVENT", "eventCode": "own", "timeoutSeconds": 20})),
        ("await", json!({"action": "WAIT_EVENT", "eventCode": "a", "timeoutSeconds": 50})),
        ("gate", json!({"action": "WAIT_APPROVAL", "allowedOperatorIds": ["boss"]})),
        ("broken", json!({"eventCode": "${input.nothing}"})),
    ] {
        rig.save_task(name, &json!({"config": config}));
    }
    let step = |(number, step): (usize, &Value)| {
        let input = json!({"from": "${event.summary}"});
        let mut step =
            if step.is_string() { json!({"task": step, "input": input}) } else { step.clone() };
        step["name"] = format!("step{number}").into();
        step
    };
    let steps = [&[json!({"sources": codes("a")})], later].concat();
    let steps: Vec<_> = steps.iter().enumerate().map(step).collect();
    rig.save_workflow(&json!({"steps": steps, "timeoutSeconds": timeout_seconds}));
    rig
}

fn within(seconds: u64, code: &str) -> Value {
    json!({"sources": [{"eventCode": code}], "timeoutSeconds": seconds})
}

/// Sends `a`, and then each event after its pause. The stream is prompt, or stops for `lag`.
fn outcome(rig: &Rig, lag: u64, events: &[(u64, &str)]) -> Value {
    for (pause, code) in [(0, "a")].iter().chain(events) {
        rig.pass(*pause);
        rig.publish(&json!({"eventCode": code, "summary": "outside"}));
        if lag == 0 {
            rig.catch_up();
        }
    }
    for pause in [lag, 3600] {
        rig.pass(pause);
        rig.catch_up();
    }
    rig.flow()
}

#[test]
fn a_timeout_after_a_task_that_does_not_wait_counts_from_the_step_before() {
    for (task, lag) in ["emit", "scan"].into_iter().flat_map(|task| LAGS.map(|lag| (task, lag))) {
        for (pause, expected) in [(19, "SUCCEEDED"), (21, "TIMED_OUT")] {
            let rig = with_steps(&[task.into(), within(20, "b")], 3000);
            let run = outcome(&rig, lag, &[(pause, "b")]);
            assert_eq!(run["status"], expected, "{task}, after {pause}, lag {lag}");
        }
    }
}

#[test]
fn the_time_that_a_scan_takes_is_no_part_of_the_next_timeout() {
    for lag in LAGS {
        let rig = with_steps(&["scan".into(), within(20, "b")], 3000);
        rig.state().micros_per_page = 15_000_000;
        let run = outcome(&rig, lag, &[]);
        let wait = rig.stored_wait(run["steps"][2]["waitId"].as_str().unwrap());
        assert_eq!(seconds_between(&wait["deadline"], &run["deadline"]).as_secs(), 3000 - 36);
    }
}

#[test]
fn what_a_task_publishes_is_in_time_for_the_steps_after_it() {
    for (task, lag) in ["emit", "scan"].into_iter().flat_map(|task| LAGS.map(|lag| (task, lag))) {
        for listener in [within(20, "own"), "hear".into()] {
            let rig = with_steps(&[task.into(), listener.clone(), within(20, "b")], 60);
            let run = outcome(&rig, lag, &[(10, "b")]);
            assert_eq!(run["status"], "SUCCEEDED", "{task} and {listener}, lag {lag}");
        }
    }
}

#[test]
fn a_late_event_is_handed_to_no_step_that_would_not_have_taken_it() {
    let keyed =
        json!({"sources": [{"eventCode": "own", "correlationKey": "k"}], "timeoutSeconds": 20});
    for lag in LAGS {
        let again = with_steps(&["emit".into(), within(20, "own"), within(20, "own")], 60);
        assert_eq!(
            course(&outcome(&again, lag, &[])),
            "TIMED_OUT SUCCEEDED SUCCEEDED SUCCEEDED TIMED_OUT"
        );
        let other_key = with_steps(&["emit".into(), keyed.clone()], 60);
        other_key
            .save_task("emit", &json!({"config": {"eventCode": "own", "correlationKey": "k"}}));
        assert_eq!(outcome(&other_key, lag, &[])["status"], "TIMED_OUT");
    }
}

#[test]
fn the_workflows_deadline_cuts_a_task_that_waits_by_stamps() {
    for lag in LAGS {
        for (task, timeout, events, status, error) in [
            ("await", 30, &[(29, "a")][..], "SUCCEEDED", ""),
            ("await", 30, &[(31, "a")], "TIMED_OUT", "the task await had not ended"),
            ("await", 30, &[], "TIMED_OUT", "the task await had not ended"),
            ("await", 60, &[], "TIMED_OUT", "the task await: what it waited for"),
            ("gate", 30, &[], "TIMED_OUT", "the task gate had not ended"),
            ("broken", 30, &[], "FAILED", "the task broken: "),
            ("missing", 30, &[], "FAILED", "there is no task"),
        ] {
            let run = outcome(&with_steps(&[task.into()], timeout), lag, events);
            let told = run["error"].as_str().unwrap_or_default().contains(error);
            assert!(run["status"] == status && told, "{task}, lag {lag}: {run}");
        }
    }
}

#[test]
fn a_task_step_shows_its_run_and_its_output_and_ends_as_that_run_does() {
    let rig = with_steps(&["emit".into()], 60);
    let run = outcome(&rig, 0, &[]);
    assert_eq!(run["output"]["event"]["summary"], "outside");
    assert_eq!(rig.stored_run(run["steps"][1]["runId"].as_str().unwrap())["output"], run["output"]);

    let rig = with_steps(&["gate".into()], 60);
    rig.send("a1");
    rig.catch_up();
    let task = rig.flow()["steps"][1]["runId"].clone();
    block_on(rig.engine.cancel_run(&rig.admin, task.as_str().unwrap())).unwrap();
    rig.catch_up();
    assert_eq!(course(&rig.flow()), "CANCELLED SUCCEEDED CANCELLED");
}

#[test]
fn the_step_after_a_task_that_waits_counts_from_that_tasks_event() {
    for lag in LAGS {
        for (pause, expected) in [(19, "SUCCEEDED"), (21, "TIMED_OUT")] {
            let rig = with_steps(&["hear".into(), within(20, "b")], 3000);
            assert_eq!(outcome(&rig, lag, &[(15, "own"), (pause, "b")])["status"], expected);
        }
    }
}

#[test]
fn a_fault_of_the_store_does_not_fail_a_task_step() {
    let rig = with_steps(&["emit".into()], 60);
    rig.send("a1");
    rig.state().unreachable = Some("task_");
    rig.stream();
    rig.state().unreachable = None;
    rig.pass(5);
    rig.catch_up();
    assert_eq!(rig.flow()["status"], "SUCCEEDED");
}

#[test]
fn an_event_that_comes_while_a_scan_works_counts_for_the_next_step() {
    let rig = with_steps(&["scan".into(), within(20, "b")], 3000);
    rig.state().micros_per_page = 10_000_000;
    assert_eq!(outcome(&rig, 600, &[(1, "b")])["status"], "SUCCEEDED");
}

#[test]
fn a_task_that_ends_at_the_workflows_very_deadline_is_in_time() {
    let rig = with_steps(&["await".into()], 30);
    rig.send("a1");
    rig.catch_up();
    let deadline = block_on(rig.engine.find::<Run>(id(&rig.flow()))).unwrap().deadline;
    rig.send_at("a2", deadline.unwrap());
    rig.catch_up();
    assert_eq!(rig.flow()["status"], "SUCCEEDED");
}
