//! Events: the list, and one of them.

use maud::{Markup, html};
use waitpoint_engine::events::Event;
use waitpoint_engine::{Id, Kind};

use crate::links;
use crate::view::list::{self, List};
use crate::view::parts::{code, facts, id_link, json, keys, maybe, new_button, record_link};
use crate::view::time::{moment, when};
use crate::visit::{Outcome, Screen, Visit};

pub const NONE: &str = "No events yet. Publish one to try it out.";
pub const FILTERS: &[(&str, &str)] = &[
    ("eventCode", "Event code"),
    ("businessKey", "Business key"),
    ("correlationKey", "Correlation key"),
];

pub async fn list(visit: &Visit<'_>) -> Outcome {
    let found = async { visit.engine.events(&visit.caller, &visit.query(&[])?).await }.await;
    let tools = new_button(Kind::Event, "Publish an event");
    let page = List { title: "Events", tools, filters: FILTERS, none: NONE, ..List::default() };
    page.show(visit, found, |events| table(visit, events))
}

pub fn name(event: &Event) -> Markup {
    record_link(&event.id, &*event.request.event_code)
}

pub fn keys_of(visit: &Visit, event: &Event) -> Markup {
    keys(visit, event.request.business_key.iter().chain(&event.request.correlation_key))
}

pub fn table(visit: &Visit, events: &[Event]) -> Markup {
    let row = |event: &Event| {
        vec![
            name(event),
            keys_of(visit, event),
            maybe(
                event.request.summary.as_ref().map(|summary| html! { span.clipped { (summary) } }),
            ),
            html! { (event.published_by) },
            when(event.received_at),
        ]
    };
    list::table(&["Event", "Keys", "Summary", "By", "Received"], events.iter().map(row))
}

pub async fn show(visit: &Visit<'_>) -> Outcome {
    let event = visit.engine.event(&visit.caller, visit.name()).await?;
    let request = &event.request;
    let inbound = request.inbound_event_id.as_deref().and_then(Id::parse);
    let content = html! {
        @if let Some(summary) = &request.summary { p.lead.typed { (summary) } }
        (facts([
            ("Business key", keys(visit, &request.business_key)),
            ("Correlation key", keys(visit, &request.correlation_key)),
            ("Received", moment(visit, event.received_at)),
            ("Occurred", maybe(request.occurred_at.map(|at| at.to_string().replace('T', " ")))),
            ("Published by", html! { (event.published_by) }),
            ("Source type", maybe(request.source_type.as_ref())),
            ("Source name", maybe(request.source_name.as_ref())),
            ("Caused by", maybe(inbound.as_ref().map(id_link))),
            ("Idempotency key", maybe(request.idempotency_key.as_deref().map(code))),
            ("Id", code(&event.id)),
        ]))
        (json("Payload", request.payload.as_ref()))
    };
    let copy = links::with(&links::new(Kind::Event), [("like", &*event.id)]);
    let tools = html! { a.button href=(copy) { "Publish one like it" } };
    Screen::new(format!("Event {}", request.event_code), content).tools(tools).show()
}
