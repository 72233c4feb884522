//! Making up for change records that the stream has dropped.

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
