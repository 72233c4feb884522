//! A workflow's steps that wait: their windows, their skip events and their messages.

use super::*;

fn step(name: &str, sources: &str) -> Value {
    json!({"name": name, "sources": codes(sources), "actions": [webhook("gone")]})
}

fn run(steps: &[Value], events: &str) -> Rig {
    let rig = Rig::new();
    rig.save_workflow(&json!({"steps": steps}));
    for event in events.split(' ') {
        rig.send(event);
        rig.pass(10);
    }
    rig.catch_up();
    rig
}

/// The data of the message that names the most steps.
fn last_message(rig: &Rig) -> Value {
    let data = |body: &String| serde_json::from_str::<Value>(body).unwrap()["data"].take();
    let sent: Vec<_> = rig.state().sent.iter().map(data).collect();
    sent.into_iter().max_by_key(|data| data["steps"].as_object().unwrap().len()).unwrap()
}

#[test]
fn a_skip_event_goes_where_on_skip_sends_it() {
    for (on_skip, second, events, expected) in [
        ("PASS_ON", step("second", "s"), "s1", "RUNNING SKIPPED SUCCEEDED WAITING"),
        ("PASS_ON", step("second", "b"), "s1", "SUCCEEDED SKIPPED SKIPPED SKIPPED"),
        (
            "PASS_ON",
            with(step("second", "s"), json!({"skipOn": codes("s")})),
            "s1",
            "SUCCEEDED SKIPPED SKIPPED SKIPPED",
        ),
        ("NEXT", step("second", "s"), "s1", "RUNNING SKIPPED WAITING PENDING"),
        ("FINISH", step("second", "s"), "s1", "SUCCEEDED SKIPPED SKIPPED SKIPPED"),
        ("FINISH", step("second", "b"), "a1 b1 c1", "SUCCEEDED SUCCEEDED SUCCEEDED SUCCEEDED"),
    ] {
        let first = with(step("first", "a"), json!({"skipOn": codes("s"), "onSkip": on_skip}));
        let rig = run(&[first, second, step("third", "c")], events);
        assert_eq!(course(&rig.flow()), expected, "{on_skip} {events}");
    }
}

#[test]
fn finish_leaves_the_earlier_steps_as_they_ended() {
    let second = with(step("second", "b"), json!({"skipOn": codes("s"), "onSkip": "FINISH"}));
    let rig = run(&[step("first", "a"), second, step("third", "c")], "a1 s1");
    assert_eq!(course(&rig.flow()), "SUCCEEDED SUCCEEDED SKIPPED SKIPPED");
}

#[test]
fn a_timeout_counts_from_the_event_that_ended_the_step_before() {
    for (seconds, expected) in [(15, "SUCCEEDED"), (5, "TIMED_OUT")] {
        let last = with(step("third", "c"), json!({"timeoutSeconds": seconds}));
        let rig = run(&[step("first", "a"), step("second", "b"), last], "a1 b1 c1");
        assert_eq!(rig.flow()["status"], expected);
    }
}

#[test]
fn an_event_at_the_very_deadline_ends_its_step_like_any_other() {
    let within = |name, code| with(step(name, code), json!({"timeoutSeconds": 15}));
    let rig = run(&[step("first", "a"), within("second", "b"), within("third", "c")], "a1");
    let wait = rig.stored_wait(rig.flow()["steps"][1]["waitId"].as_str().unwrap());
    rig.send_at("b1", stamp(&wait["deadline"]));
    rig.send("c1");
    rig.catch_up();
    assert_eq!(rig.flow()["status"], "SUCCEEDED");
}

#[test]
fn a_repeated_event_starts_a_run_even_if_a_crash_left_the_first_runs_pointers() {
    let rig = run(&[with(step("first", "abc"), json!({"combine": "ALL"}))], "a1");
    let before = rig.state().items.clone();
    rig.send("b1");
    rig.catch_up();
    before.into_iter().for_each(|(key, item)| _ = rig.state().items.entry(key).or_insert(item));
    rig.send("b2");
    rig.catch_up();
    assert_eq!(rig.state().items.keys().filter(|key| key.partition.starts_with("run_")).count(), 2);
}

#[test]
fn a_step_that_is_passed_over_moves_no_window() {
    let skips = |name, sources| with(step(name, sources), json!({"skipOn": codes("s")}));
    let back = with(skips("second", "b"), json!({"lookbackSeconds": 60, "onSkip": "PASS_ON"}));
    let passed = with(step("third", "d"), json!({"onSkip": "NEXT"}));
    let rig = run(&[step("first", "a"), back, passed, step("last", "c")], "s1 c1 a1");
    assert_eq!(course(&rig.flow()), "SUCCEEDED SUCCEEDED SKIPPED SKIPPED SUCCEEDED");
    assert_eq!(last_message(&rig)["steps"]["third"]["event"]["summary"], "s1");
}

#[test]
fn lookback_takes_no_event_a_second_time() {
    let again = with(step("second", "as"), json!({"lookbackSeconds": 60}));
    let first = with(step("first", "a"), json!({"skipOn": codes("s"), "onSkip": "NEXT"}));
    for (events, expected) in
        [("a1", "RUNNING SUCCEEDED WAITING"), ("s1", "RUNNING SKIPPED WAITING")]
    {
        let run = run(&[first.clone(), again.clone()], events).flow();
        assert_eq!((course(&run), &run["steps"][0]["waitId"]), (expected.into(), &Value::Null));
    }
}

#[test]
fn a_step_takes_only_events_with_the_runs_key() {
    let rig = Rig::new();
    rig.save_workflow(&json!({"steps": [step("first", "a"), step("second", "b")]}));
    for (code, key) in [("a", "mine"), ("b", "other"), ("b", "mine")] {
        rig.publish(&json!({"eventCode": code, "correlationKey": key}));
    }
    rig.catch_up();
    assert_eq!(last_message(&rig)["steps"]["second"]["event"]["correlationKey"], "mine");
}

#[test]
fn a_first_step_gathers_its_events_until_its_timeout() {
    let both = with(step("first", "ab"), json!({"combine": "ALL", "timeoutSeconds": 15}));
    for (events, expected) in [
        ("a1", "RUNNING WAITING PENDING"),
        ("a1 c1 b1", "TIMED_OUT TIMED_OUT PENDING"),
        ("b1 a1", "RUNNING SUCCEEDED WAITING"),
        ("b1 a1 d1 c1", "SUCCEEDED SUCCEEDED SUCCEEDED"),
    ] {
        let second = with(step("second", "cd"), json!({"combine": "ALL"}));
        assert_eq!(course(&run(&[both.clone(), second], events).flow()), expected, "{events}");
    }
}

#[test]
fn a_first_step_admits_what_is_queued_before_it_times_out() {
    let rig =
        run(&[with(step("first", "ab"), json!({"combine": "ALL", "timeoutSeconds": 15}))], "a1");
    rig.send("b1");
    rig.state().changes.clear();
    rig.pass(60);
    rig.catch_up();
    assert_eq!(course(&rig.flow()), "SUCCEEDED SUCCEEDED");
}

#[test]
fn a_first_steps_lookback_ends_at_the_event_that_started_it() {
    for (earlier, expected) in [("b0", "SUCCEEDED"), ("", "RUNNING")] {
        let rig = Rig::new();
        rig.send(earlier);
        let both = with(step("first", "ab"), json!({"combine": "ALL", "lookbackSeconds": 60}));
        rig.save_workflow(&json!({"steps": [both]}));
        rig.send("a1");
        let in_flight = std::mem::take(&mut rig.state().changes);
        rig.send("b1");
        rig.state().changes = in_flight;
        rig.stream();
        assert_eq!(rig.flow()["status"], expected);
    }
}

#[test]
fn a_message_has_every_earlier_step_even_if_they_are_too_large_to_store_in_it() {
    for (bytes, stored_whole) in [(3000, true), (16_000, false)] {
        let rig = Rig::new();
        rig.save_workflow(&json!({"steps": [step("first", "a"), step("second", "b"), step("third", "c"), step("open", "d")]}));
        for code in ["a", "b", "c"] {
            rig.publish(&json!({"eventCode": code, "payload": code.repeat(bytes)}));
        }
        rig.catch_up();
        let data = last_message(&rig);
        let codes =
            ["first", "second", "third"].map(|name| &data["steps"][name]["event"]["eventCode"]);
        assert_eq!(
            (json!(codes), &data["event"]["eventCode"]),
            (json!(["a", "b", "c"]), &json!("c"))
        );
        let lacks = rig.state().items.values().any(|item| item.body.contains("lacks_steps"));
        assert_eq!(lacks, !stored_whole);
    }
}

#[test]
fn a_first_step_that_its_own_event_completes_does_not_look_back() {
    let both = with(step("first", "aa"), json!({"combine": "ALL", "lookbackSeconds": 60}));
    assert_eq!(course(&run(&[both], "a1").flow()), "SUCCEEDED SUCCEEDED");
}

/// A transaction's items can become readable one by one.
#[test]
fn a_run_makes_no_second_wait_while_its_first_is_not_yet_readable() {
    let rig = Rig::new();
    rig.save_workflow(&json!({"steps": [with(step("first", "ab"), json!({"combine": "ALL"}))]}));
    rig.send("a1");
    rig.stream_once();
    let take_waits = || -> Vec<_> {
        rig.state().items.extract_if(.., |key, _| key.partition.starts_with("wait_")).collect()
    };
    let hidden = take_waits();
    assert!(!hidden.is_empty());
    rig.stream();
    assert_eq!(take_waits(), []);
    rig.state().items.extend(hidden);
    rig.send("b1");
    rig.catch_up();
    assert_eq!(course(&rig.flow()), "SUCCEEDED SUCCEEDED");
}
