//! Matches, filters and waits, as the API's description words them.

use std::time::Duration;

use serde_json::Value;
use waitpoint_validation::Stamp;

use super::evidence::Event;
use crate::json::Fields;

const EQUAL_FIELDS: [&str; 5] =
    ["eventCode", "businessKey", "correlationKey", "sourceType", "sourceName"];

/// It knows the filters that the workloads write: on `$.n`, against a whole number.
fn holds(filter: &Value, payload: &Value) -> bool {
    if let Some(inner) = filter.get("not") {
        return !holds(inner, payload);
    }
    if let Some(Value::Array(all)) = filter.get("all") {
        return all.iter().all(|inner| holds(inner, payload));
    }
    if let Some(Value::Array(any)) = filter.get("any") {
        return any.iter().any(|inner| holds(inner, payload));
    }
    let Some(found) = payload.get("n") else { return false };
    let numbers = found.as_i64().zip(filter["value"].as_i64());
    match filter["operator"].as_str().unwrap_or("eq") {
        "eq" => *found == filter["value"],
        "ne" => *found != filter["value"],
        "gt" => numbers.is_some_and(|(found, value)| found > value),
        "lte" => numbers.is_some_and(|(found, value)| found <= value),
        other => unreachable!("no workload uses {other}"),
    }
}

pub fn accepts(wanted: &Value, event: &Value) -> bool {
    EQUAL_FIELDS.iter().all(|field| wanted[field].is_null() || wanted[field] == event[field])
        && wanted.get("filter").is_none_or(|filter| holds(filter, &event["payload"]))
}

/// A wait's sources, in whichever form they were given.
pub fn sources(wait: &Value) -> Vec<Value> {
    if let Some(Value::Array(sources)) = wait.get("sources") {
        return sources.clone();
    }
    let fields = EQUAL_FIELDS.into_iter().chain(["filter"]);
    vec![fields.filter_map(|field| Some((field, wait.get(field)?.clone()))).collect()]
}

/// What a set of events does to a wait. Events are named by id.
#[derive(Debug, PartialEq, Eq)]
pub struct Ending<'a> {
    /// `RESUMED`, `SKIPPED`, or `WAITING` if they do not close it.
    pub status: &'a str,
    pub event: Option<&'a str>,
    /// For `ALL`, one for each source.
    pub events: Vec<Option<&'a str>>,
}

/// Goes through the events, which are in the order of their stamps.
pub fn ending<'a>(wait: &Value, events: impl Iterator<Item = &'a Event>) -> Ending<'a> {
    let created = wait.stamp("createdAt");
    let opens = created - Duration::from_secs(wait["lookbackSeconds"].as_u64().unwrap_or(0));
    let window = opens..=wait.time("deadline").unwrap_or(Stamp::NEVER);
    let (sources, needs_all) = (sources(wait), wait["combine"] == "ALL");
    let mut found = vec![None; sources.len()];
    let (mut status, mut closing) = ("WAITING", None);
    for Event { view, at, .. } in events.filter(|event| window.contains(&event.at)) {
        if closing.is_some() && *at > created {
            break;
        }
        for (source, found) in sources.iter().zip(&mut found) {
            if found.is_none() && accepts(source, view) {
                *found = Some(view.id());
            }
        }
        if wait.list("skipOn").iter().any(|skip| accepts(skip, view)) {
            (status, closing) = ("SKIPPED", Some(view.id()));
            break;
        }
        let met = found.iter().flatten().count();
        if closing.is_none() && met >= if needs_all { sources.len() } else { 1 } {
            (status, closing) = ("RESUMED", Some(view.id()));
        }
    }
    Ending { status, event: closing, events: if needs_all { found } else { Vec::new() } }
}
