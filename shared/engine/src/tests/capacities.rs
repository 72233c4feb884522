//! The limits on how many definitions share one place, from both sides.

use waitpoint_validation::limits::{CONDUCTOR_VERSIONS, HANDLERS_PER_QUEUE, LISTENERS_PER_CHANNEL};
use waitpoint_validation::source::EventSource;

use super::*;
use crate::Error;

fn assert_full(refusal: Result<impl Sized>, limit: usize) {
    assert!(matches!(refusal, Err(Error::Conflict(why)) if why.contains(&limit.to_string())));
}

#[test]
fn a_workflow_with_all_its_versions_takes_another_only_in_the_place_of_one() {
    let rig = Rig::new();
    let register = |version: usize| {
        let tasks = json!([{"name": "one", "taskReferenceName": "one", "type": "HUMAN"}]);
        let workflow = request(&json!({"name": "flow", "version": version, "tasks": tasks}));
        block_on(rig.engine.register_workflow(&rig.admin, workflow, true))
    };
    (1..=CONDUCTOR_VERSIONS).for_each(|version| register(version).unwrap());
    assert_full(register(CONDUCTOR_VERSIONS + 1), CONDUCTOR_VERSIONS);
    register(1).unwrap();
    block_on(rig.engine.unregister_workflow(&rig.admin, "flow", 1)).unwrap();
    register(CONDUCTOR_VERSIONS + 1).unwrap();
}

#[test]
fn a_queue_with_all_its_handlers_takes_another_only_in_the_place_of_one() {
    let rig = Rig::new();
    let save = |number: usize, replacing| {
        let actions = json!([{"action": "start_workflow", "start_workflow": {"name": "flow"}}]);
        let handler = json!({"name": format!("h{number}"), "event": "sqs:in", "active": true});
        let handler = request(&with(handler, json!({"actions": actions})));
        block_on(rig.engine.save_event_handler(&rig.admin, handler, replacing))
    };
    (0..HANDLERS_PER_QUEUE).for_each(|number| save(number, false).unwrap());
    assert_full(save(HANDLERS_PER_QUEUE, false), HANDLERS_PER_QUEUE);
    save(0, true).unwrap();
    block_on(rig.engine.delete_event_handler(&rig.admin, "h0")).unwrap();
    save(HANDLERS_PER_QUEUE, false).unwrap();
}

#[test]
fn a_code_with_all_its_listeners_tells_each_of_an_event_and_takes_no_more() {
    let rig = Rig::new();
    let save = |number: usize| {
        let (name, source) = (format!("s{number}"), br#"{"eventCode": "a"}"#);
        block_on(rig.engine.save_definition::<EventSource>(&rig.admin, &name, source))
    };
    (0..LISTENERS_PER_CHANNEL).for_each(|number| drop(save(number).unwrap()));
    assert_full(save(LISTENERS_PER_CHANNEL), LISTENERS_PER_CHANNEL);
    save(0).unwrap();
    let event = block_on(rig.engine.publish(&rig.admin, request(&json!({"eventCode": "a"}))));
    assert_eq!(event.unwrap().event.intakes.len(), LISTENERS_PER_CHANNEL);
}
