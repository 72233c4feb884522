//! A few words in which to write JSON Schema.

use std::ops::RangeInclusive;

use serde_json::{Map, Value, json};
use waitpoint_validation::Choice;
use waitpoint_validation::limits::{KEY_CHARS, NAME_CHARS, TIMEOUT_SECONDS};

/// An object's fields. A `!` after a name makes it required.
pub type Properties = Vec<(&'static str, Value)>;

pub fn named(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

pub fn any() -> Value {
    json!({})
}

pub fn free_object() -> Value {
    json!({"type": "object", "additionalProperties": true})
}

pub fn string() -> Value {
    json!({"type": "string"})
}

pub fn text(max_chars: usize) -> Value {
    json!({"type": "string", "minLength": 1, "maxLength": max_chars})
}

pub fn key() -> Value {
    text(KEY_CHARS)
}

pub fn code() -> Value {
    json!({"type": "string", "pattern": format!("^[A-Za-z0-9._:-]{{1,{NAME_CHARS}}}$")})
}

pub fn name() -> Value {
    json!({"type": "string", "pattern": format!("^[A-Za-z0-9._:@-]{{1,{NAME_CHARS}}}$")})
}

pub fn time() -> Value {
    json!({"type": "string", "format": "date-time"})
}

pub fn local_time() -> Value {
    json!({"type": "string", "description": "Read as UTC unless it has an offset", "examples": ["2027-01-02T09:30:00"]})
}

pub fn flag() -> Value {
    json!({"type": "boolean"})
}

pub fn count() -> Value {
    json!({"type": "integer", "minimum": 0})
}

pub fn number(range: RangeInclusive<u64>) -> Value {
    json!({"type": "integer", "minimum": range.start(), "maximum": range.end()})
}

pub fn seconds(at_least: u64) -> Value {
    number(at_least..=TIMEOUT_SECONDS)
}

pub fn choice<T: Choice>() -> Value {
    json!({"type": "string", "enum": T::ALL.iter().map(|choice| choice.word()).collect::<Vec<_>>()})
}

pub fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

pub fn list_of(length: RangeInclusive<usize>, items: Value) -> Value {
    json!({"type": "array", "items": items, "minItems": length.start(), "maxItems": length.end()})
}

pub fn or_null(schema: Value) -> Value {
    json!({"anyOf": [schema, {"type": "null"}]})
}

pub fn described(mut schema: Value, description: &str) -> Value {
    schema["description"] = description.into();
    schema
}

/// An object with these fields and no others.
pub fn object(fields: Properties) -> Value {
    let required: Vec<_> = fields.iter().filter_map(|(name, _)| name.strip_suffix('!')).collect();
    let properties: Map<_, _> = fields
        .iter()
        .map(|(name, schema)| (name.trim_end_matches('!').to_owned(), schema.clone()))
        .collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// An answer may gain fields in a later version, so clients must let unknown ones pass.
pub fn answer(fields: Properties) -> Value {
    let mut schema = object(fields);
    schema["additionalProperties"] = true.into();
    schema
}

pub fn page(items: Value) -> Value {
    answer(vec![("items!", list(items)), ("nextCursor!", or_null(string()))])
}
