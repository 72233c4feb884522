//! Making up for change records that the stream has dropped.

use waitpoint_validation::source::EventSource;

use super::*;

#[test]
fn a_replay_reaches_every_record_since_the_notice_and_again_once_the_index_has_caught_up() {
    let rig = Rig::new();
    let since = rig.engine.now();
    let waits = ["a", "b"].map(|code| rig.register(&json!({"eventCode": code})));
    rig.pass(2000);
    let noticed = rig.engine.now();
    rig.send(&("c1 ".repeat(60) + "a1"));
    rig.state().changes.clear();
    block_on(rig.engine.replay(noticed)).unwrap();
    rig.stream();
    assert_eq!(ending(&rig.stored_wait(id(&waits[0]))), "RESUMED a1");

    rig.send_at("b1", since + Duration::from_secs(1500));
    rig.state().changes.clear();
    rig.pass(301);
    rig.catch_up();
    assert_eq!(ending(&rig.stored_wait(id(&waits[1]))), "RESUMED b1");
    assert!(!rig.state().items.keys().any(|key| key.partition.starts_with("job_")));
}

#[test]
fn a_notice_that_a_running_replay_already_covers_writes_nothing() {
    let rig = Rig::new();
    let since = rig.engine.now();
    let notice = || {
        block_on(rig.engine.replay(since)).unwrap();
        rig.state().writes
    };
    assert_eq!([notice(), notice(), notice()], [4, 8, 8]);
}

/// A large event outlasts the hold and the run that it made, which alone tell that it was taken in.
#[test]
fn a_replay_gives_no_listener_an_event_again_as_it_expires() {
    let rig = Rig::new();
    rig.save::<EventSource>("inbox", &json!({"eventCode": "a"}));
    rig.save_workflow(&json!({"steps": [{"name": "only", "sources": codes("a")}]}));
    let claim = || ending(&rig.register(&json!({"eventSource": "inbox"})));
    let since = rig.engine.now();
    rig.publish(&json!({"eventCode": "a", "summary": "a1", "payload": {"x": "x".repeat(200)}}));
    let mut entries = rig.state().items.clone();
    entries.retain(|key, _| key.sort.starts_with("held#"));
    assert_eq!(claim(), "RESUMED a1");
    rig.catch_up();
    let run = rig.flow();

    rig.pass(rig.engine.settings.retention.as_secs() + 300);
    // As if deleting them had failed.
    rig.state().items.extend(entries);
    block_on(rig.engine.replay(since)).unwrap();
    rig.catch_up();
    assert_eq!(claim(), "WAITING -");
    assert_eq!(block_on(rig.engine.live_item(&Id::parse(id(&run)).unwrap())).unwrap(), None);
}

#[test]
fn a_replay_takes_in_an_event_until_ten_minutes_before_its_retention_ends() {
    for (seconds_left, is_held) in [(601, true), (599, false)] {
        let rig = Rig::new();
        rig.save::<EventSource>("inbox", &json!({"eventCode": "a"}));
        let since = rig.engine.now();
        rig.send("a1");
        rig.state().changes.clear();
        rig.pass(rig.engine.settings.retention.as_secs() - seconds_left);
        block_on(rig.engine.replay(since)).unwrap();
        rig.stream();
        assert_eq!(rig.state().items.keys().any(|key| key.partition.starts_with("held_")), is_held);
    }
}
