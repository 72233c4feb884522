//! The account form, with its keys.

use maud::{Markup, html};
use waitpoint_engine::accounts::AWS;
use waitpoint_engine::definitions::Definition;
use waitpoint_engine::{Kind, Result};
use waitpoint_validation::Choice;
use waitpoint_validation::account::Account;

use super::Editable;
use super::fields::{ENABLED, PERSONAL_ACTION};
use crate::form::{Field, Input, field};
use crate::links;
use crate::view::parts::{Confirm, action, code, enabled, maybe, words};
use crate::view::time::when;
use crate::visit::{Notice, Outcome, Screen, Visit};

const ROLES: Input =
    Input::Choice(&[("OPERATOR", "Operator"), ("APPROVER", "Approver"), ("ADMIN", "Admin")]);

const ALLOW: &[Field] = &[
    field("eventCodes", "Event codes", Input::Lines).default("*"),
    field("tasks", "Tasks", Input::Lines).default("*"),
    field("targets", "Targets", Input::Lines).help("Queues, buses, functions and mail addresses."),
];

impl Editable for Account {
    const TITLE: &str = "Accounts";
    const ABOUT: &str = "An account is a person or a program, with a role and its own keys.";
    const COLUMNS: &[&str] = &["Display name", "Role", "Keys", "State"];
    const FIELDS: &[Field] = &[
        field("displayName", "Display name", Input::Text),
        field("role", "Role", ROLES)
            .required()
            .default("OPERATOR")
            .help("An operator publishes, waits and runs tasks. An approver only decides."),
        field(
            "canApprove",
            "May approve",
            Input::Choice(&[("", "Only if an approver"), ("true", "Yes"), ("false", "No")]),
        ),
        ENABLED.help("A disabled account's keys and sessions stop working."),
        field("allow", "What it may use", Input::Object(ALLOW))
            .help("One pattern a line, in which * is any text. An empty box allows nothing.")
            .when("role", &["OPERATOR"]),
        field(
            "notify",
            "When it is asked for approval",
            Input::Rows("notification", PERSONAL_ACTION),
        )
        .help("Each carries a link with which this account can decide."),
    ];

    fn cells(account: &Definition<Self>) -> Vec<Markup> {
        let spec = &account.spec;
        vec![
            maybe(spec.display_name.as_ref()),
            html! { (words(spec.role.word())) @if spec.can_approve { span.muted { ", may approve" } } },
            html! { (account.state.len()) },
            enabled(spec.enabled),
        ]
    }

    async fn aside(visit: &Visit<'_>, account: &Definition<Self>) -> Result<Markup> {
        let address = links::one(Kind::Account, &account.name);
        let revoke = |key: &str| {
            let confirm = Confirm {
                id: key,
                address: &format!("{address}/revoke"),
                label: "Revoke",
                question: &format!(
                    "Revoke the key {key}? Whatever uses it is refused from now on."
                ),
                answer: "Revoke the key",
            };
            confirm.render(visit)
        };
        Ok(html! {
            @if *account.name != *AWS {
                section.card {
                    h2 { "Keys" }
                    @if account.state.is_empty() { p.muted { "No key has been issued." } }
                    ul.entries {
                        @for key in &account.state {
                            li {
                                div { (code(&key.key_id)) small { (when(key.created_at)) } } (revoke(&key.key_id))
                            }
                        }
                    }
                    (action(visit, &format!("{address}/keys"), "Issue a key", html! {}))
                }
            }
        })
    }
}

/// The key is in this answer and nowhere else, so there is no redirect.
pub async fn issue_key(visit: &Visit<'_>) -> Outcome {
    let issued = visit.engine.issue_key(&visit.caller, visit.name()).await?;
    let content = html! {
        p.lead { "Copy it now. It is not stored, and cannot be shown again." }
        pre #new-key.secret tabindex="0" { (issued.key) }
        p.muted { "Its id is " (code(&issued.key_id)) "." }
        p { a.button href=(links::one(Kind::Account, visit.name())) { "Back to the account" } }
    };
    Screen::new(format!("A new key for {}", visit.name()), content).show()
}

pub async fn revoke_key(visit: &Visit<'_>) -> Outcome {
    visit.engine.revoke_key(&visit.caller, visit.name(), visit.posted.get("subject")).await?;
    Notice::Revoked.show_at(visit.back())
}
