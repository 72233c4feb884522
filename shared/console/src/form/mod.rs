//! Forms that edit a JSON document, described once as a list of fields.
//!
//! An input is named by its path in the document, which is also how the engine names a bad field.
//! The form carries the document that it began with: whatever it does not show, and whatever was
//! not touched, is saved exactly as it was.

mod catalog;
mod convert;
mod draft;
mod field;
mod filter;
mod inputs;
mod sheet;

use http::StatusCode;
use maud::{Markup, html};
use serde_json::Value;
use waitpoint_engine::Error;
use waitpoint_http::Problem;
use waitpoint_validation::{Invalid, Json};

pub use catalog::Catalog;
use catalog::{Browsing, Catalogs};
pub use draft::Draft;
pub use field::*;
use sheet::Sheet;

use crate::visit::Visit;

/// The name of the button that was pressed.
const COMMAND: &str = "do";
const ORIGINAL: &str = "#original";

pub struct Form {
    fields: &'static [Field],
    original: Value,
    draft: Draft,
    problem: Option<Problem>,
    /// The start of the name of the input that gets the focus.
    focus: Option<String>,
    browsing: Option<Browsing>,
}

impl Form {
    pub fn of(fields: &'static [Field], original: Value) -> Self {
        let mut draft = Draft::default();
        convert::fill(&mut draft, fields, "", &original);
        Self { fields, original, draft, problem: None, focus: None, browsing: None }
    }

    pub fn posted(fields: &'static [Field], visit: &Visit) -> Result<Self, Invalid> {
        let original = match visit.posted.get(ORIGINAL) {
            "" => Value::Null,
            text => Json::parse(text.as_bytes())?.to_value(),
        };
        Ok(Self { draft: visit.posted.clone(), ..Self::of(fields, original) })
    }

    pub fn command(&self) -> &str {
        self.draft.get(COMMAND)
    }

    /// Carries out a button that changes only the form, and says whether it was such a button.
    pub async fn rearrange(&mut self, visit: &Visit<'_>) -> bool {
        let command = self.command().to_owned();
        let Some((verb, rest)) = command.split_once(' ') else { return command == "refresh" };
        let (name, argument) = rest.split_once(' ').unwrap_or((rest, ""));
        self.focus = Some(match (verb, argument.parse::<usize>()) {
            ("add", _) => self.add_row(name),
            ("remove", Ok(row)) => self.draft.remove_row(name, row),
            ("raise", Ok(row)) => self.draft.raise_row(name, row),
            _ => {
                if !argument.is_empty() {
                    self.draft.set(name, argument);
                }
                let input = field_at(self.fields, name).map(|field| field.input);
                if let ("browse", Some(Input::Folder(resource))) = (verb, input) {
                    self.browsing = Some(Browsing::open(visit, &self.draft, name, resource).await);
                }
                name.to_owned()
            }
        });
        true
    }

    fn add_row(&mut self, list: &str) -> String {
        let row = self.draft.add_row(list, None);
        let fields = field_at(self.fields, list).map_or(&[][..], Field::inner);
        convert::fill(&mut self.draft, fields, &row, &Value::Null);
        row
    }

    pub fn document(&self) -> Result<Value, Invalid> {
        convert::read(&self.draft, self.fields, &self.original)
    }

    /// Keeps what was typed, and shows why it was not taken.
    pub fn refuse(&mut self, visit: &Visit, error: Error) {
        let mut problem = Problem::from(error);
        problem.log(visit.call.request_id);
        problem.errors.iter_mut().for_each(|error| error.field = filter::input_name(&error.field));
        self.problem = Some(problem);
    }

    pub fn status(&self) -> StatusCode {
        self.problem.as_ref().map_or(StatusCode::OK, |problem| problem.code.status())
    }

    /// `first` are fields that are no part of the document. Each button is a command and a label;
    /// Enter presses the first.
    pub async fn render(
        &self,
        visit: &Visit<'_>,
        first: &'static [Field],
        buttons: &[(&str, &str)],
    ) -> Result<Markup, Error> {
        let catalogs = Catalogs::load(visit, self.fields).await?;
        let sheet = Sheet::new(self, &catalogs);
        let inputs =
            html! { (sheet.fields(first, "", true)) (sheet.fields(self.fields, "", true)) };
        Ok(html! {
            form #editor.editor method="post" action=(visit.address_without(&[])) autocomplete="off" {
                button name=(COMMAND) value=(buttons[0].0) hidden {}
                (visit.form_fields())
                input type="hidden" name=(ORIGINAL) value=(self.original);
                (sheet.summary())
                div.fields { (inputs) }
                (catalogs.lists())
                div.buttons.final {
                    @for (index, (command, label)) in buttons.iter().enumerate() {
                        button.primary[index == 0] name=(COMMAND) value=(command) { (label) }
                    }
                    noscript { button name=(COMMAND) value="refresh" { "Show the fields for my choices" } }
                }
            }
        })
    }
}

#[cfg(test)]
mod tests;
