//! From a document to a form's texts, and back. Pure.

use serde_json::{Map, Value};
use waitpoint_validation::template::as_text;
use waitpoint_validation::{FieldError, Invalid, Json};

use super::field::path;
use super::{Draft, Field, Input, filter, flattened};

pub fn fill(draft: &mut Draft, fields: &'static [Field], object: &str, original: &Value) {
    for field in flattened(fields) {
        let (name, value) = (path(object, field.key), &original[field.key]);
        match field.input {
            Input::Object(inner) => fill(draft, inner, &name, value),
            Input::Filter => fill(draft, filter::FIELDS, &name, &filter::unfold(value)),
            Input::Switch(_, chosen) => draft.set(&name, chosen(original)),
            Input::Rows(_, inner) => {
                for (origin, item) in value.as_array().into_iter().flatten().enumerate() {
                    let row = draft.add_row(&name, Some(origin));
                    fill(draft, inner, &row, item);
                }
                if field.required && value.is_null() {
                    let row = draft.add_row(&name, None);
                    fill(draft, inner, &row, value);
                }
            }
            _ => draft.set(&name, text_of(field, original.get(field.key))),
        }
    }
}

fn parse(text: &str) -> Result<Value, Invalid> {
    Json::parse(text.as_bytes()).map(|json| json.to_value())
}

/// What an input shows for a value, in the form in which a browser sends it back.
fn text_of(field: &Field, value: Option<&Value>) -> String {
    let Some(value) = value else { return field.default.to_owned() };
    let one_line = |text: String| text.replace(['\r', '\n'], "");
    match (field.input, value) {
        (Input::Literal, Value::String(text))
            if !text.trim().is_empty() && !text.contains(['\r', '\n']) && parse(text).is_err() =>
        {
            text.clone()
        }
        (Input::Literal, _) => value.to_string(),
        (_, Value::Null) => field.default.to_owned(),
        (Input::JsonOrText, Value::String(text)) => text.replace("\r\n", "\n"),
        (Input::Json | Input::JsonOrText, _) => format!("{value:#}"),
        (Input::Lines | Input::Ticks(_) | Input::Approvers, Value::Array(items)) => {
            items.iter().map(as_text).collect::<Vec<_>>().join("\n")
        }
        _ => one_line(as_text(value)),
    }
}

fn value_of(field: &Field, text: &str) -> Result<Option<Value>, Invalid> {
    let list = |separators: &[char]| {
        text.split(separators).map(str::trim).filter(|item| !item.is_empty()).collect()
    };
    Ok(Some(match field.input {
        // An empty list is not a missing one: a missing `allow.eventCodes` allows everything.
        Input::Lines | Input::Ticks(_) => list(&['\n']),
        _ if text.trim().is_empty() => return Ok(None),
        Input::Approvers => list(&['\n', ',']),
        Input::Number => text.trim().parse::<u64>().map_or_else(|_| text.into(), Value::from),
        Input::Flag => text.parse::<bool>().map_or_else(|_| text.into(), Value::from),
        Input::Json => parse(text)?,
        Input::JsonOrText => {
            parse(text).ok().filter(|value| !value.is_string()).unwrap_or_else(|| text.into())
        }
        Input::Literal => parse(text).unwrap_or_else(|_| text.into()),
        _ => text.into(),
    }))
}

pub fn read(draft: &Draft, fields: &'static [Field], original: &Value) -> Result<Value, Invalid> {
    let mut reader = Reader { draft, errors: Vec::new() };
    let document = reader.object(fields, "", original);
    Invalid::check(reader.errors).map(|()| document.into())
}

struct Reader<'a> {
    draft: &'a Draft,
    errors: Vec<FieldError>,
}

impl Reader<'_> {
    fn object(
        &mut self,
        fields: &'static [Field],
        name: &str,
        original: &Value,
    ) -> Map<String, Value> {
        let mut object = original.as_object().cloned().unwrap_or_default();
        self.apply(fields, name, &mut object);
        object
    }

    fn apply(&mut self, fields: &'static [Field], name: &str, object: &mut Map<String, Value>) {
        for field in fields {
            if !field.is_shown(self.draft, name) {
                if field.condition.is_some_and(|condition| condition.drops) {
                    for hidden in flattened(std::slice::from_ref(field)) {
                        object.shift_remove(hidden.key);
                    }
                }
            } else if let Input::Section(inner) | Input::More(inner) = field.input {
                self.apply(inner, name, object);
            } else {
                match self.value(field, &path(name, field.key), object.get(field.key)) {
                    Some(value) => object.insert(field.key.to_owned(), value),
                    None => object.shift_remove(field.key),
                };
            }
        }
    }

    fn value(&mut self, field: &Field, name: &str, original: Option<&Value>) -> Option<Value> {
        let was = original.unwrap_or(&Value::Null);
        match field.input {
            Input::Switch(..) => None,
            Input::Object(inner) => {
                let object = self.object(inner, name, was);
                (!object.is_empty() || field.required).then(|| object.into())
            }
            Input::Filter => {
                let before = filter::unfold(was);
                let after = filter::fold(&self.object(filter::FIELDS, name, &before).into());
                if after == filter::fold(&before) { original.cloned() } else { after }
            }
            Input::Rows(_, inner) => {
                let names = self.draft.rows(name);
                let each = |row: String| {
                    let was = self.draft.origin(&row).map_or(&Value::Null, |origin| &was[origin]);
                    Value::from(self.object(inner, &row, was))
                };
                let rows: Vec<_> = names.into_iter().map(each).collect();
                (!rows.is_empty() || original.is_some()).then(|| rows.into())
            }
            _ => self.typed(field, name, original),
        }
    }

    fn typed(&mut self, field: &Field, name: &str, original: Option<&Value>) -> Option<Value> {
        let text = match (field.input, self.draft.get(name)) {
            (Input::Flag, "") => "false",
            (_, text) => text,
        };
        if text == text_of(field, original) && (original.is_some() || !field.required) {
            return original.cloned();
        }
        value_of(field, text).unwrap_or_else(|invalid| {
            self.errors.extend_from_slice(invalid.renamed(|_| name.to_owned()).errors());
            None
        })
    }
}
