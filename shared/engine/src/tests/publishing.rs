//! Which publications store nothing.

use super::*;

fn entries(rig: &Rig) -> usize {
    rig.state().items.keys().filter(|key| key.sort.starts_with("l#")).count()
}

#[test]
fn a_repeat_gives_the_first_event_or_a_conflict_and_leaves_no_entry() {
    let (rig, event) = (Rig::new(), json!({"eventCode": "a", "idempotencyKey": "k"}));
    let first = rig.publish(&event);
    assert_eq!(rig.publish(&event), with(first.clone(), json!({"duplicate": true})));
    for change in [json!({"summary": "other"}), json!({"inboundEventId": id(&first)})] {
        let refusal =
            block_on(rig.engine.publish(&rig.admin, request(&with(event.clone(), change))));
        assert!(matches!(refusal, Err(crate::Error::IdempotencyConflict { .. })));
    }
    assert_eq!(entries(&rig), 1);
}

#[test]
fn an_inbound_event_leads_to_one_event_for_each_code_and_keys_but_its_own() {
    let rig = Rig::new();
    let inbound = rig.publish(&json!({"eventCode": "a"}));
    let from = |fields| rig.publish(&with(json!({"inboundEventId": id(&inbound)}), fields));
    let first = from(json!({"eventCode": "b"}));
    for (fields, suppressed_by) in [
        (json!({"eventCode": "a"}), Some(&inbound)),
        (json!({"eventCode": "b"}), Some(&first)),
        (json!({"eventCode": "b", "businessKey": "k"}), None),
        (json!({"eventCode": "b", "correlationKey": "k"}), None),
        (json!({"eventCode": "a", "suppressSameInbound": false}), None),
        (json!({"eventCode": "b", "suppressSameInbound": false}), None),
    ] {
        let answer = from(fields.clone());
        let earlier = (answer["suppressed"] == true).then(|| id(&answer));
        assert_eq!(earlier, suppressed_by.map(id), "{fields}");
    }
}

#[test]
fn of_two_at_once_from_one_inbound_event_only_one_is_stored() {
    for seed in 0..20 {
        let rig = Rig::on(State { now: 1 << 50, seed, ..State::default() });
        let event = json!({"eventCode": "b", "inboundEventId": id(&rig.publish(&json!({"eventCode": "a"})))});
        let publish = || rig.engine.publish(&rig.admin, request(&event));
        let (one, other) = block_on(futures::future::try_join(publish(), publish())).unwrap();
        assert_eq!((one.event.id, entries(&rig)), (other.event.id, 2));
    }
}

#[test]
fn an_event_that_is_stored_although_its_answer_was_lost_keeps_its_entries() {
    for seed in 0..40 {
        let rig = Rig::on(State { now: 1 << 50, seed, fails_one_in: 3, ..State::default() });
        block_on(rig.engine.publish(&rig.admin, request(&json!({"eventCode": "a"})))).ok();
        let stored = rig.state().items.keys().any(|key| key.partition.starts_with("evt_"));
        assert!(!stored || entries(&rig) == 1, "seed {seed}");
    }
}
