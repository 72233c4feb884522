//! One definition as a file has it: `kind`, `name`, and the fields of its PUT.

use serde_json::{Map, Value};
use waitpoint_validation::{FieldError, Name};

use super::variables::{self, Variables};
use super::yaml_reader::{Lines, Parsed};
use super::{Flaw, Kind};
use crate::output::plain;

/// A file resource has a `kind` of its own in the API, which a document calls this.
const INNER_KIND: &str = "type";
const READ_ONLY: [&str; 7] =
    ["name", "id", "createdAt", "updatedAt", "version", "publishedVersion", "status"];

pub struct Document {
    pub kind: Kind,
    pub name: Name,
    pub body: Value,
    /// Whether it is a task whose version should be the one that runs.
    pub publish: bool,
    pub(super) variables: Variables,
    pub file: String,
    lines: Lines,
    /// The fields whose variable is missing. The server's view of them would only confuse.
    unfilled: Vec<String>,
}

impl Document {
    /// `None` if not even its kind and name can be told.
    pub(super) fn read(file: &str, parsed: Parsed, flaws: &mut Vec<Flaw>) -> Option<Self> {
        let Parsed { mut value, lines } = parsed;
        let mut complain = |field: &str, message: &str| {
            flaws.push(Flaw::new(file, lines.of(field), format!("{field} {message}").trim_start()));
        };
        let Some(fields) = value.as_object_mut() else {
            complain("", "this is not a definition; one begins like `kind: task`");
            return None;
        };
        let kind = take::<Kind>(fields, "kind").inspect_err(|message| complain("kind", message));
        let name = take::<Name>(fields, "name").inspect_err(|message| complain("name", message));
        let (kind, name) = (kind.ok()?, name.ok()?);
        let mut publish = kind == Kind::Task;
        if publish
            && let Some(published) = fields.shift_remove("published").filter(|flag| !flag.is_null())
        {
            match plain(&published).to_lowercase().parse() {
                Ok(published) => publish = published,
                Err(_) => complain("published", "must be true or false"),
            }
        }
        if kind == Kind::FileResource
            && let Some(inner) = fields.shift_remove(INNER_KIND)
        {
            fields.insert("kind".to_owned(), inner);
        }
        let (variables, errors) = Variables::substitute(&mut value);
        errors.iter().for_each(|error| complain(&error.field, &error.message));
        let unfilled = errors.into_iter().map(|error| error.field).collect();
        Some(Self {
            kind,
            name,
            body: value,
            publish,
            variables,
            file: file.to_owned(),
            lines,
            unfilled,
        })
    }

    pub fn line(&self) -> usize {
        self.lines.of("")
    }

    /// A complaint about the field at `path`, or with `""` about the whole.
    pub(super) fn flaw(&self, path: &str, message: &str) -> Flaw {
        let said = format!("{path} {}", self.variables.hidden_in(message));
        Flaw::new(
            &self.file,
            self.lines.of(path),
            format!("{} {}: {}", self.kind, self.name, said.trim_start()),
        )
    }

    pub(super) fn refusal(&self, error: &FieldError) -> Option<Flaw> {
        let path = if error.field == "kind" { INNER_KIND } else { &error.field };
        (!self.unfilled.contains(&error.field)).then(|| self.flaw(path, &error.message))
    }
}

fn take<T: std::str::FromStr<Err = String>>(
    fields: &mut Map<String, Value>,
    field: &str,
) -> Result<T, String> {
    match fields.shift_remove(field).unwrap_or_default() {
        Value::Null => Err("is required".to_owned()),
        Value::String(text) => text.parse(),
        Value::Number(number) => number.to_string().parse(),
        _ => Err("must be text; put it in quotes".to_owned()),
    }
}

/// The fields of a definition that a file may give, under the names that it gives them.
pub fn written_fields(definition: Value) -> Map<String, Value> {
    let Value::Object(fields) = definition else { return Map::new() };
    let written = fields
        .into_iter()
        .filter(|(field, value)| !value.is_null() && !READ_ONLY.contains(&field.as_str()));
    written
        .map(|(field, value)| (if field == "kind" { INNER_KIND.to_owned() } else { field }, value))
        .collect()
}

/// The document that, applied, leaves a stored definition as it is.
pub fn exported(kind: Kind, stored: Value) -> Value {
    let mut document = Map::from_iter([
        ("kind".to_owned(), kind.word().into()),
        ("name".to_owned(), stored[kind.name_field()].clone()),
    ]);
    if kind == Kind::Task && stored["version"] != stored["publishedVersion"] {
        document.insert("published".to_owned(), false.into());
    }
    document.extend(written_fields(stored));
    let mut document = document.into();
    variables::escape(&mut document);
    document
}
