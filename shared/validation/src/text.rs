//! Text for people to read: users' own made safe for a terminal and for one who judges by it, and counts.

/// Whether it reverses or breaks a line unseen.
fn is_masking(c: char) -> bool {
    matches!(c, '\u{85}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Writes out the characters with which an approver could read one account number and approve another.
pub fn unmasked(text: &str) -> String {
    escaped(text, is_masking)
}

/// One line, with JSON's escape in place of each character that could drive the terminal.
/// Compact JSON therefore keeps its meaning.
pub fn printable(text: &str) -> String {
    // YAML forbids the last two.
    escaped(text, |c| c.is_control() || is_masking(c) || matches!(c, '\u{fffe}' | '\u{ffff}'))
}

/// Such as "1 entry" or "2 entries".
pub fn counted(number: u64, one: &str, several: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { several })
}

fn escaped(text: &str, is_unsafe: impl Fn(char) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if !is_unsafe(c) => safe.push(c),
            '\n' => safe += "\\n",
            '\t' => safe += "\\t",
            _ => safe += &format!("\\u{:04x}", u32::from(c)),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_json_means_the_same() {
        let text = "\u{1b}[2J\u{9b}\u{7f}\u{202e}é";
        let safe = printable(&serde_json::to_string(text).unwrap());
        assert_eq!(safe, r#""\u001b[2J\u009b\u007f\u202eé""#);
        assert_eq!(serde_json::from_str::<String>(&safe).unwrap(), text);
    }
}
