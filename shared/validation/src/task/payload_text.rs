//! A payload typed into a form: JSON as text, with expressions inside or outside its strings.
//!
//! It is parsed before any expression is filled in, so that no value can change its structure.

use serde_json::Value;

use crate::Json;
use crate::template::{Piece, pieces};

pub(super) fn parse(text: &str) -> Result<Value, String> {
    let parsed = Json::parse(text.as_bytes())
        .or_else(|_| Json::parse(quote_bare_expressions(text).as_bytes()));
    parsed.map(|json| json.to_value()).map_err(|invalid| {
        format!(
            "is text, so it must hold JSON or be one whole expression; it {}",
            invalid.errors()[0].message
        )
    })
}

/// `{"n": ${input.n}}` becomes `{"n": "${input.n}"}`, which keeps the value's type all the same.
fn quote_bare_expressions(text: &str) -> String {
    let (mut quoted, mut in_string, mut escaped) = (String::new(), false, false);
    for piece in pieces(text) {
        match piece {
            Piece::Expression(path) if in_string => quoted.extend(["${", path, "}"]),
            Piece::Expression(path) => quoted.push_str(Json::of(&format!("${{{path}}}")).text()),
            Piece::Text(text) => {
                for next in text.chars() {
                    in_string ^= next == '"' && !escaped;
                    escaped = next == '\\' && !escaped;
                }
                quoted.push_str(&text.replace("${", "$${"));
            }
        }
    }
    quoted
}
