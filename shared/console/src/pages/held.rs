//! The events that an event source holds, or has held.

use maud::{Markup, html};
use waitpoint_engine::Page;
use waitpoint_engine::access::Permission;
use waitpoint_engine::sources::Holding;
use waitpoint_engine::tracked::Shown;
use waitpoint_validation::Choice;
use waitpoint_validation::source::HoldStatus;

use super::{deliveries, events};
use crate::form::Catalog;
use crate::view::list::{self, List, statuses};
use crate::view::parts::{badge, maybe, record_link};
use crate::view::time::when;
use crate::visit::{Outcome, Visit};

pub async fn list(visit: &Visit<'_>) -> Outcome {
    let sources = Catalog::EventSources.names(visit).await?;
    let source = visit.parameter("source").or_else(|| sources.first().cloned());
    let found = match &source {
        Some(source) => {
            async {
                visit.engine.held_events(&visit.caller, source, &visit.query(&["source"])?).await
            }
            .await
        }
        None => Ok(Page { items: Vec::new(), next_cursor: None }),
    };
    let page = List {
        title: "Held events",
        lead: chooser(&sources, source.as_deref(), visit.may(Permission::Administer)),
        statuses: if source.is_some() { statuses::<HoldStatus>() } else { Vec::new() },
        none: match &source {
            Some(_) => "This source has held no events yet.",
            None => {
                "An event source holds each of its events until one wait claims it. Its events appear here."
            }
        },
        still: source.is_none(),
        ..List::default()
    };
    let row = |Shown { record: hold, deliveries, .. }: &Shown<Holding>| {
        vec![
            events::name(&hold.body.event),
            events::keys_of(visit, &hold.body.event),
            badge(hold.status.word()),
            when(hold.created_at),
            maybe(hold.deadline.map(when)),
            html! {
                @if let Some(wait) = &hold.body.claimed_by { (record_link(wait, "The wait that claimed it")) }
                (deliveries::lines(visit, deliveries))
            },
        ]
    };
    let headings = ["Event", "Keys", "Status", "Received", "Held until", "Went to"];
    page.show(visit, found, |holds| list::table(&headings, holds.iter().map(row)))
}

/// An OPERATOR cannot list the sources, and so types a name.
fn chooser(sources: &[String], chosen: Option<&str>, listed: bool) -> Markup {
    html! {
        @if !listed || chosen.is_some() {
            form.filters {
                label for="source" { "Event source" }
                input #source name="source" value=[chosen] list="sources" required autocapitalize="off" spellcheck="false";
                button { "Show" }
                datalist #sources { @for source in sources { option value=(source) {} } }
            }
        }
    }
}
