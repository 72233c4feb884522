//! When a schedule fires.

use waitpoint_validation::probe::FileResource;

use super::*;

fn every(rate: &str, config: Value) -> Value {
    json!({"config": config, "schedule": {"expression": format!("rate({rate})")}})
}

fn tick() -> Value {
    json!({"eventCode": "a"})
}

impl Rig {
    fn runs_after(&self, seconds: u64) -> usize {
        self.pass(seconds);
        self.catch_up();
        self.run_count()
    }

    fn run_count(&self) -> usize {
        self.state()
            .items
            .keys()
            .filter(|key| key.partition.starts_with("run_") && key.sort == "#")
            .count()
    }
}

#[test]
fn a_rate_fires_at_once_and_then_each_period_and_makes_up_only_for_the_last() {
    let rig = Rig::new();
    rig.save_task("tick", &every("1 minute", tick()));
    assert_eq!([0, 59, 2, 600].map(|seconds| rig.runs_after(seconds)), [1, 1, 2, 3]);
    let status = block_on(rig.engine.status(&rig.admin)).unwrap().schedules.remove(0);
    assert!(status.last_success_at.is_some() && status.last_run_status == Some("SUCCEEDED"));
}

#[test]
fn publishing_again_keeps_the_rhythm_unless_the_schedule_has_changed_or_gone() {
    for (later, expected) in [
        (every("1 minute", tick()), [1, 2, 3]),
        (every("2 minutes", tick()), [2, 2, 2]),
        (json!({"config": tick()}), [1, 1, 1]),
    ] {
        let rig = Rig::new();
        rig.save_task("tick", &every("1 minute", tick()));
        rig.catch_up();
        rig.pass(30);
        rig.save_task("tick", &later);
        assert_eq!([0, 31, 60].map(|seconds| rig.runs_after(seconds)), expected, "{later}");
    }
}

#[test]
fn a_firing_is_left_out_while_the_last_one_is_still_probing_but_not_while_it_waits() {
    for (action, expected) in [("PROBE_FILE", 1), ("WAIT_EVENT", 2)] {
        let rig = Rig::new();
        rig.save::<FileResource>("inbox", &json!({"kind": "S3", "bucket": "uploads"}));
        let config = with(tick(), json!({"action": action, "fileResourceId": "inbox"}));
        rig.save_task("tick", &every("1 minute", config));
        rig.stream();
        rig.pass(61);
        block_on(rig.engine.on_timer(&Id::parse("schedule_tick").unwrap())).unwrap();
        assert_eq!(rig.run_count(), expected);
    }
}

#[test]
fn a_schedule_that_was_read_before_another_was_saved_does_not_replace_it() {
    let rig = Rig::new();
    rig.save::<Task>("tick", &every("1 minute", tick()));
    let task: Task = request(&every("1 minute", tick()));
    let stale = block_on(rig.engine.reschedule(&"tick".parse().unwrap(), task.schedule.as_ref()));
    block_on(rig.engine.publish_task(&rig.admin, "tick", Publication(None))).unwrap();
    rig.catch_up();
    block_on(rig.engine.commit(vec![stale.unwrap()])).unwrap();
    assert_eq!(rig.runs_after(1), 1);
}
