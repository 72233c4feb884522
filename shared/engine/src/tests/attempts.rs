//! When a delivery is attempted, and when its author may no longer have it sent.

use futures::FutureExt;
use waitpoint_validation::account::Account;
use waitpoint_validation::action::DeliveryStatus::{self, Dead, Delivered, Pending};
use waitpoint_validation::list::DeliveryQuery;

use super::*;
use crate::deliveries::Delivery;

impl Rig {
    /// Closes a wait with one action, and runs the stream but no timer.
    fn owe(&self, by: &Caller, action: Value) {
        self.send("a1");
        let wait = json!({"eventCode": "a", "lookbackSeconds": 60, "notify": [action]});
        block_on(self.engine.register(by, request(&wait))).unwrap();
        self.stream();
    }

    pub(super) fn delivery(&self) -> Delivery {
        let query = DeliveryQuery::from_query("").unwrap();
        block_on(self.engine.deliveries(&self.admin, &query)).unwrap().items.remove(0)
    }

    /// Lets the time come for the next attempt, and gives how long that took.
    fn next_attempt(&self) -> Duration {
        let pause = self.delivery().moves_at.since(self.engine.now());
        self.state().now += pause.as_micros() as u64;
        self.catch_up();
        pause
    }
}

#[test]
fn the_pause_doubles_up_to_an_hour_and_the_last_attempt_is_after_three_days() {
    let rig = Rig::new();
    rig.owe(&rig.admin, webhook("down"));
    rig.catch_up();
    let (mut pauses, began) = (Vec::new(), rig.delivery().created_at);
    while rig.delivery().status == Pending {
        pauses.push(rig.next_attempt().as_secs_f64());
        assert!(pauses.len() < 100);
    }
    let spreads =
        (0..).zip(&pauses[..pauses.len() - 1]).map(|(n, it)| it / 2_f64.powi(n).min(3600.0));
    let spreads: Vec<_> = spreads.collect();
    assert!(spreads.iter().all(|spread| (0.999..1.1).contains(spread)), "{spreads:?}");
    assert!(spreads.iter().any(|spread| *spread > 1.05), "{spreads:?}");
    assert_eq!(rig.delivery().moves_at.since(began).as_secs(), 3 * 86_400);
    assert_eq!(rig.delivery().attempts as usize, pauses.len() + 1);
}

#[test]
fn a_retry_begins_with_short_pauses_again() {
    let rig = Rig::new();
    rig.owe(&rig.admin, webhook("down"));
    (0..6).for_each(|_| _ = rig.next_attempt());
    block_on(rig.engine.retry_delivery(&rig.admin, &rig.delivery().id)).unwrap();
    rig.catch_up();
    assert!(rig.next_attempt() < Duration::from_millis(1100));
}

#[test]
fn only_a_delivery_that_is_still_pending_wakes_the_stream() {
    for (path, status, wakes) in
        [("well", Delivered, false), ("gone", Dead, false), ("down", Pending, true)]
    {
        let rig = Rig::new();
        rig.owe(&rig.admin, webhook(path));
        block_on(rig.engine.on_timer(&rig.delivery().id)).unwrap();
        assert_eq!((rig.delivery().status, !rig.state().changes.is_empty()), (status, wakes));
    }
}

#[test]
fn among_processes_a_lease_keeps_a_second_timer_from_sending_until_it_runs_out() {
    let mut rig = Rig::new();
    rig.owe(&rig.admin, webhook("well"));
    rig.engine.settings.shared_store = true;
    rig.state().hangs_in_send = true;
    let id = rig.delivery().id;
    for (seconds, sent) in [(0, 1), (29, 1), (2, 2)] {
        rig.pass(seconds);
        let mut attempt = Box::pin(rig.engine.on_timer(&id));
        _ = (0..ROUNDS).find_map(|_| (&mut attempt).now_or_never());
        assert_eq!(rig.state().sent.len(), sent, "after {seconds} s");
    }
}

#[test]
fn a_success_counts_and_a_failure_does_not_if_a_retry_was_asked_for_meanwhile() {
    for (path, expected) in [("well", (Delivered, 1)), ("gone", (Pending, 0))] {
        let rig = Rig::new();
        rig.owe(&rig.admin, webhook(path));
        let stale = block_on(rig.engine.find::<Delivery>(&rig.delivery().id)).unwrap();
        block_on(rig.engine.retry_delivery(&rig.admin, &stale.id)).unwrap();
        block_on(rig.engine.attempt(stale)).unwrap();
        assert_eq!((rig.delivery().status, rig.delivery().attempts), expected);
    }
}

fn operator(allow: Value) -> Value {
    json!({"role": "OPERATOR", "allow": with(json!({"targets": ["sqs:well"]}), allow)})
}

#[test]
fn an_action_runs_only_with_the_rights_that_its_author_still_has() {
    let cases: [(Option<Value>, bool, DeliveryStatus); 6] = [
        (Some(operator(json!({}))), false, Delivered),
        (Some(operator(json!({"eventCodes": ["b"]}))), false, Dead),
        (Some(operator(json!({"targets": []}))), false, Dead),
        (Some(with(operator(json!({})), json!({"enabled": false}))), false, Dead),
        (Some(operator(json!({}))), true, Dead),
        (None, true, Dead),
    ];
    for (later, deleted, expected) in cases {
        let rig = Rig::new();
        rig.save::<Account>("shop", &operator(json!({})));
        rig.owe(&caller("shop", &operator(json!({}))), json!({"type": "sink", "sink": "sqs:well"}));
        rig.pass(1);
        if deleted {
            block_on(rig.engine.delete_definition::<Account>(&rig.admin, "shop")).unwrap();
        }
        later.iter().for_each(|account| rig.save::<Account>("shop", account));
        rig.catch_up();
        assert_eq!(rig.delivery().status, expected, "{later:?} {deleted}");
    }
}

#[test]
fn a_runs_message_needs_the_right_to_its_task() {
    for (tasks, expected) in [("emit", Delivered), ("other", Dead)] {
        let rig = Rig::new();
        rig.save_task("emit", &json!({"config": {"eventCode": "a"}}));
        rig.save::<Account>("shop", &operator(json!({"tasks": [tasks]})));
        let (by, run) =
            (caller("shop", &operator(json!({}))), json!({"notify": [webhook("well")]}));
        block_on(rig.engine.start_run(&by, "emit", request(&run))).unwrap();
        rig.catch_up();
        assert_eq!(rig.delivery().status, expected);
    }
}

#[test]
fn an_approvers_link_goes_only_to_an_address_that_the_account_still_has() {
    let mail = |to: &str| json!({"type": "email", "to": to});
    for (first, later, expected) in [
        (webhook("well"), webhook("well"), Delivered),
        (webhook("well"), webhook("other"), Dead),
        (mail("a@well"), mail("a@well"), Delivered),
        (mail("a@well"), mail("b@well"), Dead),
    ] {
        let rig = Rig::new();
        rig.save::<Account>("one", &json!({"role": "APPROVER", "notify": [first]}));
        block_on(rig.engine.ask(&rig.admin, request(&json!({"allowedOperatorIds": "one"}))))
            .unwrap();
        rig.stream();
        rig.save::<Account>("one", &json!({"role": "APPROVER", "notify": [later]}));
        rig.catch_up();
        assert_eq!(rig.delivery().status, expected);
        assert_eq!(rig.state().sent.concat().contains("/decide/"), expected == Delivered);
    }
}

#[test]
fn a_cycle_of_actions_ends_after_32() {
    let rig = Rig::new();
    let again = json!({"type": "publish", "eventCode": "a", "suppressSameInbound": false});
    rig.save_workflow(
        &json!({"steps": [{"name": "echo", "sources": codes("a"), "actions": [again]}]}),
    );
    rig.send("a1");
    rig.catch_up();
    let events = rig.state().items.keys().filter(|key| key.partition.starts_with("evt_")).count();
    assert_eq!(events, 1 + 32);
    assert!(rig.delivery().last_error.unwrap().starts_with("LOOP_LIMIT"));
}
