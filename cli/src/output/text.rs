//! Users' text, made safe for a terminal.

use std::fmt::Write;

/// Control characters, those that reorder or break a line unseen, and the two that YAML forbids.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// One line, with JSON's escape in place of each character that could drive the terminal.
/// Compact JSON therefore keeps its meaning.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => safe.push_str("\\n"),
            '\t' => safe.push_str("\\t"),
            _ if is_unsafe(c) => {
                write!(safe, "\\u{:04x}", c as u32).expect("a string takes any text")
            }
            _ => safe.push(c),
        }
    }
    safe
}

/// Indents compact JSON. Parsing and printing it again would respell numbers such as `1E3`.
pub fn indented(compact: &str) -> String {
    let (mut out, mut depth) = (String::new(), 0);
    let (mut in_string, mut escaped, mut previous) = (false, false, ' ');
    for c in compact.chars() {
        if in_string {
            (in_string, escaped) = (escaped || c != '"', !escaped && c == '\\');
        } else {
            let (opened, closes) = (matches!(previous, '{' | '['), matches!(c, '}' | ']'));
            depth = depth + usize::from(opened) - usize::from(closes);
            if opened != closes || previous == ',' {
                out.push('\n');
                out.push_str(&"  ".repeat(depth));
            } else if previous == ':' {
                out.push(' ');
            }
            (in_string, previous) = (c == '"', c);
        }
        out.push(c);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indenting_changes_only_white_space() {
        let compact = r#"{"a":[1E3,{}],"b\\":"{,\":","c":[]}"#;
        let expected =
            "{\n  \"a\": [\n    1E3,\n    {}\n  ],\n  \"b\\\\\": \"{,\\\":\",\n  \"c\": []\n}";
        assert_eq!(indented(compact), expected);
    }

    #[test]
    fn escaped_json_means_the_same() {
        let text = "\u{1b}[2J\u{9b}\u{7f}\u{202e}é";
        let safe = printable(&serde_json::to_string(text).unwrap());
        assert_eq!(safe, r#""\u001b[2J\u009b\u007f\u202eé""#);
        assert_eq!(serde_json::from_str::<String>(&safe).unwrap(), text);
    }
}
