//! Lists as tables that fit the terminal.

use std::time::SystemTime;

use console::{Alignment, Style, measure_text_width, pad_str, truncate_str};
use serde_json::Value;

use super::printable;

const GAP: &str = "  ";
const NARROWEST: usize = 12;

/// A title, and how to find the cell in a record. Paths are JSON pointers.
pub struct Column(pub &'static str, pub Cell);

pub enum Cell {
    /// Never shortened, because people copy it.
    Whole(&'static str),
    Text(&'static str),
    Status(&'static str),
    /// A time, as its distance from now.
    Age(&'static str),
    /// A time, to the second.
    Time(&'static str),
    Made(fn(&Value) -> String),
}

/// A value as a person would write it.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            items.iter().map(plain).collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    }
}

pub fn age(time: &str, now: SystemTime) -> String {
    let Ok(time) = humantime::parse_rfc3339(time) else { return time.to_owned() };
    let rounded = |seconds: u64| match seconds {
        0..120 => format!("{seconds}s"),
        120..7_200 => format!("{}m", seconds / 60),
        7_200..172_800 => format!("{}h", seconds / 3_600),
        _ => format!("{}d", seconds / 86_400),
    };
    match now.duration_since(time) {
        Ok(past) => format!("{} ago", rounded(past.as_secs())),
        Err(future) => format!("in {}", rounded(future.duration().as_secs())),
    }
}

impl Cell {
    fn text(&self, record: &Value, now: SystemTime) -> String {
        let at = |path| record.pointer(path).map(plain).unwrap_or_default();
        printable(&match self {
            Self::Whole(path) | Self::Text(path) | Self::Status(path) => at(path),
            Self::Age(path) => age(&at(path), now),
            Self::Time(path) => at(path).chars().take(19).collect::<String>().replace('T', " "),
            Self::Made(make) => make(record),
        })
    }

    fn style(&self, text: &str) -> Style {
        match (self, text) {
            (Self::Status(_), "RESUMED" | "APPROVED" | "SUCCEEDED" | "DELIVERED") => {
                Style::new().green()
            }
            (Self::Status(_), "WAITING" | "RUNNING" | "PENDING") => Style::new().yellow(),
            (Self::Status(_), "TIMED_OUT" | "REJECTED" | "FAILED" | "DEAD") => Style::new().red(),
            _ => Style::new(),
        }
    }
}

/// The title line and a line for each record. A column with nothing in it is left out.
pub fn lines(columns: &[Column], records: &[&Value], width: usize, now: SystemTime) -> Vec<String> {
    let mut shown: Vec<(&Cell, Vec<String>, usize)> = Vec::new();
    for Column(title, cell) in columns {
        let mut texts = vec![(*title).to_owned()];
        texts.extend(records.iter().map(|record| cell.text(record, now)));
        if texts[1..].iter().any(|text| !text.is_empty()) {
            let widest = texts.iter().map(|text| measure_text_width(text)).max().unwrap_or(0);
            shown.push((cell, texts, widest));
        }
    }
    let needed: usize = shown.iter().map(|(.., width)| width + GAP.len()).sum();
    for _ in width + GAP.len()..needed {
        let widest = shown
            .iter_mut()
            .filter(|(cell, _, width)| {
                matches!(cell, Cell::Text(_) | Cell::Made(_)) && *width > NARROWEST
            })
            .max_by_key(|(.., width)| *width);
        let Some((.., width)) = widest else { break };
        *width -= 1;
    }
    let line = |row: usize| {
        let cells = shown.iter().enumerate().map(|(index, (cell, texts, width))| {
            let style = if row == 0 { Style::new().bold() } else { cell.style(&texts[row]) };
            let text = style.apply_to(truncate_str(&texts[row], *width, "…")).to_string();
            let width = if index + 1 == shown.len() { 0 } else { *width };
            pad_str(&text, width, Alignment::Left, None).into_owned()
        });
        cells.collect::<Vec<_>>().join(GAP).trim_end().to_owned()
    };
    (0..=records.len()).map(line).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_narrow_table_keeps_ids_and_shortens_text() {
        let columns = [
            Column("ID", Cell::Whole("/id")),
            Column("KEY", Cell::Text("/absent")),
            Column("SUMMARY", Cell::Text("/summary")),
            Column("CREATED", Cell::Age("/at")),
        ];
        let record = json!({"id": "0123456789abcdef", "summary": "日本\u{1b}[2J and much more", "at": "2027-01-02T09:00:00.000001Z"});
        let now = humantime::parse_rfc3339("2027-01-02T09:30:01Z").unwrap();
        let lines = lines(&columns, &[&record], 42, now);
        let lines: Vec<_> = lines.iter().map(|line| console::strip_ansi_codes(line)).collect();
        assert_eq!(
            lines,
            [
                "ID                SUMMARY          CREATED",
                "0123456789abcdef  日本\\u001b[2J …  30m ago"
            ]
        );
    }
}
