//! A match: which events something is waiting for.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::event::NewEvent;
use crate::filter::Filter;
use crate::limits::{SOURCE_CHARS, SOURCES};
use crate::{EventCode, Field, Fields, Json, Request, choice};

choice! {
    #[derive(Default)]
    pub enum Combine {
        #[default]
        Any = "ANY",
        All = "ALL",
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Match {
    pub event_code: EventCode,
    /// Users cannot send an empty key. The engine sets one to mean "an event without this key".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub business_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correlation_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<Filter>,
}

impl Match {
    pub const FIELDS: [&str; 6] =
        ["eventCode", "businessKey", "correlationKey", "sourceType", "sourceName", "filter"];

    pub fn accepts(&self, candidate: &Candidate) -> bool {
        let event = candidate.event;
        self.event_code == event.event_code
            && agrees(&self.business_key, &event.business_key)
            && agrees(&self.correlation_key, &event.correlation_key)
            && agrees(&self.source_type, &event.source_type)
            && agrees(&self.source_name, &event.source_name)
            && self.filter.as_ref().is_none_or(|filter| filter.holds(candidate.payload()))
    }

    pub fn read_list(field: &Field, at_least: usize) -> Vec<Self> {
        field.list(at_least..=SOURCES, |item| item.object(Self::read)).unwrap_or_default()
    }
}

/// Whether an event's field is what a match wants of it.
pub fn agrees(wanted: &Option<String>, actual: &Option<String>) -> bool {
    wanted.as_deref().is_none_or(|wanted| wanted == actual.as_deref().unwrap_or_default())
}

impl Request for Match {
    fn read(fields: &mut Fields) -> Self {
        Self {
            event_code: fields.get("eventCode").required().parsed().unwrap_or_default(),
            business_key: read_key(fields, "businessKey"),
            correlation_key: read_key(fields, "correlationKey"),
            source_type: read_unblank(fields, "sourceType").text(SOURCE_CHARS),
            source_name: read_unblank(fields, "sourceName").text(SOURCE_CHARS),
            filter: Filter::read(&fields.get("filter")),
        }
    }
}

pub(crate) fn read_key(fields: &mut Fields, name: &'static str) -> Option<String> {
    read_unblank(fields, name).key()
}

/// An unset variable must not turn into a wait for anybody's event.
fn read_unblank<'a>(fields: &mut Fields<'a>, name: &'static str) -> Field<'a> {
    let field = fields.get(name);
    if field.is_present() && !field.is_filled() {
        field.refuse::<()>("is empty; give it a value, or leave the field out to accept any");
    }
    field
}

/// An event being tried against matches. Its payload is parsed at most once, for filters.
pub struct Candidate<'a> {
    event: &'a NewEvent,
    payload: OnceLock<Value>,
}

impl<'a> Candidate<'a> {
    pub fn new(event: &'a NewEvent) -> Self {
        Self { event, payload: OnceLock::new() }
    }

    pub fn payload(&self) -> &Value {
        self.payload.get_or_init(|| self.event.payload.as_ref().map_or(Value::Null, Json::to_value))
    }
}
