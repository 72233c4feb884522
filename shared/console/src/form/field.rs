//! How a form's fields are described.

use serde_json::Value;

use super::{Catalog, Draft, filter};

/// Each is a value and its label.
pub type Options = &'static [(&'static str, &'static str)];

#[derive(Clone, Copy)]
pub enum Input {
    Text,
    /// Text that needs the whole width.
    LongText,
    /// Text, with the names of existing definitions to choose from.
    Name(Catalog),
    /// A path in the file resource that the sibling field with this key names.
    Folder(&'static str),
    Number,
    Flag,
    Choice(Options),
    /// A choice that is not saved. The function reads it off the object.
    Switch(Options, fn(&Value) -> &'static str),
    /// A list of texts, one a line.
    Lines,
    Ticks(Options),
    Approvers,
    Json,
    /// JSON, or else text for the engine to make sense of.
    JsonOrText,
    /// One line that is JSON if it can be, and otherwise text.
    Literal,
    Filter,
    Object(&'static [Field]),
    /// A list of objects, each called by this noun.
    Rows(&'static str, &'static [Field]),
    /// Fields of the enclosing object, under a heading if it has a label.
    Section(&'static [Field]),
    /// The same, folded away until one of them is used.
    More(&'static [Field]),
}

#[derive(Clone, Copy)]
pub struct Field {
    pub key: &'static str,
    pub label: &'static str,
    pub input: Input,
    pub help: &'static str,
    /// What a new form shows. Unless the field is required, it is what the engine assumes.
    pub default: &'static str,
    pub required: bool,
    pub condition: Option<Condition>,
}

/// A field shows only while its sibling `key` has one of `values`.
#[derive(Clone, Copy)]
pub struct Condition {
    pub key: &'static str,
    pub values: &'static [&'static str],
    /// Whether its saved value goes when it is hidden, because the engine would refuse it.
    pub drops: bool,
}

pub const fn field(key: &'static str, label: &'static str, input: Input) -> Field {
    let default = if matches!(input, Input::Flag) { "false" } else { "" };
    Field { key, label, input, help: "", default, required: false, condition: None }
}

pub const fn section(label: &'static str, fields: &'static [Field]) -> Field {
    field("", label, Input::Section(fields))
}

pub const fn more(label: &'static str, fields: &'static [Field]) -> Field {
    field("", label, Input::More(fields))
}

impl Field {
    pub const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    pub const fn default(self, default: &'static str) -> Self {
        Self { default, ..self }
    }

    pub const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub const fn when(self, key: &'static str, values: &'static [&'static str]) -> Self {
        Self { condition: Some(Condition { key, values, drops: false }), ..self }
    }

    pub const fn only_when(self, key: &'static str, values: &'static [&'static str]) -> Self {
        Self { condition: Some(Condition { key, values, drops: true }), ..self }
    }

    pub(super) fn is_shown(&self, draft: &Draft, object: &str) -> bool {
        self.condition.is_none_or(|Condition { key, values, .. }| {
            // A box that is not ticked sends nothing.
            let chosen = Some(draft.get(&path(object, key))).filter(|text| !text.is_empty());
            values.contains(&chosen.unwrap_or("false"))
        })
    }

    pub(super) fn inner(&self) -> &'static [Field] {
        match self.input {
            Input::Object(fields)
            | Input::Rows(_, fields)
            | Input::Section(fields)
            | Input::More(fields) => fields,
            Input::Filter => filter::FIELDS,
            _ => &[],
        }
    }
}

pub(super) fn path(object: &str, key: &str) -> String {
    if object.is_empty() { key.to_owned() } else { format!("{object}.{key}") }
}

/// The fields of one object, taken out of their sections.
pub fn flattened(fields: &'static [Field]) -> Vec<&'static Field> {
    let each = |field: &'static Field| match field.input {
        Input::Section(inner) | Input::More(inner) => flattened(inner),
        _ => vec![field],
    };
    fields.iter().flat_map(each).collect()
}

/// The field behind an input's name.
pub(super) fn field_at(fields: &'static [Field], name: &str) -> Option<&'static Field> {
    let (first, rest) = name.split_once('.').unwrap_or((name, ""));
    let key = first.split('[').next()?;
    let field = flattened(fields).into_iter().find(|field| field.key == key)?;
    if rest.is_empty() { Some(field) } else { field_at(field.inner(), rest) }
}
