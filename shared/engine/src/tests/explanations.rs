//! What a near miss says.

use super::*;

/// The reason and the detail of the one near miss, if there is one.
fn explained(wait: Value, event: Value) -> String {
    let (rig, code) = (Rig::new(), || json!({"eventCode": "order.paid"}));
    let wait = rig.register(&with(code(), wait));
    rig.publish(&with(code(), event));
    let misses = block_on(rig.engine.explain(&rig.admin, id(&wait))).unwrap();
    misses.iter().map(|miss| format!("{}: {}", miss.reason, miss.detail)).collect()
}

#[test]
fn a_field_that_differs_is_shown_with_its_fix() {
    let key = |key: &str| json!({"businessKey": key});
    for (wait, event, expected) in [
        (key("k"), key("k "), "only in white space"),
        (key("k"), key("K"), "only in letter case"),
        (key("k"), key("j"), r#"wants businessKey "k" and the event has businessKey "j"; publish"#),
        (key("k"), json!({}), "the event has no businessKey"),
        (json!({}), json!({"eventCode": "order.payd"}), "EVENT_CODE"),
        (
            json!({"sourceType": "a", "sourceName": "b"}),
            json!({}),
            "; and the wait wants sourceName",
        ),
    ] {
        let said = explained(wait, event);
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn an_event_that_matches_or_differs_too_much_is_no_near_miss() {
    let both = json!({"businessKey": "k", "sourceType": "erp"});
    assert_eq!(explained(both.clone(), both.clone()), "");
    assert_eq!(explained(both, json!({})), "");
    assert_eq!(explained(json!({}), json!({"eventCode": "invoice.sent"})), "");
}

#[test]
fn a_filter_says_what_it_wanted_and_what_it_found() {
    let on = |operator, value| json!({"parameter": "$.n", "operator": operator, "value": value});
    for (filter, payload, expected) in [
        (
            on("gt", json!(5)),
            json!({"n": 1}),
            "gt 5 (number) and the payload has 1 (number); change",
        ),
        (on("eq", json!(5)), json!({"n": "5"}), r#"has "5" (string); types are not converted"#),
        (
            on("in", json!([5])),
            json!({"n": 1}),
            "[5] (list) and the payload has 1 (number); change",
        ),
        (on("exists", json!(true)), json!({}), "to exist and the payload has nothing there"),
        (json!({"not": on("eq", json!(5))}), json!({"n": 5}), "wants $.n not eq 5"),
        (json!({"any": []}), json!({}), "can never hold"),
    ] {
        let said = explained(json!({"filter": filter}), json!({"payload": payload}));
        assert!(said.starts_with("FILTER") && said.contains(expected), "{said}");
    }
}

#[test]
fn the_id_of_something_else_is_named_as_that() {
    let rig = Rig::new();
    let event = rig.publish(&json!({"eventCode": "a"}));
    let refusal = block_on(rig.engine.explain(&rig.admin, id(&event))).unwrap_err();
    assert!(refusal.to_string().ends_with("that is an event's id"), "{refusal}");
}
