use std::collections::BTreeSet;

use waitpoint_validation::account::Account;
use waitpoint_validation::approval::{NewApproval, Vote};
use waitpoint_validation::event::{Batch, NewEvent};
use waitpoint_validation::hook::Hook;
use waitpoint_validation::list::{
    ApprovalQuery, BulkRetry, DeliveryQuery, EventQuery, HoldQuery, RunQuery, TimelineQuery,
    WaitQuery,
};
use waitpoint_validation::matching::Match;
use waitpoint_validation::probe::{DryRun, FileResource};
use waitpoint_validation::source::{EventSource, TimeoutHandler};
use waitpoint_validation::task::{NewRun, Publication, Task, TaskAction};
use waitpoint_validation::wait::NewWait;
use waitpoint_validation::workflow::Workflow;
use waitpoint_validation::{Choice, Fields, Request};

use super::*;

fn generated() -> Value {
    document(&crate::routes::all()).unwrap()
}

/// The fields that a request's reader asks for.
fn read_by<R: Request>() -> BTreeSet<String> {
    let mut asked = BTreeSet::new();
    let read = |fields: &mut Fields| {
        R::read(fields);
        asked.extend(fields.known().map(str::to_owned));
    };
    Fields::parse(b"{}", read).ok();
    asked
}

#[test]
fn the_committed_document_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json");
    let current = format!("{:#}\n", generated());
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(path, &current).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == current,
        "docs/openapi.json is stale: run UPDATE_OPENAPI=1 cargo test -p waitpoint-http"
    );
}

#[test]
fn bodies_have_exactly_the_fields_that_their_readers_take() {
    let document = generated();
    let config = TaskAction::ALL
        .iter()
        .flat_map(|action| action.keys())
        .chain(&["action"])
        .map(|key| (*key).to_owned());
    for (schema, read) in [
        ("NewEvent", read_by::<NewEvent>()),
        ("NewEvents", read_by::<Batch>()),
        ("Match", read_by::<Match>()),
        ("NewWait", read_by::<NewWait>()),
        ("NewApproval", read_by::<NewApproval>()),
        ("Vote", read_by::<Vote>()),
        ("NewRun", read_by::<NewRun>()),
        ("Publication", read_by::<Publication>()),
        ("BulkRetry", read_by::<BulkRetry>()),
        ("ProbeDryRun", read_by::<DryRun>()),
        ("AccountSpec", read_by::<Account>()),
        ("HookSpec", read_by::<Hook>()),
        ("FileResourceSpec", read_by::<FileResource>()),
        ("TaskSpec", read_by::<Task>()),
        ("TaskConfig", config.collect()),
        ("EventSourceSpec", read_by::<EventSource>()),
        ("TimeoutHandlerSpec", read_by::<TimeoutHandler>()),
        ("WorkflowSpec", read_by::<Workflow>()),
    ] {
        let described =
            document["components"]["schemas"][schema]["properties"].as_object().unwrap();
        assert_eq!(described.keys().cloned().collect::<BTreeSet<_>>(), read, "{schema}");
    }
}

#[test]
fn lists_have_exactly_the_parameters_that_their_readers_take() {
    let document = generated();
    for (path, read) in [
        ("/v1/events", read_by::<EventQuery>()),
        ("/v1/waits", read_by::<WaitQuery>()),
        ("/v1/approvals", read_by::<ApprovalQuery>()),
        ("/v1/runs", read_by::<RunQuery>()),
        ("/v1/deliveries", read_by::<DeliveryQuery>()),
        ("/v1/timeline", read_by::<TimelineQuery>()),
        ("/v1/event-sources/{name}/events", read_by::<HoldQuery>()),
    ] {
        let parameters = document["paths"][path]["get"]["parameters"].as_array().unwrap().iter();
        let described = parameters
            .filter(|parameter| parameter["in"] == "query")
            .map(|parameter| parameter["name"].as_str().unwrap().to_owned());
        assert_eq!(described.collect::<BTreeSet<_>>(), read, "{path}");
    }
}
