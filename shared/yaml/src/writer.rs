//! JSON values as block YAML, with every digit of their numbers.

use serde_json::Value;
use waitpoint_validation::text::printable;

/// What YAML 1.1 or 1.2 would read as something other than text.
const RESERVED: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];

/// YAML looks only 1,024 characters ahead for a key's colon. A longer key needs a `?` before it.
const SIMPLE_KEY_BYTES: usize = 1000;

/// Safe for a terminal, and ends with a newline.
pub fn write(value: &Value) -> String {
    lines(value).iter().flat_map(|line| [line, "\n"]).collect()
}

fn lines(value: &Value) -> Vec<String> {
    let mut out = Vec::new();
    let indented = |line| format!("  {line}");
    match value {
        Value::Object(fields) if is_block(value) => {
            for (key, value) in fields {
                let mut key = text(key);
                if key.len() > SIMPLE_KEY_BYTES {
                    out.push(format!("? {}", std::mem::take(&mut key)));
                }
                if is_block(value) {
                    out.push(format!("{key}:"));
                    out.extend(lines(value).into_iter().map(indented));
                } else {
                    out.push(format!("{key}: {}", lines(value).concat()));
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
