//! Records that outlive those which they made or took.

use waitpoint_validation::account::Account;

use super::*;

impl Rig {
    fn pass_the_retention(&self, less_seconds: u64) {
        self.pass(self.engine.settings.retention.as_secs() - less_seconds);
    }

    /// Whether each stored part of an output has an expiry.
    fn parts(&self) -> Vec<bool> {
        let state = self.state();
        let parts = state.items.values().filter(|item| item.key.partition.starts_with("part_"));
        parts.map(|item| item.expires.is_some()).collect()
    }
}

#[test]
fn a_later_step_takes_a_new_event_under_the_key_of_an_expired_one() {
    let rig = Rig::new();
    let step = |name| json!({"name": name, "sources": codes("a")});
    let steps = [step("first"), step("second")];
    rig.save_workflow(&json!({"steps": steps, "timeoutSeconds": 365 * 86_400}));
    let event = json!({"eventCode": "a", "idempotencyKey": "daily"});
    let first = rig.publish(&event);
    rig.catch_up();
    let run = rig.flow();
    rig.pass_the_retention(0);
    rig.pass(60);
    assert_eq!(id(&rig.publish(&event)), id(&first));
    rig.catch_up();
    assert_eq!(course(&rig.stored_run(id(&run))), "SUCCEEDED SUCCEEDED SUCCEEDED");
}

#[test]
fn a_callback_added_as_a_run_expires_is_the_only_one_sent() {
    let rig = Rig::new();
    let config = json!({"eventCode": "a", "payload": {"x": "large".repeat(400)}});
    rig.save_task("emit", &json!({"config": config}));
    let start = |token: &str| {
        let notify = json!([webhook("well"), {"type": "stepFunctions", "taskToken": token}]);
        let run = request(&json!({"idempotencyKey": "k", "notify": notify}));
        block_on(rig.engine.start_run(&rig.admin, "emit", run)).unwrap();
    };
    start("first-well");
    rig.catch_up();
    assert_eq!(rig.state().sent.len(), 2);
    rig.pass_the_retention(5);
    start("second-well");
    rig.pass(60);
    rig.catch_up();
    assert_eq!(rig.state().sent.len(), 3);
    assert!(rig.state().sent[2].contains("largelarge"));
}

#[test]
fn the_output_of_an_attempt_that_is_retried_is_not_kept_for_ever() {
    let rig = Rig::new();
    rig.save::<Account>("judge", &json!({"role": "APPROVER"}));
    let config = json!({
        "action": "WAIT_APPROVAL", "allowedOperatorIds": ["judge"], "summary": "large",
        "payload": {"x": "large".repeat(400)}, "timeoutSeconds": 10,
    });
    rig.save_task("ask", &json!({"config": config, "retries": 2, "retryDelaySeconds": 5}));
    let run = rig.start_run("ask");
    for _ in 0..6 {
        rig.pass(11);
        rig.catch_up();
    }
    assert_eq!(course(&rig.stored_run(id(&run))), "TIMED_OUT TIMED_OUT");
    assert_eq!(rig.parts(), [true]);
}
