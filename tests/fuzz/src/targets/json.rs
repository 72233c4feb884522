//! Two values, one a line. Each keeps its meaning, and the two ways of comparing them agree.

use serde_json::Value;
use waitpoint_validation::Json;
use waitpoint_validation::json::{canonical, compare_numbers, equal};
use waitpoint_validation::text::printable;

use super::two_parts;

pub fn run(input: &[u8]) -> Option<()> {
    let (first, second) = two_parts(input)?;
    let (left, right) = (value(first)?, value(second)?);
    assert_eq!(equal(&left, &right), canonical(&left) == canonical(&right));
    assert_eq!(equal(&left, &right), equal(&right, &left));
    if let (Some(left), Some(right)) = (left.as_number(), right.as_number())
        && let Some(rounded) = left.as_f64().partial_cmp(&right.as_f64())
        && left.as_f64().and(right.as_f64()).is_some()
        && rounded.is_ne()
    {
        assert_eq!(compare_numbers(left, right), rounded);
    }
    Some(())
}

fn value(text: &str) -> Option<Value> {
    let json = Json::parse(text.as_bytes()).ok()?;
    let value = json.to_value();
    // The library reads its own keys as something else.
    if !value.to_string().contains("$serde_json") {
        assert_eq!(
            value,
            serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).unwrap()
        );
    }
    let shown = printable(json.text());
    assert!(!shown.contains(char::is_control));
    assert_eq!(Json::parse(shown.as_bytes()).unwrap().to_value(), value);
    Some(value)
}
