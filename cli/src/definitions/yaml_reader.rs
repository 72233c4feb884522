//! YAML, and so JSON, as JSON values that remember their lines.
//!
//! This works on the parser's events, because a YAML library's own values round large numbers
//! and turn a key such as `007` into 7.

use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag};
use serde_json::{Map, Value};
use waitpoint_validation::limits::{LARGE_BODY_BYTES, PAYLOAD_DEPTH};

use super::path_of;

/// A payload, and the definition around it.
const DEPTH: usize = PAYLOAD_DEPTH + 16;

/// The line of each field and item, by its path.
#[derive(Default)]
pub struct Lines(HashMap<String, usize>);

impl Lines {
    /// For a field that is missing, or came through an alias, the line of what encloses it.
    pub fn of(&self, mut path: &str) -> usize {
        while !path.is_empty() && !self.0.contains_key(path) {
            path = &path[..path.rfind(['.', '[']).unwrap_or(0)];
        }
        self.0.get(path).copied().unwrap_or(0)
    }
}

pub struct Parsed {
    pub value: Value,
    pub lines: Lines,
}

/// A line, and what is wrong there.
type Fault = (usize, String);

/// The documents of a text. A document that is a list counts as one for each item, and an empty one
/// as none. Reading stops at a fault, which comes with the documents before it.
pub fn read(text: &str) -> (Vec<Parsed>, Option<Fault>) {
    let mut reader = Reader {
        text,
        parser: Parser::new_from_str(text),
        anchors: HashMap::new(),
        copied_bytes: 0,
        lines: Lines::default(),
        documents: Vec::new(),
    };
    let fault = reader.stream().err();
    (reader.documents, fault)
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Value>,
    /// Aliases of aliases grow exponentially.
    copied_bytes: usize,
    lines: Lines,
    documents: Vec<Parsed>,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, usize), Fault> {
        match self.parser.next_event() {
            None => Ok((Event::stream_end(), 0)),
            Some(Ok((event, span))) => Ok((event, span.start.line())),
            Some(Err(error)) => {
                let line = error.marker().line();
                let advice = advice(self.text, line);
                Err((line, format!("this is not valid YAML: {}{advice}", error.info())))
            }
        }
    }

    fn stream(&mut self) -> Result<(), Fault> {
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(()),
                (event, line)
                    if event.is_node() && !matches!(event, Event::SequenceStart { .. }) =>
                {
                    self.lines = Lines(HashMap::from([(String::new(), line)]));
                    let value = self.node(event, line, "", 0)?;
                    if !value.is_null() {
                        self.documents
                            .push(Parsed { value, lines: std::mem::take(&mut self.lines) });
                    }
                }
                _ => {}
            }
        }
    }

    fn node(
        &mut self,
        event: Event,
        line: usize,
        path: &str,
        depth: usize,
    ) -> Result<Value, Fault> {
        if depth > DEPTH {
            return Err((line, format!("this is nested more than {DEPTH} deep")));
        }
        let (value, anchor, tag) = match event {
            Event::Scalar { value: text, style, anchor_id: anchor, tag, .. } => {
                (scalar(&text, style, tag.as_deref()), anchor, tag)
            }
            Event::SequenceStart { anchor_id: anchor, tag, .. } => {
                (self.list(path, depth)?, anchor, tag)
            }
            Event::MappingStart { anchor_id: anchor, tag, .. } => {
                (self.object(path, depth)?, anchor, tag)
            }
            Event::Alias { anchor_id: anchor, .. } => return self.alias(anchor, line, depth),
            _ => return Err((line, "a value is missing".to_owned())),
        };
        if let Some(tag) = tag.filter(|tag| !tag.is_yaml_core_schema()) {
            return Err((
                line,
                format!("{path} has the unknown tag {tag}; put text that begins with ! in quotes"),
            ));
        }
        if anchor != 0 {
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn alias(&mut self, anchor: usize, line: usize, depth: usize) -> Result<Value, Fault> {
        let value = self
            .anchors
            .get(&anchor)
            .ok_or((line, "this alias is inside its own anchor".to_owned()))?;
        self.copied_bytes += value.to_string().len();
        if self.copied_bytes > LARGE_BODY_BYTES || depth + depth_of(value) > DEPTH {
            return Err((line, "the aliases make this file too large".to_owned()));
        }
        Ok(value.clone())
    }

    fn list(&mut self, path: &str, depth: usize) -> Result<Value, Fault> {
        let mut items = Vec::new();
        loop {
            let (event, line) = self.next()?;
            if matches!(event, Event::SequenceEnd { .. }) {
                return Ok(items.into());
            }
            let path = format!("{path}[{}]", items.len());
            items.push(self.node(event, line, &path, depth + 1)?);
            self.lines.0.insert(path, line);
        }
    }

    fn object(&mut self, parent: &str, depth: usize) -> Result<Value, Fault> {
        let (mut fields, mut merged) = (Map::new(), Vec::new());
        loop {
            let (key, style, line) = match self.next()? {
                (Event::MappingEnd { .. }, _) => break,
                (Event::Scalar { value: key, style, .. }, line) => (key.into_owned(), style, line),
                (_, line) => {
                    return Err((
                        line,
                        "a field's name must be text; put text that begins with { in quotes"
                            .to_owned(),
                    ));
                }
            };
            let path = path_of(parent, &key);
            if fields.contains_key(&key) {
                let advice = match path.as_str() {
                    "kind" => {
                        "; put a line of --- between two definitions, and give a file resource's S3 or LOCAL as `type`"
                    }
                    _ => "",
                };
                return Err((
                    line,
                    format!("{path} is already on line {}{advice}", self.lines.of(&path)),
                ));
            }
            let (event, value_line) = self.next()?;
            match self.node(event, value_line, &path, depth + 1)? {
                value if key != "<<" || !is_plain(style) => drop(fields.insert(key, value)),
                Value::Array(several) => merged.extend(several.into_iter().map(|one| (line, one))),
                one => merged.push((line, one)),
            }
            self.lines.0.insert(path, line);
        }
        for (line, defaults) in merged {
            let Value::Object(defaults) = defaults else {
                return Err((line, "<< takes an alias of a mapping, or a list of them".to_owned()));
            };
            for (key, value) in defaults {
                fields.entry(key).or_insert(value);
            }
        }
        Ok(fields.into())
    }
}

/// The usual causes of a syntax error that are hard to see. It may be noticed a line late.
fn advice(text: &str, line: usize) -> &'static str {
    let near =
        |what| text.lines().take(line).skip(line.saturating_sub(2)).any(|near| near.contains(what));
    if near("\u{a0}") {
        "; replace the no-break space here or just above with an ordinary one"
    } else if near("${") {
        "; inside { } or [ ], put a ${…} in quotes"
    } else {
        ""
    }
}

fn is_plain(style: ScalarStyle) -> bool {
    matches!(style, ScalarStyle::Plain { .. })
}

fn depth_of(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth_of).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth_of).max().unwrap_or(0),
        _ => 0,
    }
}

/// Only what JSON would call a number is one, and `.5`: `007`, `+4930123` and `0x1F` are keys.
fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Value {
    if tag.map_or(!is_plain(style), |tag| tag.suffix() == "str") {
        return text.into();
    }
    let number = match text.split_once('.') {
        Some((sign @ ("" | "-"), fraction)) => format!("{sign}0.{fraction}").parse(),
        _ => text.parse(),
    };
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => number.map_or_else(|_| text.into(), Value::Number),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json_of(text: &str) -> String {
        let (documents, fault) = read(text);
        assert_eq!(fault, None);
        documents.iter().map(|document| document.value.to_string()).collect()
    }

    #[test]
    fn scalars_stay_as_written() {
        assert_eq!(
            json_of(
                "007: [007, no, 2027-01-02, 1.10, 123456789012345678901234567890, '1', !!str 2, .5, +49, ~, 12:30]"
            ),
            r#"{"007":["007","no","2027-01-02",1.10,123456789012345678901234567890,"1","2",0.5,"+49",null,"12:30"]}"#
        );
    }

    #[test]
    fn json_is_read_as_json_is() {
        let text = "[\r\n\t{\"a\":\"\\ud83d\\ude00\\/\",\"<<\":\t-1},\r\n\t{\"b\"\n:\"\u{85}\u{2028}\"}\r\n]";
        assert_eq!(json_of(text), "{\"a\":\"😀/\",\"<<\":-1}{\"b\":\"\u{85}\u{2028}\"}");
    }

    #[test]
    fn a_merge_gives_way_to_the_mappings_own_fields() {
        assert_eq!(
            json_of("a: &x {p: 1, q: 2}\nb: {<<: *x, p: 3}"),
            r#"{"a":{"p":1,"q":2},"b":{"p":3,"q":2}}"#
        );
    }

    #[test]
    fn a_missing_field_gets_the_line_of_its_parent() {
        let (documents, _) =
            read("---\n---\n# note\nsteps:\n  - name: a\n  - name: b\n    task: t\n");
        let lines = ["steps[1].task", "steps[1].sources[0].eventCode", "other"]
            .map(|path| documents[0].lines.of(path));
        assert_eq!(lines, [7, 6, 4]);
    }

    #[test]
    fn aliases_cannot_fill_the_memory() {
        let levels = (1..40).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
        let (_, fault) = read(&format!("k0: &a0 text\n{}", levels.collect::<String>()));
        assert!(fault.unwrap().1.contains("too large"));
    }
}
