//! `${env:NAME}`: how a file names a secret without holding it.

use serde_json::Value;
use waitpoint_validation::FieldError;
use waitpoint_yaml::Place;

use crate::output::plain;

const OPENING: &str = "${env:";
/// Stands for the text `${env:` itself.
const ESCAPED: &str = "${env::";

/// The values that were put into one document, each with the expression that stood for it.
#[derive(Default)]
pub struct Variables(Vec<(String, String)>);

impl Variables {
    pub fn substitute(document: &mut Value) -> (Self, Vec<FieldError>) {
        let (mut used, mut errors) = (Vec::new(), Vec::new());
        each_text(document, &mut Place::default(), &mut |field, text| match value_of(text) {
            Ok(Some(value)) => used.push((std::mem::replace(text, value.clone()), value)),
            Ok(None) => *text = text.replace(ESCAPED, OPENING),
            Err(message) => errors.push(FieldError { field: field.to_owned(), message }),
        });
        (Self(used), errors)
    }

    /// A message of the server's, which may quote what it was sent.
    pub fn hidden_in(&self, message: &str) -> String {
        self.0.iter().fold(message.to_owned(), |message, (expression, value)| {
            message.replace(value, expression)
        })
    }

    /// Puts the expressions back, for the fields that the server does not know to be secret.
    /// What such a field held before is likely to be a secret too.
    pub fn hide(&self, mut before: Option<&mut Value>, after: &mut Value) {
        match after {
            Value::Object(fields) => {
                for (field, value) in fields {
                    self.hide(before.as_mut().and_then(|before| before.get_mut(field)), value);
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.hide(before.as_mut().and_then(|before| before.get_mut(index)), item);
                }
            }
            _ => {
                let Some((expression, _)) = self.0.iter().find(|(_, value)| *value == plain(after))
                else {
                    return;
                };
                if let Some(before) = before.filter(|before| !before.is_null()) {
                    *before = if before == after { expression } else { "<another value>" }.into();
                }
                *after = expression.as_str().into();
            }
        }
    }
}

/// Keeps stored text from being read as a variable when an export is applied.
pub fn escape(document: &mut Value) {
    each_text(document, &mut Place::default(), &mut |_, text| {
        *text = text.replace(OPENING, ESCAPED)
    });
}

fn value_of(text: &str) -> Result<Option<String>, String> {
    if !text.replace(ESCAPED, "").contains(OPENING) {
        return Ok(None);
    }
    let is_name = |name: &&str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let name = text.strip_prefix(OPENING).and_then(|rest| rest.strip_suffix('}')).filter(is_name);
    let name =
        name.ok_or("can use ${env:NAME} only as its whole value; put all of it in the variable")?;
    // A file of variables with Windows line ends leaves a carriage return on each.
    match std::env::var(name).map(|value| value.trim_end_matches(['\r', '\n']).to_owned()) {
        Ok(value) if !value.is_empty() => Ok(Some(value)),
        Ok(_) => Err(format!("needs the environment variable {name}, which is empty")),
        Err(std::env::VarError::NotPresent) => {
            Err(format!("needs the environment variable {name}, which is not set"))
        }
        Err(_) => Err(format!("needs the environment variable {name}, which is not UTF-8")),
    }
}

fn each_text(value: &mut Value, place: &mut Place, visit: &mut impl FnMut(&str, &mut String)) {
    match value {
        Value::String(text) => visit(place.path(), text),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                place.enter_item(index);
                each_text(item, place, visit);
                place.leave();
            }
        }
        Value::Object(fields) => {
            for (field, value) in fields {
                place.enter_field(field);
                each_text(value, place, visit);
                place.leave();
            }
        }
        _ => {}
    }
}
