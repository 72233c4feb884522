//! The hook form.

use maud::{Markup, html};
use waitpoint_engine::Result;
use waitpoint_engine::definitions::Definition;
use waitpoint_validation::hook::Hook;

use super::Editable;
use super::fields::EVENT;
use crate::form::{Field, Input, field};
use crate::view::parts::maybe;
use crate::visit::Visit;

const SCHEMES: Input = Input::Choice(&[
    ("standardWebhooks", "Standard Webhooks"),
    ("stripe", "Stripe"),
    ("github", "GitHub"),
]);

impl Editable for Hook {
    const TITLE: &str = "Hooks";
    const ABOUT: &str = "A hook turns another service's signed webhooks into events.";
    const COLUMNS: &[&str] = &["Signatures", "Event code"];
    const FIELDS: &[Field] = &[
        field("scheme", "Signatures", SCHEMES).required().default("standardWebhooks"),
        field("secrets", "Secrets", Input::Lines)
            .required()
            .help("One a line; two while you change over. <kept:…> stands for a stored one."),
        field("filter", "Filter on the body", Input::Filter),
        field("event", "The event to publish", Input::Object(EVENT))
            .required()
            .help("Text may hold ${body.…} and ${headers.…}."),
    ];

    fn cells(hook: &Definition<Self>) -> Vec<Markup> {
        vec![html! { (hook.spec.scheme) }, maybe(hook.spec.event.to_value()["eventCode"].as_str())]
    }

    async fn aside(visit: &Visit<'_>, hook: &Definition<Self>) -> Result<Markup> {
        Ok(html! {
            section.card {
                h2 { "Give the sender this URL" }
                pre.secret tabindex="0" { (visit.engine.settings().public_url) "/hooks/" (hook.name) }
            }
        })
    }
}
