//! From the parser's events to documents.

use std::borrow::Cow;
use std::collections::HashMap;

use granit_parser::{Event, Parser, StrInput};
use serde_json::{Map, Value};
use waitpoint_validation::Json;
use waitpoint_validation::limits::{BODY_BYTES, LARGE_BODY_BYTES, PAYLOAD_DEPTH};

use crate::scalar::{is_plain, scalar};
use crate::{Lines, Place};

/// A payload, and the definition around it.
const DEPTH: usize = PAYLOAD_DEPTH + 16;

pub struct Parsed {
    pub value: Value,
    pub lines: Lines,
}

/// A line, and what is wrong there.
pub type Fault = (usize, String);

/// The documents of a text. A document that is a list counts as one for each item, and an empty one
/// as none. Reading stops at a fault, which comes with the documents before it.
pub fn read(text: &str) -> (Vec<Parsed>, Option<Fault>) {
    // The parser takes a zero byte for the end of the text, and would drop the rest in silence.
    if let Some(zero) = text.find('\0') {
        let line = 1 + text[..zero].matches('\n').count();
        return (Vec::new(), Some((line, "this holds a zero byte; save it as UTF-8".to_owned())));
    }
    // Files that were joined each keep their byte-order mark.
    let text = &fit_for_yaml(text).replace("\n\u{feff}", "\n");
    // YAML's own limit on a key is 1,024 characters, and JSON has none.
    let options = granit_parser::options! { simple_key_max_lookahead: BODY_BYTES };
    let mut reader = Reader {
        text,
        parser: Parser::new_from_str_with_options(text, options),
        anchors: HashMap::new(),
        copied_bytes: 0,
        place: Place::default(),
        lines: Lines::default(),
        documents: Vec::new(),
    };
    let fault = reader.stream().err();
    (reader.documents, fault)
}

/// A JSON string may hold a few characters as they are that YAML takes only as escapes.
fn fit_for_yaml(text: &str) -> Cow<'_, str> {
    let barred = |next| matches!(next, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}');
    if !text.contains(barred) || Json::parse(text.as_bytes()).is_err() {
        return text.into();
    }
    let escaped = |next: char| match barred(next) {
        true => format!("\\u{:04x}", u32::from(next)),
        false => next.into(),
    };
    text.chars().map(escaped).collect::<String>().into()
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// Each anchored value, with its size.
    anchors: HashMap<usize, (Value, usize)>,
    /// Aliases of aliases grow exponentially.
    copied_bytes: usize,
    place: Place,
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
                    self.lines = Lines::default();
                    self.lines.note(&self.place, line);
                    let value = self.node(event, line)?;
                    if !value.is_null() {
                        let lines = std::mem::take(&mut self.lines);
                        self.documents.push(Parsed { value, lines });
                    }
                }
                _ => {}
            }
        }
    }

    fn node(&mut self, event: Event, line: usize) -> Result<Value, Fault> {
        if self.place.depth() > DEPTH {
            return Err(too_deep(line));
        }
        let (value, anchor, tag) = match event {
            Event::Scalar { value: text, style, anchor_id, tag, .. } => {
                (scalar(&text, style, tag.as_deref()), anchor_id, tag)
            }
            Event::SequenceStart { anchor_id, tag, .. } => (self.list()?, anchor_id, tag),
            Event::MappingStart { anchor_id, tag, .. } => (self.object()?, anchor_id, tag),
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, line),
            _ => return Err((line, "a value is missing".to_owned())),
        };
        if let Some(tag) = tag.filter(|tag| !tag.is_yaml_core_schema()) {
            let (path, advice) = (self.place.path(), "put text that begins with ! in quotes");
            return Err((line, format!("{path} has the unknown tag {tag}; {advice}")));
        }
        if anchor != 0 {
            let bytes = value.to_string().len();
            self.copy(bytes, line)?;
            self.anchors.insert(anchor, (value.clone(), bytes));
        }
        Ok(value)
    }

    fn alias(&mut self, anchor: usize, line: usize) -> Result<Value, Fault> {
        let unfinished = || (line, "an alias must follow the whole value that it names".to_owned());
        let (value, bytes) = self.anchors.get(&anchor).cloned().ok_or_else(unfinished)?;
        self.copy(bytes, line)?;
        if self.place.depth() + depth_of(&value) > DEPTH { Err(too_deep(line)) } else { Ok(value) }
    }

    fn copy(&mut self, bytes: usize, line: usize) -> Result<(), Fault> {
        self.copied_bytes += bytes;
        if self.copied_bytes > LARGE_BODY_BYTES {
            let limit = format!("they may copy {LARGE_BODY_BYTES} bytes");
            return Err((line, format!("anchors and aliases make this file too large; {limit}")));
        }
        Ok(())
    }

    fn list(&mut self) -> Result<Value, Fault> {
        let mut items = Vec::new();
        loop {
            let (event, line) = self.next()?;
            if matches!(event, Event::SequenceEnd { .. }) {
                return Ok(items.into());
            }
            self.place.enter_item(items.len());
            self.lines.note(&self.place, line);
            items.push(self.node(event, line)?);
            self.place.leave();
        }
    }

    fn object(&mut self) -> Result<Value, Fault> {
        let (mut fields, mut merged) = (Map::new(), Vec::new());
        loop {
            let (key, style, line) = match self.next()? {
                (Event::MappingEnd { .. }, _) => break,
                (Event::Scalar { value: key, style, .. }, line) => (key.into_owned(), style, line),
                (_, line) => {
                    let rule = "a field's name must be text; put text that begins with { in quotes";
                    return Err((line, rule.to_owned()));
                }
            };
            self.place.enter_field(&key);
            if fields.contains_key(&key) {
                return Err((line, self.repeated()));
            }
            self.lines.note(&self.place, line);
            let (event, value_line) = self.next()?;
            match self.node(event, value_line)? {
                value if key != "<<" || !is_plain(style) => drop(fields.insert(key, value)),
                Value::Array(several) => merged.extend(several.into_iter().map(|one| (line, one))),
                one => merged.push((line, one)),
            }
            self.place.leave();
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

    fn repeated(&self) -> String {
        let path = self.place.path();
        let advice = match path {
            "kind" => {
                "; put a line of --- between two definitions, \
                and give a file resource's S3 or LOCAL as `type`"
            }
            _ => "",
        };
        format!("{path} is already on line {}{advice}", self.lines.of(path))
    }
}

fn too_deep(line: usize) -> Fault {
    (line, format!("this is nested more than {DEPTH} deep"))
}

/// The usual causes of a syntax error that are hard to see. It may be noticed a line late.
fn advice(text: &str, line: usize) -> &'static str {
    let near =
        |what| text.lines().take(line).skip(line.saturating_sub(2)).any(|near| near.contains(what));
    if near("\u{a0}") {
        "; replace the no-break space here or just above with an ordinary one"
    } else if near("```") {
        "; remove the ``` lines around it"
    } else if near("${") {
        "; inside { } or [ ], put a ${…} in quotes"
    } else {
        ""
    }
}

fn depth_of(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth_of).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth_of).max().unwrap_or(0),
        _ => 0,
    }
}
