//! Which wait gets which of a source's events, and what becomes of one that none gets.

use waitpoint_validation::list::HoldQuery;
use waitpoint_validation::source::{EventSource, TimeoutHandler};

use super::*;

fn with_source() -> Rig {
    let rig = Rig::new();
    rig.save::<EventSource>("inbox", &json!({"eventCode": "a", "eventTimeoutSeconds": 10}));
    rig
}

impl Rig {
    fn claim(&self, fields: Value) -> Value {
        self.register(&with(json!({"eventSource": "inbox"}), fields))
    }

    /// Oldest first.
    fn holds(&self) -> Vec<String> {
        let query = HoldQuery::from_query("").unwrap();
        let held = block_on(self.engine.held_events(&self.admin, "inbox", &query)).unwrap();
        held.items.iter().rev().map(|hold| hold.record.status.to_string()).collect()
    }

    fn queued(&self) -> usize {
        self.state().items.keys().filter(|key| key.sort.starts_with("held#")).count()
    }
}

#[test]
fn a_claim_takes_the_oldest_event_with_both_its_keys_before_the_stream_has_run() {
    let rig = with_source();
    for (name, business, correlation) in
        [("a1", "k", "x"), ("a2", "k", "y"), ("a3", "k", "z"), ("a4", "j", "c"), ("a5", "k", "c")]
    {
        let keys = json!({"businessKey": business, "correlationKey": correlation});
        rig.publish(&with(json!({"eventCode": "a", "summary": name}), keys));
    }
    let both = || json!({"businessKey": "k", "correlationKey": "c"});
    let claims = [both(), both(), json!({"businessKey": "j"}), json!({})];
    let endings = claims.map(|keys| ending(&rig.claim(keys)));
    assert_eq!(endings, ["RESUMED a5", "WAITING -", "RESUMED a4", "RESUMED a1"]);
}

#[test]
fn a_pair_needs_each_to_have_come_within_the_others_time() {
    for (wait_first, gap, expected, hold) in [
        (true, 9, "RESUMED a1", "CLAIMED"),
        (true, 11, "TIMED_OUT -", "DISCARDED"),
        (false, 9, "RESUMED a1", "CLAIMED"),
        (false, 11, "TIMED_OUT -", "DISCARDED"),
    ] {
        let rig = with_source();
        let claim = || rig.claim(json!({"timeoutSeconds": 10}));
        let early = if wait_first { Some(claim()) } else { (rig.send("a1"), None).1 };
        rig.pass(gap);
        let wait = early.inspect(|_| rig.send("a1")).unwrap_or_else(claim);
        rig.pass(60);
        rig.catch_up();
        assert_eq!(ending(&rig.stored_wait(id(&wait))), expected, "{wait_first} {gap}");
        assert_eq!(rig.holds(), [hold]);
    }
}

#[test]
fn a_new_claim_lets_an_older_one_go_first_and_leaves_nothing_in_the_queue() {
    let rig = with_source();
    let older = rig.claim(json!({}));
    rig.send("a1 a2");
    assert_eq!(ending(&rig.claim(json!({}))), "RESUMED a2");
    assert_eq!(ending(&rig.stored_wait(id(&older))), "RESUMED a1");
    assert_eq!(rig.queued(), 0);
}

#[test]
fn a_claim_looks_again_if_its_event_came_during_the_read() {
    let rig = with_source();
    let wait = rig.claim(json!({}));
    let before = rig.state().now;
    rig.pass(1);
    rig.send("a1 a2");
    let first = rig.state().items.keys().find(|key| key.sort.starts_with("held#")).cloned();
    let mut state = rig.state();
    (state.stepped_over, state.now) = ((first.unwrap().sort, 1), before);
    drop(state);
    let stored = block_on(rig.engine.find::<Wait>(id(&wait))).unwrap();
    block_on(rig.engine.settle(stored, crate::waits::Prompt::Look)).unwrap();
    assert_eq!(ending(&rig.stored_wait(id(&wait))), "RESUMED a1");
}

#[test]
fn a_narrow_accounts_claim_does_not_follow_its_source_to_another_code() {
    for (allowed, expected) in [("a", "WAITING -"), ("*", "RESUMED b1")] {
        let rig = with_source();
        let by = caller("shop", &json!({"role": "OPERATOR", "allow": {"eventCodes": [allowed]}}));
        let claim = || request(&json!({"eventSource": "inbox"}));
        rig.send("a1");
        assert_eq!(ending(&shown(block_on(rig.engine.register(&by, claim())))), "RESUMED a1");
        let wait = shown(block_on(rig.engine.register(&by, claim())));
        rig.save::<EventSource>("inbox", &json!({"eventCode": "b"}));
        rig.send("b1");
        rig.stream();
        let stored = block_on(rig.engine.find::<Wait>(id(&wait))).unwrap();
        block_on(rig.engine.settle(stored, crate::waits::Prompt::Look)).unwrap();
        assert_eq!(ending(&rig.stored_wait(id(&wait))), expected);
        assert_eq!(rig.queued(), usize::from(allowed == "a"));
    }
}

#[test]
fn a_claim_removes_the_entry_that_a_crash_left_of_a_claimed_event() {
    let rig = with_source();
    rig.send("a1");
    let mut entries = rig.state().items.clone();
    entries.retain(|key, _| key.sort.starts_with("held#"));
    rig.claim(json!({}));
    rig.state().items.extend(entries);
    assert_eq!((ending(&rig.claim(json!({}))), rig.queued()), ("WAITING -".to_owned(), 0));
}

#[test]
fn an_event_is_held_for_its_whole_time_and_then_goes_to_the_handler() {
    let rig = with_source();
    let handler = json!({"anyEventSource": true, "actions": [webhook("well")]});
    rig.save::<TimeoutHandler>("any", &handler);
    rig.send("a1");
    rig.pass(9);
    rig.catch_up();
    assert_eq!(rig.holds(), ["HELD"]);
    rig.pass(2);
    rig.catch_up();
    assert_eq!((rig.holds(), rig.state().sent.len()), (vec!["HANDLED".to_owned()], 1));
}

#[test]
fn an_entry_whose_event_was_never_stored_is_removed_only_after_a_day() {
    let rig = with_source();
    rig.send("a1");
    rig.state().items.retain(|key, _| !key.partition.starts_with("evt_"));
    for (seconds, left) in [(86_399, 1), (2, 0)] {
        rig.pass(seconds);
        assert_eq!((ending(&rig.claim(json!({}))), rig.queued()), ("WAITING -".to_owned(), left));
    }
}
