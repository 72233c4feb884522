use serde_json::{Value, json};
use waitpoint_validation::account::Account;
use waitpoint_validation::json::{equal, to_value};
use waitpoint_validation::task::{Task, TaskAction};
use waitpoint_validation::workflow::Workflow;
use waitpoint_validation::{Choice, Json, Request};

use super::{Form, flattened};
use crate::editors::Editable;
use crate::editors::task::CONFIG;

fn edited<S: Editable>(original: &Value, edits: &[(&str, &str)]) -> Value {
    let mut form = Form::of(S::FIELDS, original.clone());
    edits.iter().for_each(|(name, text)| form.draft.set(name, *text));
    form.document().unwrap()
}

fn workflow() -> Value {
    let big: Value = serde_json::from_str("12345678901234567890123").unwrap();
    let document = json!({"description": "two\nlines", "steps": [
        {"name": "a", "sources": [{"eventCode": "a", "filter": {"parameter": "$.n", "value": big}}],
         "skipOn": [{"eventCode": "b", "filter": {"not": {"parameter": "$.x", "value": "42"}}}],
         "actions": [{"type": "stepFunctions", "taskToken": "t"}]},
        {"name": "b", "sources": [{"eventCode": "c", "filter": [{"parameter": "$.n", "value": null}]}]},
        {"name": "c", "task": "t", "input": "${event.payload}"},
    ]});
    to_value(&Workflow::from_json(&Json::of(&document)).unwrap())
}

#[test]
fn an_untouched_form_gives_its_document_back() {
    assert_eq!(edited::<Workflow>(&workflow(), &[]), workflow());
}

#[test]
fn a_row_takes_what_the_form_does_not_show_along() {
    let mut form = Form::of(Workflow::FIELDS, workflow());
    form.draft.raise_row("steps", 2);
    form.draft.raise_row("steps", 1);
    form.draft.remove_row("steps", 2);
    let steps = &workflow()["steps"];
    assert_eq!(form.document().unwrap()["steps"], json!([steps[2], steps[0]]));
}

#[test]
fn a_changed_kind_drops_the_other_kinds_fields() {
    let saved =
        edited::<Workflow>(&workflow(), &[("steps[1].kind", "task"), ("steps[1].task", "t")]);
    assert_eq!(saved["steps"][1], json!({"name": "b", "task": "t"}));
}

#[test]
fn a_conditions_value_is_json_if_it_can_be() {
    for (typed, value) in [("42", json!(42)), ("\"42\"", json!("42")), ("paid", json!("paid"))] {
        let edit = [("steps[0].sources[0].filter.conditions[0].value", typed)];
        let saved = edited::<Workflow>(&workflow(), &edit);
        let filter = json!({"all": [{"parameter": "$.n", "value": value}]});
        assert_eq!(saved["steps"][0]["sources"][0]["filter"], filter);
    }
}

#[test]
fn an_emptied_allowance_allows_nothing() {
    let saved = edited::<Account>(&Value::Null, &[("allow.eventCodes", "")]);
    assert!(!Account::from_json(&Json::of(&saved)).unwrap().allow.event_codes.covers("a"));
}

/// A default that is left as it is shown is not sent, so the two must agree.
#[test]
fn the_task_forms_defaults_are_the_engines() {
    let mut compared = 0;
    for action in TaskAction::ALL {
        let needed = [
            ("config.action", action.word()),
            ("config.eventCode", "a"),
            ("config.fileResourceId", "r"),
            ("config.allowedOperatorIds", "ann"),
        ];
        let task = Task::from_json(&Json::of(&edited::<Task>(&Value::Null, &needed))).unwrap();
        let config = to_value(&task.config);
        for field in flattened(CONFIG) {
            if !field.default.is_empty() && action.keys().contains(&field.key) {
                let shown =
                    serde_json::from_str(field.default).unwrap_or_else(|_| field.default.into());
                assert!(equal(&config[field.key], &shown), "{} of {action}", field.key);
                compared += 1;
            }
        }
    }
    assert_eq!(compared, 14);
}
