//! Users' JSON, kept as the text that they sent.

mod check;
mod compare;
mod entries;
mod hint;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

pub(crate) use check::{check, check_size, or_empty_object};
pub(crate) use compare::canonical_within;
pub use compare::{canonical, compare_numbers, equal, first_difference};
pub(crate) use entries::Entries;
pub use hint::syntax_fault;

use crate::Invalid;

/// Any JSON value, without white space between its tokens and otherwise unaltered.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Json(Box<RawValue>);

impl Json {
    pub fn parse(bytes: &[u8]) -> Result<Self, Invalid> {
        check(bytes).map(|raw| Self::measured(raw).0)
    }

    /// For values whose serialisation cannot fail: those whose maps have text keys.
    pub fn of(value: &impl Serialize) -> Self {
        Self(serde_json::value::to_raw_value(value).expect("the value has only text keys"))
    }

    /// The value without white space, and how deeply it nests.
    pub(crate) fn measured(raw: &RawValue) -> (Self, usize) {
        let mut text = String::with_capacity(raw.get().len());
        let (mut depth, mut deepest) = (0_usize, 0);
        let (mut in_string, mut escaped) = (false, false);
        let mut copied = 0;
        for (at, byte) in raw.get().bytes().enumerate() {
            match (in_string, byte) {
                (true, _) if escaped => escaped = false,
                (true, b'\\') => escaped = true,
                (_, b'"') => in_string = !in_string,
                (false, b'[' | b'{') => {
                    depth += 1;
                    deepest = deepest.max(depth);
                }
                (false, b']' | b'}') => depth -= 1,
                (false, b' ' | b'\t' | b'\r' | b'\n') => {
                    text.push_str(&raw.get()[copied..at]);
                    copied = at + 1;
                }
                _ => {}
            }
        }
        if copied == 0 {
            return (Self(raw.to_owned()), deepest);
        }
        text.push_str(&raw.get()[copied..]);
        (Self(RawValue::from_string(text).expect("only white space was removed")), deepest)
    }

    pub fn text(&self) -> &str {
        self.0.get()
    }

    pub(crate) fn raw(&self) -> &RawValue {
        &self.0
    }

    pub fn to_value(&self) -> Value {
        tree(&self.0).expect("the text was checked when it was read")
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text() || equal(&self.to_value(), &other.to_value())
    }
}

/// The tree of anything that serialises, users' JSON inside it included.
pub fn to_value(value: &impl Serialize) -> Value {
    Json::of(value).to_value()
}

/// `Value`'s own parser gives the key `$serde_json::private::Number` a meaning, so a payload
/// holding it would be altered or refused. It also stops at a depth that one payload inside
/// another can pass. In both cases, containers are taken apart here.
fn tree(raw: &RawValue) -> serde_json::Result<Value> {
    let text = raw.get();
    let plain = !text.contains("serde_json") && !text.contains("\\u00");
    if plain && let Ok(value) = serde_json::from_str(text) {
        return Ok(value);
    }
    match text.as_bytes().first() {
        Some(b'{') => {
            let Entries(entries) = serde_json::from_str(text)?;
            entries
                .into_iter()
                .map(|(key, raw)| Ok((key.into_owned(), tree(raw)?)))
                .collect::<Result<_, _>>()
                .map(Value::Object)
        }
        Some(b'[') => serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter().map(tree).collect(),
        _ => serde_json::from_str(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_white_space_between_tokens_goes() {
        let json = Json::parse(b"\xEF\xBB\xBF { \"b\" : [ 1.50E3, 123456789012345678901234567890 ],\r\n \"a\\\" \": \" \\u00e9 \" }").unwrap();
        assert_eq!(
            json.text(),
            r#"{"b":[1.50E3,123456789012345678901234567890],"a\" ":" \u00e9 "}"#
        );
    }

    #[test]
    fn a_payload_inside_another_is_not_too_deep() {
        let deep = (0..200).fold(Value::Null, |inner, _| Value::Array(vec![inner]));
        assert_eq!(to_value(&deep), deep);
    }

    #[test]
    fn the_parsers_key_for_numbers_is_an_ordinary_key() {
        let text = r#"{"a":{"$serde_json::private::Number":"x"},"b":{"$serde_json::private::Number":"1"}}"#;
        assert_eq!(Json::parse(text.as_bytes()).unwrap().to_value().to_string(), text);
    }
}
