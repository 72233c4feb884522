//! A filter as a form: one level of conditions as rows, and anything deeper as JSON.

use serde_json::Value;

use super::{Field, Input, field};

pub const MODE: Field = field(
    "mode",
    "The filter holds when",
    Input::Choice(&[
        ("all", "every condition holds"),
        ("any", "any condition holds"),
        ("json", "this JSON holds"),
    ]),
)
.default("all");

pub const CONDITIONS: Field = field("conditions", "", Input::Rows("filter condition", CONDITION))
    .when("mode", &["all", "any"]);

pub const FIELDS: &[Field] =
    &[MODE, CONDITIONS, field("json", "Filter (JSON)", Input::Json).when("mode", &["json"])];

const OPERATORS: Input = Input::Choice(&[
    ("eq", "equals"),
    ("ne", "does not equal"),
    ("gt", "is more than"),
    ("gte", "is at least"),
    ("lt", "is less than"),
    ("lte", "is at most"),
    ("in", "is in the list"),
    ("contains", "contains"),
    ("startsWith", "starts with"),
    ("matches", "matches the regex"),
    ("exists", "exists"),
]);

const CONDITION: &[Field] = &[
    field("parameter", "Parameter", Input::Text).required().help("A JSONPath, such as $.status"),
    field("operator", "Operator", OPERATORS).default("eq"),
    field("value", "Value", Input::Literal).help("42 is a number; \"42\" and paid are text."),
];

/// The object that [`FIELDS`] edit.
pub fn unfold(filter: &Value) -> Value {
    let (mode, conditions) = match (filter, &filter["all"], &filter["any"]) {
        (Value::Null, ..) => ("all", Vec::new()),
        (Value::Array(conditions), ..) | (_, Value::Array(conditions), _) => {
            ("all", conditions.clone())
        }
        (.., Value::Array(conditions)) => ("any", conditions.clone()),
        _ => ("all", vec![filter.clone()]),
    };
    let flat = conditions.iter().all(|condition| condition.get("parameter").is_some());
    let (mode, conditions) = if flat { (mode, conditions) } else { ("json", Vec::new()) };
    Value::from_iter([
        ("mode", mode.into()),
        ("conditions", conditions.into()),
        ("json", filter.clone()),
    ])
}

pub fn fold(unfolded: &Value) -> Option<Value> {
    match (unfolded["mode"].as_str().unwrap_or("all"), &unfolded["conditions"]) {
        ("json", _) => Some(unfolded["json"].clone()).filter(|filter| !filter.is_null()),
        (mode, Value::Array(conditions)) if !conditions.is_empty() => {
            Some(Value::from_iter([(mode, conditions.clone())]))
        }
        _ => None,
    }
}

/// The input behind a path that the engine complains of.
pub fn input_name(path: &str) -> String {
    path.replace("filter.all[", "filter.conditions[").replace("filter.any[", "filter.conditions[")
}
