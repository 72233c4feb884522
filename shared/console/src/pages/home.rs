//! The first page: what is waiting, and what has just happened.

use futures::future::try_join;
use maud::html;
use waitpoint_engine::Kind;
use waitpoint_engine::access::Permission;
use waitpoint_http::{Call, Code, Problem, Reply};
use waitpoint_validation::Request;
use waitpoint_validation::list::{EventQuery, WaitQuery};

use super::{events, waits};
use crate::view::parts::{empty, link, new_button};
use crate::visit::{Outcome, Screen, Visit, go_to};
use crate::{gate, links};

pub async fn from_root(_: Call<'_>) -> Reply {
    Ok(gate::redirect(links::HOME))
}

pub async fn not_found(_: &Visit<'_>) -> Outcome {
    Err(Problem::new(Code::NotFound, "the console has no such page"))
}

pub async fn show(visit: &Visit<'_>) -> Outcome {
    if !visit.may(Permission::Operate) {
        return go_to("/console/inbox");
    }
    let (open, latest) =
        (WaitQuery::from_query("status=WAITING&limit=8")?, EventQuery::from_query("limit=8")?);
    let Visit { engine, caller, .. } = visit;
    let (open, latest) =
        try_join(engine.waits(caller, &open), engine.events(caller, &latest)).await?;
    let content = html! {
        p.lead {
            "Search for a key, such as an order number, to see all that has happened to it and what it is still waiting for."
        }
        h2 { "Waiting now " (link("/console/waits?status=WAITING", "All open waits")) }
        @if open.items.is_empty() && open.next_cursor.is_none() {
            (empty(html! { "Nothing is waiting. Try " code { "waitpoint wait order.paid" } " in a terminal." }))
        } @else { (waits::table(visit, &open.items)) }
        h2 { "Latest events " (link("/console/events", "All events")) }
        @if latest.items.is_empty() && latest.next_cursor.is_none() { (empty(events::NONE)) }
        @else { (events::table(visit, &latest.items)) }
    };
    Screen::new("Overview", content)
        .tools(new_button(Kind::Event, "Publish an event"))
        .live(true)
        .show()
}
