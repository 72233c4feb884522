//! Compiles each path and regular expression once per process.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};
use serde_json_path::JsonPath;
use serde_json_path::functions::{LogicalType, ValueType};

use crate::limits::{REGEX_CHARS, REGEX_COMPILED_BYTES, REGEX_POSITIONS};

type Compiled<T> = Result<Arc<T>, String>;

/// Forgets everything when full. Programs use a handful of filters, so that is rare.
struct Memo<T> {
    capacity: usize,
    known: LazyLock<Mutex<HashMap<String, Compiled<T>>>>,
}

impl<T> Memo<T> {
    const fn new(capacity: usize) -> Self {
        Self { capacity, known: LazyLock::new(Mutex::default) }
    }

    fn get(&self, text: &str, compile: impl FnOnce() -> Result<T, String>) -> Compiled<T> {
        if let Some(compiled) = self.known.lock().get(text) {
            return compiled.clone();
        }
        let compiled = compile().map(Arc::new);
        let mut known = self.known.lock();
        if known.len() >= self.capacity {
            known.clear();
        }
        known.insert(text.to_owned(), compiled.clone());
        compiled
    }
}

pub(super) fn path(text: &str) -> Compiled<JsonPath> {
    static PATHS: Memo<JsonPath> = Memo::new(4096);
    PATHS.get(text, || {
        JsonPath::parse(text)
            .map_err(|error| format!("is not a JSONPath such as $.status ({error})"))
    })
}

/// A linear-time regular expression of bounded size.
pub fn regex(pattern: &str) -> Compiled<Regex> {
    static PATTERNS: Memo<Regex> = Memo::new(256);
    if pattern.chars().count() > REGEX_CHARS {
        return Err(format!("is a regular expression of over {REGEX_CHARS} characters"));
    }
    PATTERNS.get(pattern, || {
        if positions(pattern) > REGEX_POSITIONS {
            return Err(format!("is a regular expression that repeats to over {REGEX_POSITIONS} characters; use smaller counts"));
        }
        let built = RegexBuilder::new(pattern).size_limit(REGEX_COMPILED_BYTES).build();
        built.map_err(|error| {
            let reason = error.to_string();
            format!(
                "is not a usable regular expression ({})",
                reason.lines().last().unwrap_or_default()
            )
        })
    })
}

/// A pattern's length with its counted repetitions written out.
pub(super) fn positions(pattern: &str) -> usize {
    fn count(part: &Hir) -> usize {
        match part.kind() {
            HirKind::Literal(literal) => literal.0.len(),
            HirKind::Repetition(repeated) => count(&repeated.sub)
                .saturating_mul(repeated.max.unwrap_or(repeated.min).max(1) as usize),
            other => other
                .subs()
                .iter()
                .map(count)
                .fold(usize::from(other.subs().is_empty()), usize::saturating_add),
        }
    }
    regex_syntax::parse(pattern).map_or(0, |parsed| count(&parsed))
}

// The library's own `match` and `search` compile their pattern again for every value, at any size.
#[serde_json_path::function(name = "match")]
fn match_whole(text: ValueType, pattern: ValueType) -> LogicalType {
    finds(&text, &pattern, |pattern| format!("(?R)^(?:{pattern})$"))
}

#[serde_json_path::function(name = "search")]
fn search_within(text: ValueType, pattern: ValueType) -> LogicalType {
    finds(&text, &pattern, |pattern| format!("(?R){pattern}"))
}

fn finds(text: &ValueType, pattern: &ValueType, wrap: fn(&str) -> String) -> LogicalType {
    let [text, pattern] =
        [text, pattern].map(|value| value.as_value().and_then(serde_json::Value::as_str));
    text.zip(pattern)
        .is_some_and(|(text, pattern)| {
            regex(&wrap(pattern)).is_ok_and(|regex| regex.is_match(text))
        })
        .into()
}
