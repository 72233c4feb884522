//! The forms of event sources and of their timeout handlers.

use maud::{Markup, html};
use waitpoint_engine::definitions::Definition;
use waitpoint_validation::source::{EventSource, TimeoutHandler};

use super::Editable;
use super::fields::{ACTION, DESCRIPTION, EVENT_CODE, FILTER};
use crate::form::{Catalog, Field, Input, field, section};
use crate::links;
use crate::view::parts::{link, maybe};
use crate::view::time::seconds;

impl Editable for EventSource {
    const TITLE: &str = "Event sources";
    const ABOUT: &str =
        "An event source holds each matching event until exactly one wait claims it.";
    const COLUMNS: &[&str] = &["Event code", "Holds for", "Events"];
    const FIELDS: &[Field] = &[
        EVENT_CODE.help("The events to hold."),
        field("eventTimeoutSeconds", "Event timeout (seconds)", Input::Number)
            .help("Empty holds an event until it is claimed. With 0, only a wait that is already there gets it."),
        FILTER,
        section(
            "Origin",
            &[field("process", "Process", Input::Text), field("activity", "Activity", Input::Text)],
        )
        .help("A timeout handler is told these two. Empty means the source's name."),
    ];

    fn cells(source: &Definition<Self>) -> Vec<Markup> {
        vec![
            html! { (source.spec.event_code) },
            html! { (source.spec.event_timeout_seconds.map_or_else(|| "until claimed".to_owned(), seconds)) },
            link(&links::with("/console/held", [("source", &*source.name)]), "Held events"),
        ]
    }
}

impl Editable for TimeoutHandler {
    const TITLE: &str = "Timeout handlers";
    const ABOUT: &str = "A timeout handler acts on a held event that no wait claimed in time. Without one, the event is discarded.";
    const COLUMNS: &[&str] = &["Event source", "Description"];
    const FIELDS: &[Field] = &[
        DESCRIPTION,
        field("anyEventSource", "Any event source", Input::Flag)
            .help("For every source that has no handler of its own."),
        field("eventSource", "Event source", Input::Name(Catalog::EventSources))
            .required()
            .help("A source can have only one handler.")
            .only_when("anyEventSource", &["false"]),
        field("actions", "Actions", Input::Rows("action", ACTION))
            .required()
            .help("Text may hold ${event.…}, ${originatingProcess} and ${originatingActivity}."),
    ];

    fn cells(handler: &Definition<Self>) -> Vec<Markup> {
        let source = handler.spec.event_source.as_deref();
        vec![html! { (source.unwrap_or("Any source")) }, maybe(handler.spec.description.as_ref())]
    }
}
