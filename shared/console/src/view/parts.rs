//! Badges, links, facts and buttons.

use maud::{Markup, Render, html};
use waitpoint_engine::access::Permission;
use waitpoint_engine::tracked::{Body, Tracked};
use waitpoint_engine::{Id, Kind};
use waitpoint_http::page::{capitalised, json_block};
use waitpoint_validation::text::unmasked;
use waitpoint_validation::{Choice, Json};

use super::time::moment;
use crate::links;
use crate::visit::Visit;

/// `TIMED_OUT` as "Timed out".
pub fn words(constant: &str) -> String {
    capitalised(&constant.to_lowercase().replace('_', " "))
}

/// The class that gives a status its colour.
pub fn tone(status: &str) -> &'static str {
    match status {
        "WAITING" | "RUNNING" | "HELD" => "open",
        "RESUMED" | "APPROVED" | "SUCCEEDED" | "DELIVERED" | "CLAIMED" | "PUBLISHED"
        | "ENABLED" => "good",
        "TIMED_OUT" | "REJECTED" | "FAILED" | "DEAD" => "bad",
        _ => "plain",
    }
}

pub fn badge(status: &str) -> Markup {
    html! { span class={ "badge " (tone(status)) } { (words(status)) } }
}

pub fn enabled(enabled: bool) -> Markup {
    badge(if enabled { "ENABLED" } else { "DISABLED" })
}

pub fn link(address: &str, label: impl Render) -> Markup {
    html! { a href=(address) { (label) } }
}

/// A link to a record's page, if its kind has pages.
pub fn record_link(id: &Id, label: impl Render) -> Markup {
    match links::record(id) {
        Some(address) => link(&address, label),
        None => label.render(),
    }
}

pub fn id_link(id: &Id) -> Markup {
    record_link(id, code(id))
}

pub fn code(text: &str) -> Markup {
    html! { code { (text) } }
}

/// Keys, each leading to its timeline. Their white space shows, since it makes keys differ.
pub fn keys<'a>(visit: &Visit, given: impl IntoIterator<Item = &'a String>) -> Markup {
    let mut keys: Vec<_> = given.into_iter().filter(|key| !key.is_empty()).collect();
    keys.dedup();
    let linked = visit.may(Permission::Operate);
    html! {
        @for key in keys {
            @if linked { a.key href=(links::timeline(key)) { (unmasked(key)) } } @else { span.key { (unmasked(key)) } }
        }
    }
}

/// Users' JSON under a heading.
pub fn json(heading: &str, json: Option<&Json>) -> Markup {
    html! {
        @if let Some(json) = json {
            h2 { (heading) }
            (json_block(json))
        }
    }
}

/// Nothing, if there is no value.
pub fn maybe(value: Option<impl Render>) -> Markup {
    value.map(|value| value.render()).unwrap_or_default()
}

/// Those that are empty are left out.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Markup)>) -> Markup {
    html! {
        dl.facts {
            @for (name, value) in facts {
                @if !value.0.is_empty() { dt { (name) } dd { (value) } }
            }
        }
    }
}

/// The facts that every wait, approval and run has.
pub fn life<B: Body>(visit: &Visit, record: &Tracked<B>) -> [(&'static str, Markup); 6] {
    let at = |stamp| moment(visit, stamp);
    let parent = record.parent.as_ref().filter(|_| visit.may(Permission::Operate));
    [
        ("Created", at(record.created_at)),
        ("By", html! { (record.created_by) }),
        ("Deadline", maybe(record.deadline.map(at))),
        ("Ended", maybe(record.resolved_at.map(at))),
        ("Part of the run", maybe(parent.map(id_link))),
        ("Id", code(&record.id)),
    ]
}

pub fn empty(text: impl Render) -> Markup {
    html! { p.empty { (text) } }
}

/// A button that posts. `fields` are hidden inputs.
pub fn action(visit: &Visit, address: &str, label: &str, fields: Markup) -> Markup {
    html! { form.inline method="post" action=(address) { (visit.form_fields()) (fields) button { (label) } } }
}

/// A button that asks before it posts. A popover needs no script.
pub struct Confirm<'a> {
    /// Tells it from the others on its page.
    pub id: &'a str,
    pub address: &'a str,
    pub label: &'a str,
    pub question: &'a str,
    pub answer: &'a str,
}

impl Confirm<'_> {
    pub fn render(&self, visit: &Visit) -> Markup {
        let id = format!("confirm-{}", self.id);
        html! {
            button type="button" popovertarget=(id) { (self.label) }
            form.confirm id=(id) popover role="dialog" aria-label=(self.label) method="post" action=(self.address) {
                (visit.form_fields())
                p { (self.question) }
                div.buttons {
                    button type="button" popovertarget=(id) popovertargetaction="hide" autofocus { "Go back" }
                    button.danger name="subject" value=(self.id) { (self.answer) }
                }
            }
        }
    }
}

/// Nothing, unless the record is open and this account may cancel it.
pub fn cancel<B: Body>(visit: &Visit, record: &Tracked<B>) -> Markup {
    if !record.is_open() || !visit.may(Permission::Cancel { owner: record.owner() }) {
        return html! {};
    }
    let noun = B::KIND.noun();
    let confirm = Confirm {
        id: &record.id,
        address: &format!("{}/cancel", links::one(B::KIND, &record.id)),
        label: "Cancel",
        question: &format!(
            "Cancel this {noun}? It ends for good, and whatever waits on it is told."
        ),
        answer: &format!("Cancel the {noun}"),
    };
    confirm.render(visit)
}

/// What stands beside the title of a wait, approval or run.
pub fn state<B: Body>(visit: &Visit, record: &Tracked<B>) -> Markup {
    html! { (badge(record.status.word())) (cancel(visit, record)) }
}

pub fn new_button(kind: Kind, label: &str) -> Markup {
    html! { a.button.primary href=(links::new(kind)) { (label) } }
}
