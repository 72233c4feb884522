//! What a probe makes of each file, and whom a notification tells.

use waitpoint_validation::probe::FileResource;

use super::*;
use crate::ports::{Found, Version};
use crate::test_world::file;

fn probing(settings: Value) -> Rig {
    let rig = Rig::new();
    rig.save::<FileResource>("inbox", &json!({"kind": "S3", "bucket": "uploads"}));
    let config = json!({"action": "PROBE_FILE", "fileResourceId": "inbox", "eventCode": "a"});
    rig.save_task("scan", &json!({"config": with(config, settings)}));
    rig
}

fn outcomes(rig: &Rig) -> Vec<Value> {
    let preview = shown(block_on(rig.engine.dry_run(&rig.admin, "scan", &request(&json!({})))));
    preview["items"].as_array().unwrap().iter().map(|item| item["outcome"].clone()).collect()
}

#[test]
fn a_file_must_pass_the_pattern_and_the_regex_and_gives_its_event_once() {
    let rig = probing(json!({"filePattern": "*.csv", "pathRegex": "in"}));
    rig.state().files =
        ["/in.csv", "/in.tmp", "/out.csv"].map(|path| (path.into(), file(0))).into();
    assert_eq!(outcomes(&rig), ["EVENT", "NOT_MATCHED", "NOT_MATCHED"]);
    rig.start_run("scan");
    rig.catch_up();
    assert_eq!(outcomes(&rig)[0], "SEEN");
    rig.state().files.insert("/in.csv".into(), file(1));
    assert_eq!(outcomes(&rig)[0], "EVENT");
}

#[test]
fn a_file_is_stable_from_the_very_moment_that_it_is_old_enough() {
    let second = Duration::from_secs(1);
    for (age, changed_ago, ahead, expected) in [
        (30, second * 30, Duration::ZERO, "EVENT"),
        (30, second * 30, Stamp::TICK, "UNSTABLE"),
        (0, Duration::ZERO, second, "EVENT"),
    ] {
        let rig = probing(json!({"minStableAgeSeconds": age}));
        rig.state().stopped = true;
        let changed = rig.engine.now() - changed_ago + ahead;
        let version = Version { size: 0, modified: changed, changed, etag: None };
        rig.state().files.insert("/a".into(), Found::File(version));
        assert_eq!(outcomes(&rig), [expected]);
    }
}

#[test]
fn a_notification_tells_only_the_probes_that_would_take_it_and_that_its_caller_may_run() {
    let rig = probing(json!({"recursive": true, "maxDepth": 1}));
    for (tasks, key, told) in [("scan", "a/b", 1), ("scan", "a/b/c", 0), ("other", "a/b", 0)] {
        let by = caller("aws", &json!({"role": "OPERATOR", "allow": {"tasks": [tasks]}}));
        assert_eq!(block_on(rig.engine.notice_object(&by, "uploads", key)).unwrap(), told, "{key}");
    }
}

#[test]
fn a_noticed_file_that_changes_again_gives_its_event_once_it_is_stable() {
    let rig = probing(json!({"minStableAgeSeconds": 30}));
    let changed = rig.engine.now() + Duration::from_secs(10);
    let version = Version { size: 0, modified: changed, changed, etag: None };
    rig.state().files.insert("/a".into(), Found::File(version));
    block_on(rig.engine.notice_object(&rig.admin, "uploads", "a")).unwrap();
    for (seconds, events) in [(31, 0), (8, 0), (2, 1)] {
        rig.pass(seconds);
        rig.catch_up();
        let stored =
            rig.state().items.keys().filter(|key| key.partition.starts_with("evt_")).count();
        assert_eq!(stored, events);
    }
}
