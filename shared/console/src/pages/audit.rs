//! The audit trail.

use maud::{Markup, html};
use waitpoint_engine::Id;
use waitpoint_engine::operations::{AuditEntry, Deed};
use waitpoint_validation::Choice;

use crate::links;
use crate::view::list::{List, table};
use crate::view::parts::{code, link, maybe, record_link, words};
use crate::view::time::when;
use crate::visit::{Outcome, Visit};

pub async fn list(visit: &Visit<'_>) -> Outcome {
    let found = async { visit.engine.audit(&visit.caller, &visit.query(&[])?).await }.await;
    let page = List {
        title: "Audit trail",
        none: "Nothing yet. Changes to definitions and keys, decisions, cancels and retries appear here.",
        ..List::default()
    };
    let row = |entry: &AuditEntry| {
        vec![
            html! { (words(entry.deed.word())) },
            subject(entry),
            maybe(entry.detail.as_ref()),
            html! { (entry.account) " " span.muted { (code(&entry.via)) } },
            when(entry.at),
        ]
    };
    let headings = ["Action", "Subject", "Detail", "By", "When"];
    page.show(visit, found, |entries| table(&headings, entries.iter().map(row)))
}

fn subject(entry: &AuditEntry) -> Markup {
    let (noun, name) = entry.subject();
    let kind = links::KINDS.iter().map(|(kind, _)| *kind).find(|kind| kind.noun() == noun);
    html! {
        @match (entry.deed, kind) {
            (Deed::Decided | Deed::Cancelled | Deed::Retried, _) => (Id::parse(name).map_or_else(|| html! { (name) }, |id| record_link(&id, noun))),
            (Deed::Deleted, _) | (_, None) => { span.muted { (noun) " " } (name) }
            (_, Some(kind)) => { span.muted { (noun) " " } (link(&links::one(kind, name), name)) }
        }
    }
}
