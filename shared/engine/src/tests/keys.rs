//! What a wait stores beside itself: its place in a key's list, and its events' payloads.

use waitpoint_validation::list::WaitQuery;
use waitpoint_validation::source::EventSource;

use super::*;

fn plain() -> Value {
    json!({"eventCode": "a", "businessKey": "k", "timeoutSeconds": 60})
}

impl Rig {
    fn waits_of_key(&self) -> Vec<String> {
        let query = WaitQuery::from_query("businessKey=k").unwrap();
        let listed = block_on(self.engine.waits(&self.admin, &query)).unwrap().items;
        listed.iter().map(|wait| wait.record.id.to_string()).collect()
    }

    /// A letter for each subscription and past wait of any key: `s` or `w`.
    fn pointers(&self) -> String {
        let state = self.state();
        let of_keys = state.items.keys().filter(|key| key.partition.starts_with("key#"));
        of_keys.map(|key| &key.sort[..1]).filter(|section| *section != "l").collect()
    }

    fn publish_for_key(&self, bytes: usize) {
        self.publish(&json!({"eventCode": "a", "businessKey": "k", "payload": "x".repeat(bytes)}));
    }
}

#[test]
fn only_a_plain_wait_does_without_the_index_and_every_wait_is_listed_once() {
    let retention = Settings::single_process().retention.as_secs();
    let two =
        json!([{"eventCode": "a", "businessKey": "k"}, {"eventCode": "b", "businessKey": "k"}]);
    for (wait, indexed) in [
        (plain(), false),
        (with(plain(), json!({"timeoutSeconds": retention})), false),
        (with(plain(), json!({"timeoutSeconds": retention + 1})), true),
        (with(plain(), json!({"timeoutSeconds": null})), true),
        (with(plain(), json!({"correlationKey": "c"})), true),
        (with(plain(), json!({"sourceName": "erp"})), true),
        (with(plain(), json!({"filter": {"parameter": "$", "operator": "exists"}})), true),
        (with(plain(), json!({"skipOn": codes("s")})), true),
        (with(plain(), json!({"eventCode": null, "eventSource": "inbox"})), true),
        (json!({"sources": two, "timeoutSeconds": 60}), true),
    ] {
        let rig = Rig::new();
        rig.save::<EventSource>("inbox", &json!({"eventCode": "a"}));
        let made = rig.register(&wait);
        assert_eq!(rig.item(id(&made)).indexed[2].is_some(), indexed, "{wait}");
        assert_eq!(rig.waits_of_key(), [id(&made)], "{wait}");
        block_on(rig.engine.cancel_wait(&rig.admin, id(&made))).unwrap();
        rig.stream();
        assert_eq!(rig.pointers(), if indexed { "" } else { "w" }, "{wait}");
        assert_eq!(rig.waits_of_key(), [id(&made)], "{wait}");
    }
}

#[test]
fn a_lone_waits_subscription_rests_until_its_key_has_another_event() {
    let rig = Rig::new();
    let wait = rig.register(&plain());
    rig.stream();
    rig.publish_for_key(1);
    let first_event = rig.state().changes.clone();
    rig.stream_once();
    assert_eq!((rig.pointers(), rig.state().changes.clone()), ("s".to_owned(), Vec::new()));
    rig.state().changes = first_event;
    rig.stream();
    assert_eq!(rig.pointers(), "s");
    rig.publish_for_key(1);
    rig.stream();
    assert_eq!((rig.pointers(), rig.waits_of_key()), ("w".to_owned(), vec![id(&wait).to_owned()]));
}

#[test]
fn a_subscription_does_not_rest_beside_another_or_if_it_could_expire_before_its_wait() {
    for (waits, seconds_late, expected) in [(2, 0, "ww"), (1, 61, "w")] {
        let rig = Rig::new();
        (0..waits).for_each(|_| drop(rig.register(&plain())));
        rig.stream();
        rig.publish_for_key(1);
        rig.pass(seconds_late);
        rig.stream();
        assert_eq!(rig.pointers(), expected);
    }
}

#[test]
fn a_resting_wait_still_starts_its_deliveries() {
    let rig = Rig::new();
    rig.register(&with(plain(), json!({"notify": [webhook("well")]})));
    rig.stream();
    rig.publish_for_key(1);
    rig.stream();
    assert!(rig.state().items.keys().any(|key| key.partition.starts_with("dlv_")));
}

#[test]
fn a_closed_wait_leaves_a_payload_with_its_event_only_if_that_is_worth_it_and_safe() {
    for (wait, bytes, seconds_late, copied) in [
        (plain(), 2000, 0, false),
        (plain(), 130, 0, true),
        (plain(), 2000, 601, true),
        (with(plain(), json!({"notify": [webhook("well")]})), 2000, 0, true),
    ] {
        let rig = Rig::new();
        let wait = rig.register(&wait);
        rig.publish_for_key(bytes);
        rig.pass(seconds_late);
        rig.stream();
        let payload = "x".repeat(bytes);
        assert_eq!(rig.item(id(&wait)).body.contains(&payload), copied, "{bytes} {seconds_late}");
        let read = shown(block_on(rig.engine.wait(&rig.admin, id(&wait), Duration::ZERO)));
        assert_eq!(read["event"]["payload"], payload);
    }
}

#[test]
fn a_wait_that_has_its_own_copy_is_shown_after_its_event_has_gone() {
    let rig = Rig::new();
    let wait = rig.register(&plain());
    rig.publish_for_key(1);
    rig.stream();
    rig.state().items.retain(|key, _| !key.partition.starts_with("evt_"));
    let read = shown(block_on(rig.engine.wait(&rig.admin, id(&wait), Duration::ZERO)));
    assert_eq!(read["event"]["payload"], "x");
}
