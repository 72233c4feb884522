//! An RFC 9535 JSONPath whose cost is bounded before it ever meets a payload.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use serde_json_path::JsonPath;

use super::compiled;
use crate::limits::{PATH_NESTING, PATH_WEIGHT};

#[derive(Debug, Clone)]
pub struct Path {
    text: String,
    compiled: Arc<JsonPath>,
    weight: usize,
}

impl Path {
    pub fn compile(text: &str) -> Result<Self, String> {
        let skeleton = skeleton(text);
        let (several, searches) = (
            !is_single(&skeleton[skeleton.find('$').map_or(0, |root| root + 1)..]),
            skeleton.matches(",')").count(),
        );
        let weight = weigh(&skeleton)? * if several { 8 } else { 1 } * (1 + 7 * searches);
        Ok(Self { text: text.to_owned(), compiled: compiled::path(text)?, weight })
    }

    pub fn select<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        self.compiled.query(value).all()
    }

    /// About what it costs, where a path to one value costs 1.
    pub(crate) fn weight(&self) -> usize {
        self.weight
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}

/// The path with each quoted text reduced to one `'`, and without white space.
fn skeleton(text: &str) -> String {
    let mut chars = text.chars();
    let mut kept = String::new();
    while let Some(next) = chars.next() {
        if let quote @ ('\'' | '"') = next {
            while let Some(inner) = chars.next().filter(|inner| *inner != quote) {
                if inner == '\\' {
                    chars.next();
                }
            }
            kept.push('\'');
        } else if !next.is_whitespace() {
            kept.push(next);
        }
    }
    kept
}

/// About how many times over the path can visit a payload. Unions multiply, since each selects
/// its values again: `$[*,*][*,*]…` doubles at every step.
fn weigh(skeleton: &str) -> Result<usize, String> {
    let descents = skeleton.matches("..").count();
    if descents > 1 {
        return Err("may hold only one ..".to_owned());
    }
    let mut weight = if descents == 1 { 4_usize } else { 1 };
    let mut open: Vec<usize> = Vec::new();
    for (at, next) in skeleton.char_indices() {
        let rest = &skeleton[at + next.len_utf8()..];
        match (next, open.last_mut()) {
            ('[' | '(', _) => open.push(1),
            (']' | ')', _) => weight = weight.saturating_mul(open.pop().unwrap_or(1)),
            (',', Some(selectors)) => *selectors += 1,
            ('$', Some(_)) if !is_single(rest) => {
                return Err(
                    "may use $ inside a selector only for a single value; use @ instead".to_owned()
                );
            }
            _ => {}
        }
        if open.len() > PATH_NESTING {
            return Err(format!("nests brackets over {PATH_NESTING} deep"));
        }
    }
    if skeleton.matches("match(").count() + skeleton.matches("search(").count()
        != skeleton.matches(",')").count()
    {
        return Err("must give match() and search() their pattern as quoted text".to_owned());
    }
    if weight > PATH_WEIGHT {
        return Err("selects the same values too many times over; use fewer unions".to_owned());
    }
    Ok(weight)
}

/// Whether the query that begins here selects at most one value.
fn is_single(query: &str) -> bool {
    let mut in_brackets = false;
    for next in query.replace("..", "*").chars() {
        match next {
            '*' | '?' | ':' => return false,
            ',' if in_brackets => return false,
            '[' => in_brackets = true,
            ']' if in_brackets => in_brackets = false,
            ']' | ')' | ',' | '=' | '!' | '<' | '>' | '&' | '|' => break,
            _ => {}
        }
    }
    true
}
