//! How an event's own fields differ from what a match wants, in words that give the fix. Pure.

use serde_json::Value;
use waitpoint_validation::Json;
use waitpoint_validation::filter::{Condition, Filter, Operator};
use waitpoint_validation::matching::{Candidate, Match, agrees};

use super::Reason;
use crate::events::Event;

const SHOWN_CHARS: usize = 120;

/// The reason, its detail, and from 0 to 1 how alike the two values are.
pub(super) type Difference = (Reason, String, f64);

/// The respects in which an event's own fields are not what a match wants.
pub(super) fn differences(wanted: &Match, event: &Event) -> Vec<Difference> {
    let (request, code) = (&event.request, |code: &str| Some(code.to_owned()));
    let fields = [
        (Reason::EventCode, "eventCode", &code(&wanted.event_code), &code(&request.event_code)),
        (Reason::BusinessKey, "businessKey", &wanted.business_key, &request.business_key),
        (
            Reason::CorrelationKey,
            "correlationKey",
            &wanted.correlation_key,
            &request.correlation_key,
        ),
        (Reason::Source, "sourceType", &wanted.source_type, &request.source_type),
        (Reason::Source, "sourceName", &wanted.source_name, &request.source_name),
    ];
    let differing = fields.into_iter().filter(|(_, _, wanted, actual)| !agrees(wanted, actual));
    let mut found: Vec<_> = differing
        .map(|(reason, field, wanted, actual)| {
            let [wanted, actual] = [wanted, actual].map(|text| text.as_deref().unwrap_or_default());
            (reason, field_detail(field, wanted, actual), likeness(wanted, actual))
        })
        .collect();
    found.dedup_by(|later, earlier| {
        later.0 == earlier.0 && {
            earlier.1 = format!("{}; and {}", earlier.1, later.1);
            true
        }
    });
    let filtered = wanted
        .filter
        .as_ref()
        .and_then(|filter| filter_detail(filter, Candidate::new(request).payload()));
    found.extend(filtered.map(|detail| (Reason::Filter, detail, 1.0)));
    found
}

pub(super) fn likeness(wanted: &str, actual: &str) -> f64 {
    strsim::normalized_damerau_levenshtein(
        &wanted.trim().to_lowercase(),
        &actual.trim().to_lowercase(),
    )
}

fn field_detail(field: &str, wanted: &str, actual: &str) -> String {
    let show = |text: &str| {
        if text.is_empty() {
            format!("no {field}")
        } else {
            format!("{field} {}", Json::of(&text).text())
        }
    };
    let fix = if wanted.trim() == actual.trim() {
        "they differ only in white space, so trim both"
    } else if wanted.to_lowercase() == actual.to_lowercase() {
        "they differ only in letter case, so write both alike"
    } else {
        "publish it with the wait's value, or wait for the event's"
    };
    format!("the wait wants {} and the event has {}; {fix}", show(wanted), show(actual))
}

pub(super) fn filter_detail(filter: &Filter, payload: &Value) -> Option<String> {
    let obstacles = filter.obstacles(payload);
    let details: Vec<_> = obstacles
        .iter()
        .take(3)
        .map(|(condition, must_hold)| condition_detail(condition, *must_hold, payload))
        .collect();
    (!filter.holds(payload)).then(|| {
        if details.is_empty() {
            "the filter can never hold; give it a condition".to_owned()
        } else {
            details.join("; also ")
        }
    })
}

fn condition_detail(condition: &Condition, must_hold: bool, payload: &Value) -> String {
    let Condition { parameter, operator, value, .. } = condition;
    let wish = if *operator == Operator::Exists {
        "to exist".to_owned()
    } else {
        format!("{operator} {}", typed(value))
    };
    let found = parameter.select(payload);
    let (has, fix) = match found.first() {
        None => ("nothing there".to_owned(), "check the path, which starts at the payload"),
        Some(first) => {
            let comparable = type_name(first) == type_name(value)
                || matches!(operator, Operator::In | Operator::Contains | Operator::Exists);
            let fix = if comparable {
                "change the filter or the payload"
            } else {
                "types are not converted, so give both the same one"
            };
            (found.iter().take(3).map(|value| typed(value)).collect::<Vec<_>>().join(", "), fix)
        }
    };
    format!(
        "the filter wants {parameter} {}{wish} and the payload has {has}; {fix}",
        if must_hold { "" } else { "not " }
    )
}

fn typed(value: &Value) -> String {
    format!("{:.SHOWN_CHARS$} ({})", value.to_string(), type_name(value))
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "list",
        Value::Object(_) => "object",
    }
}
