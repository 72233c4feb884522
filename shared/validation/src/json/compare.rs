//! Compares JSON by value: key order and the spelling of numbers do not count.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt::{self, Write};

use serde_json::{Number, Value};

pub fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => compare_numbers(left, right).is_eq(),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| equal(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left
                    .iter()
                    .all(|(key, left)| right.get(key).is_some_and(|right| equal(left, right)))
        }
        _ => left == right,
    }
}

/// Text that two values share exactly when they are `equal`.
pub fn canonical(value: &Value) -> String {
    canonical_within(value, usize::MAX).expect("no text is that long")
}

/// Gives up once the text has passed `max` bytes, so that a large value costs no more than a small one.
pub(crate) fn canonical_within(value: &Value, max: usize) -> Option<String> {
    let mut text = String::new();
    write_canonical(value, &mut text, max).ok().map(|()| text)
}

fn write_canonical(value: &Value, out: &mut String, max: usize) -> fmt::Result {
    match value {
        _ if out.len() > max => Err(fmt::Error),
        Value::Number(number) => {
            let Decimal { sign, exponent, digits } = Decimal::of(number.as_str());
            write!(out, "{sign}.{digits}e{exponent},")
        }
        Value::Array(items) => {
            out.push('[');
            items.iter().try_for_each(|item| write_canonical(item, out, max))?;
            out.write_char(']')
        }
        Value::Object(fields) => {
            out.push('{');
            for (key, value) in fields.iter().collect::<BTreeMap<_, _>>() {
                write!(out, "{key:?}")?;
                write_canonical(value, out, max)?;
            }
            out.write_char('}')
        }
        other => write!(out, "{other}"),
    }
}

/// The first field in which two objects differ.
pub fn first_difference<'a>(left: &'a Value, right: &'a Value) -> Option<&'a str> {
    let keys =
        [left, right].into_iter().filter_map(Value::as_object).flat_map(|object| object.keys());
    keys.map(String::as_str).find(|key| !equal(&left[key], &right[key]))
}

/// Exact at any size. A decimal library would expand `1e999999999` to compare it.
pub fn compare_numbers(left: &Number, right: &Number) -> Ordering {
    if let (Some(left), Some(right)) = (left.as_i64(), right.as_i64()) {
        return left.cmp(&right);
    }
    let (left, right) = (Decimal::of(left.as_str()), Decimal::of(right.as_str()));
    left.sign.cmp(&right.sign).then_with(|| {
        let by_size = (left.exponent, &left.digits).cmp(&(right.exponent, &right.digits));
        if left.sign < 0 { by_size.reverse() } else { by_size }
    })
}

/// The number `sign * 0.digits * 10^exponent`, with no zero at either end of its digits.
struct Decimal {
    sign: i8,
    exponent: i128,
    digits: String,
}

impl Decimal {
    fn of(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let beyond = if exponent.starts_with('-') { i128::MIN } else { i128::MAX };
        let unsigned = mantissa.trim_start_matches('-');
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = format!("{whole}{fraction}");
        let significant = all.trim_start_matches('0');
        if significant.is_empty() {
            return Self { sign: 0, exponent: 0, digits: String::new() };
        }
        let shift = significant.len() as i128 - fraction.len() as i128;
        Self {
            sign: if mantissa.starts_with('-') { -1 } else { 1 },
            exponent: exponent.parse().unwrap_or(beyond).saturating_add(shift),
            digits: significant.trim_end_matches('0').to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_canonical_form_is_given_up_once_it_is_too_long() {
        let list = Value::from(vec![1; 100]);
        assert_eq!(canonical_within(&list, 22), None);
        assert_eq!(canonical_within(&list, canonical(&list).len()), Some(canonical(&list)));
    }

    #[test]
    fn numbers_order_exactly() {
        let rising = [
            vec!["-1e400"],
            vec!["-9007199254740993"],
            vec!["-9007199254740992"],
            vec!["0", "-0", "0.000", "0e9"],
            vec!["1e-400"],
            vec!["0.1", "1e-1", "0.10"],
            vec!["0.10000000000000000000001"],
            vec!["100", "1E2", "100.0", "0.1e+3"],
            vec!["1e999999999"],
        ];
        let ranked = rising
            .iter()
            .enumerate()
            .flat_map(|(rank, same)| same.iter().map(move |text| (rank, text)));
        for (left_rank, left) in ranked.clone() {
            for (right_rank, right) in ranked.clone() {
                let order = compare_numbers(&left.parse().unwrap(), &right.parse().unwrap());
                assert_eq!(order, left_rank.cmp(&right_rank), "{left} against {right}");
            }
        }
    }
}
