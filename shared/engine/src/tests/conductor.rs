//! How a Conductor task ends.

use waitpoint_validation::action::DeliveryStatus;
use waitpoint_validation::conductor::Update;

use super::*;
use crate::conductor::TaskName;

fn task(kind: &str, fields: Value) -> Value {
    with(json!({"name": "one", "taskReferenceName": "one", "type": kind}), fields)
}

fn timed(seconds: u64) -> Value {
    json!({"timeoutSeconds": seconds, "timeoutPolicy": "TIME_OUT_WF"})
}

impl Rig {
    fn start_with(&self, task: Value, workflow: Value) -> Id {
        let workflow = request(&with(json!({"name": "flow", "tasks": [task]}), workflow));
        block_on(self.engine.register_workflow(&self.admin, workflow, false)).unwrap();
        let start = request(&json!({"name": "flow", "input": {"to": "sqs:well"}}));
        block_on(self.engine.start_workflow(&self.admin, start)).unwrap()
    }

    fn reply(&self, workflow: &str, status: &str) {
        let update = Update::adding(status, b"{}").unwrap();
        block_on(self.engine.update_task(&self.admin, TaskName::Current { workflow }, update))
            .unwrap();
    }

    fn status_after(&self, seconds: u64, run: &str) -> Value {
        self.pass(seconds);
        self.catch_up();
        self.stored_run(run)["status"].take()
    }
}

#[test]
fn an_event_task_ends_as_its_message_does() {
    for (sink, expected) in [
        ("sqs:well", "SUCCEEDED"),
        ("${workflow.input.to}", "SUCCEEDED"),
        ("sqs:down", "RUNNING"),
        ("sqs:gone", "FAILED"),
        ("nowhere", "FAILED"),
    ] {
        let rig = Rig::new();
        let run = rig.start_with(task("EVENT", json!({"sink": sink})), json!({}));
        assert_eq!(rig.status_after(0, &run), expected, "{sink}");
    }
}

#[test]
fn an_asynchronous_event_task_needs_both_the_brokers_word_and_a_reply() {
    for (sink, expected) in [("sqs:well", "SUCCEEDED"), ("sqs:down", "RUNNING")] {
        let rig = Rig::new();
        let run =
            rig.start_with(task("EVENT", json!({"sink": sink, "asyncComplete": true})), json!({}));
        assert_eq!(rig.status_after(0, &run), "RUNNING");
        rig.reply(&run, "IN_PROGRESS");
        assert_eq!(rig.status_after(0, &run), "RUNNING");
        rig.reply(&run, "COMPLETED");
        assert_eq!(rig.status_after(0, &run), expected);
    }
}

#[test]
fn a_run_looks_at_its_message_every_quarter_of_an_hour() {
    let rig = Rig::new();
    let run = rig.start_with(task("EVENT", json!({"sink": "sqs:down"})), json!({}));
    let began = stamp(&rig.stored_run(&run)["createdAt"]);
    for (seconds, due) in [(0, 900), (901, 1800), (2000, 3600)] {
        rig.status_after(seconds, &run);
        assert_eq!(due_at(&rig.item(&run)).unwrap().since(began).as_secs(), due);
    }
}

#[test]
fn a_message_is_not_sent_again_once_its_task_has_ended_unless_a_person_asks() {
    let rig = Rig::new();
    let run = rig.start_with(task("EVENT", json!({"sink": "sqs:down"})), timed(5));
    rig.catch_up();
    assert_eq!(rig.status_after(2, &run), "RUNNING");
    assert_eq!(rig.state().sent.len(), 2);
    assert_eq!(rig.status_after(4, &run), "TIMED_OUT");
    rig.status_after(60, &run);
    assert_eq!(rig.delivery().status, DeliveryStatus::Dead);
    let sent = rig.state().sent.len();
    block_on(rig.engine.retry_delivery(&rig.admin, &rig.delivery().id)).unwrap();
    rig.catch_up();
    assert_eq!(rig.state().sent.len(), sent + 1);
}

#[test]
fn a_wait_task_ends_by_its_time_or_the_workflows_however_late_it_is_looked_at() {
    for (timeout, seconds, expected) in [
        (20, 9, "RUNNING"),
        (20, 11, "SUCCEEDED"),
        (20, 60, "SUCCEEDED"),
        (5, 6, "TIMED_OUT"),
        (5, 60, "TIMED_OUT"),
    ] {
        let rig = Rig::new();
        let pause = task("WAIT", json!({"inputParameters": {"duration": "10s"}}));
        let run = rig.start_with(pause, timed(timeout));
        assert_eq!(rig.status_after(seconds, &run), expected, "{timeout} {seconds}");
    }
}

#[test]
fn a_sink_that_data_chose_needs_its_starters_rights_and_a_written_one_does_not() {
    for (sink, expected) in [("sqs:well", "SUCCEEDED"), ("${gate.output.to}", "FAILED")] {
        let rig = Rig::new();
        let gate = json!({"name": "gate", "taskReferenceName": "gate", "type": "HUMAN"});
        let workflow = request(
            &json!({"name": "flow", "tasks": [gate, task("EVENT", json!({"sink": sink}))]}),
        );
        block_on(rig.engine.register_workflow(&rig.admin, workflow, false)).unwrap();
        let account = json!({"role": "OPERATOR"});
        rig.save::<waitpoint_validation::account::Account>("shop", &account);
        let start = request(&json!({"name": "flow"}));
        let run = block_on(rig.engine.start_workflow(&caller("shop", &account), start)).unwrap();
        let update = Update::adding("COMPLETED", br#"{"to":"sqs:well"}"#).unwrap();
        block_on(rig.engine.update_task(&rig.admin, TaskName::Current { workflow: &run }, update))
            .unwrap();
        assert_eq!(rig.status_after(0, &run), expected, "{sink}");
    }
}

#[test]
fn a_wait_task_is_due_at_its_time() {
    let rig = Rig::new();
    let run =
        rig.start_with(task("WAIT", json!({"inputParameters": {"duration": "10s"}})), json!({}));
    rig.catch_up();
    let began = stamp(&rig.stored_run(&run)["createdAt"]);
    assert_eq!(due_at(&rig.item(&run)).unwrap().since(began).as_secs(), 10);
}

#[test]
fn a_tasks_message_is_sent_bare_and_an_actions_in_its_envelope() {
    let rig = Rig::new();
    let send = task("EVENT", json!({"sink": "sqs:well", "inputParameters": {"order": 7}}));
    let run = rig.start_with(send, json!({}));
    rig.catch_up();
    let step = &block_on(rig.engine.find::<Run>(&run)).unwrap().record.body.steps[0];
    assert_eq!(step.links.of(crate::Kind::Delivery), Some(&rig.delivery().id));
    rig.register(&json!({"eventCode": "a", "notify": [{"type": "sink", "sink": "sqs:well"}]}));
    rig.send("a1");
    rig.catch_up();
    let sent: Vec<Value> = rig.state().sent.iter().map(|it| it.parse().unwrap()).collect();
    assert_eq!((&sent[0]["order"], &sent[1]["data"]["status"]), (&json!(7), &json!("RESUMED")));
}

#[test]
fn a_task_does_not_fail_because_its_starters_account_could_not_be_read() {
    let rig = Rig::new();
    let account = json!({"role": "OPERATOR", "allow": {"targets": ["sqs:well"]}});
    rig.save::<waitpoint_validation::account::Account>("shop", &account);
    let gate = json!({"name": "gate", "taskReferenceName": "gate", "type": "HUMAN"});
    let tasks = [gate, task("EVENT", json!({"sink": "${workflow.input.to}"}))];
    let workflow = request(&json!({"name": "flow", "tasks": tasks}));
    block_on(rig.engine.register_workflow(&rig.admin, workflow, false)).unwrap();
    let start = request(&json!({"name": "flow", "input": {"to": "sqs:well"}}));
    let run = block_on(rig.engine.start_workflow(&caller("shop", &account), start)).unwrap();
    rig.pass(60);
    rig.state().unreachable = Some("account");
    let update = Update::adding("COMPLETED", b"{}").unwrap();
    let current = TaskName::Current { workflow: &run };
    block_on(rig.engine.update_task(&rig.admin, current, update)).err().unwrap();
    rig.state().unreachable = None;
    assert_eq!(rig.status_after(0, &run), "SUCCEEDED");
}

#[test]
fn a_message_gets_its_first_attempt_even_if_its_task_has_ended() {
    let rig = Rig::new();
    let run = rig.start_with(task("EVENT", json!({"sink": "sqs:well"})), timed(5));
    rig.stream();
    rig.pass(6);
    block_on(rig.engine.on_timer(&run)).unwrap();
    assert_eq!(rig.stored_run(&run)["status"], "TIMED_OUT");
    assert_eq!(rig.delivery().attempts, 0);
    rig.catch_up();
    assert_eq!(rig.delivery().status, DeliveryStatus::Delivered);
}
