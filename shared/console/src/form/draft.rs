//! What is typed in a form: a text for each input's name.

use std::collections::BTreeMap;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Draft(BTreeMap<String, String>);

pub fn row_name(list: &str, row: usize) -> String {
    format!("{list}[{row}]")
}

/// The hidden input that makes a row exist. It says which row of the original this was, if any.
pub fn origin_name(row: &str) -> String {
    format!("{row}#origin")
}

impl Draft {
    /// The values of a name that is sent more than once become lines.
    pub fn parse(body: &[u8]) -> Self {
        let mut draft = Self::default();
        for (name, value) in form_urlencoded::parse(body) {
            let text = draft.0.entry(name.into_owned()).or_default();
            if !text.is_empty() && !value.is_empty() {
                text.push('\n');
            }
            text.push_str(&value.replace("\r\n", "\n"));
        }
        draft
    }

    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn set(&mut self, name: &str, text: impl Into<String>) {
        self.0.insert(name.to_owned(), text.into());
    }

    /// The names of a list's rows.
    pub fn rows(&self, list: &str) -> Vec<String> {
        let names = (0..).map(|row| row_name(list, row));
        names.take_while(|row| self.0.contains_key(&origin_name(row))).collect()
    }

    pub fn origin(&self, row: &str) -> Option<usize> {
        self.get(&origin_name(row)).parse().ok()
    }

    /// Gives the row's name.
    pub fn add_row(&mut self, list: &str, origin: Option<usize>) -> String {
        let row = row_name(list, self.rows(list).len());
        self.set(&origin_name(&row), origin.map(|origin| origin.to_string()).unwrap_or_default());
        row
    }

    /// Gives the name of the list's own button, which takes the focus.
    pub fn remove_row(&mut self, list: &str, gone: usize) -> String {
        self.renumber(list, |row| (row != gone).then(|| row - usize::from(row > gone)));
        format!("{list}#add")
    }

    /// Swaps a row with the one above, and gives its new name.
    pub fn raise_row(&mut self, list: &str, lower: usize) -> String {
        let upper = lower.saturating_sub(1);
        self.renumber(list, |row| match row {
            _ if row == lower => Some(upper),
            _ if row == upper => Some(lower),
            _ => Some(row),
        });
        row_name(list, upper)
    }

    fn renumber(&mut self, list: &str, place: impl Fn(usize) -> Option<usize>) {
        let rename = |(name, text): (String, String)| {
            let inside = name.strip_prefix(list).and_then(|rest| rest.strip_prefix('['));
            match inside.and_then(|rest| rest.split_once(']')) {
                Some((row, rest)) => Some((row_name(list, place(row.parse().ok()?)?) + rest, text)),
                None => Some((name, text)),
            }
        };
        self.0 = std::mem::take(&mut self.0).into_iter().filter_map(rename).collect();
    }
}
