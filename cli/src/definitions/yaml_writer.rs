//! JSON values as block YAML, with every digit of their numbers.

use serde_json::Value;

use crate::output::printable;

/// What YAML 1.1 or 1.2 would read as something other than text.
const RESERVED: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];

/// Safe for a terminal, and ends with a newline.
pub fn to_yaml(value: &Value) -> String {
    lines(value).iter().flat_map(|line| [line, "\n"]).collect()
}

fn lines(value: &Value) -> Vec<String> {
    let mut out = Vec::new();
    let indented = |line| format!("  {line}");
    match value {
        Value::Object(fields) if is_block(value) => {
            for (key, value) in fields {
                if is_block(value) {
                    out.push(format!("{}:", text(key)));
                    out.extend(lines(value).into_iter().map(indented));
                } else {
                    out.push(format!("{}: {}", text(key), lines(value).concat()));
                }
            }
        }
        Value::Array(items) if is_block(value) => {
            for item in items {
                let mut lines = lines(item).into_iter();
                out.extend(lines.next().map(|first| format!("- {first}")));
                out.extend(lines.map(indented));
            }
        }
        Value::String(string) => out.push(text(string)),
        other => out.push(other.to_string()),
    }
    out
}

fn is_block(value: &Value) -> bool {
    value.as_object().is_some_and(|fields| !fields.is_empty())
        || value.as_array().is_some_and(|items| !items.is_empty())
}

/// Bare if that is plainly safe, and otherwise as a JSON string, which YAML reads too.
fn text(text: &str) -> String {
    let bare = text.starts_with(|c: char| c.is_alphabetic() || "/$".contains(c))
        && text.chars().all(|c| c.is_alphanumeric() || " ._-/:@()*?,${}<>".contains(c))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !RESERVED.contains(&text.to_lowercase().as_str());
    if bare { text.to_owned() } else { printable(&Value::from(text).to_string()) }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::super::yaml_reader;
    use super::*;

    fn any_text(random: &mut StdRng) -> String {
        let pieces = [
            "a", "é", "no", "NULL", "0", "07", "1e3", ".", " ", ":", "#", "-", "---", "<<", "*",
            "&", "!", "?", ",", "${x}", "{", "[", "'", "\"", "\\", "\n", "\r", "\t", "\0",
            "\u{85}", "\u{9b}", "\u{feff}", "\u{ffff}", "\u{7f}", "\u{2028}", "😀",
        ];
        (0..random.random_range(0..4)).map(|_| *pieces.choose(random).unwrap()).collect()
    }

    fn any_value(random: &mut StdRng, depth: u32) -> Value {
        let length = random.random_range(0..4);
        match random.random_range(0..if depth == 0 { 2 } else { 4 }) {
            0 => any_text(random).into(),
            1 => {
                ["null", "true", "-1.10", "123456789012345678901234567890"][length].parse().unwrap()
            }
            2 => (0..length).map(|_| any_value(random, depth - 1)).collect(),
            _ => (0..length).map(|_| (any_text(random), any_value(random, depth - 1))).collect(),
        }
    }

    #[test]
    fn what_is_written_is_read_back() {
        for seed in 0..3000 {
            let value = serde_json::json!({"root": any_value(&mut StdRng::seed_from_u64(seed), 3)});
            let yaml = to_yaml(&value);
            let (documents, fault) = yaml_reader::read(&yaml);
            assert_eq!(fault, None, "seed {seed}\n{yaml}");
            assert_eq!(documents[0].value.to_string(), value.to_string(), "seed {seed}\n{yaml}");
        }
    }
}
