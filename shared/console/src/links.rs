//! The console's addresses.

use waitpoint_engine::{Id, Kind};

/// The console's first page.
pub const HOME: &str = "/console";
pub const SIGN_IN: &str = "/console/sign-in";
pub const SIGN_OUT: &str = "/console/sign-out";

/// The kinds that have pages, each with the name that it has in the API's paths too.
pub const KINDS: &[(Kind, &str)] = &[
    (Kind::Event, "events"),
    (Kind::Wait, "waits"),
    (Kind::Approval, "approvals"),
    (Kind::Run, "runs"),
    (Kind::Delivery, "deliveries"),
    (Kind::Task, "tasks"),
    (Kind::Workflow, "workflows"),
    (Kind::EventSource, "event-sources"),
    (Kind::TimeoutHandler, "timeout-handlers"),
    (Kind::Hook, "hooks"),
    (Kind::FileResource, "file-resources"),
    (Kind::Account, "accounts"),
];

fn plural(kind: Kind) -> &'static str {
    KINDS.iter().find(|(known, _)| *known == kind).expect("the kind has pages").1
}

pub fn all(kind: Kind) -> String {
    format!("{HOME}/{}", plural(kind))
}

/// It is not below the list, where a definition may be called `new`.
pub fn new(kind: Kind) -> String {
    format!("{HOME}/new/{}", plural(kind))
}

/// Names and ids hold no character that a path would need escaped.
pub fn one(kind: Kind, name: &str) -> String {
    format!("{}/{name}", all(kind))
}

pub fn record(id: &Id) -> Option<String> {
    let paged = [Kind::Event, Kind::Wait, Kind::Approval, Kind::Run, Kind::Delivery];
    id.kind().filter(|kind| paged.contains(kind)).map(|kind| one(kind, id))
}

pub fn timeline(key: &str) -> String {
    with("/console/timeline", [("key", key)])
}

/// Adds parameters to an address, which may have some already.
pub fn with<'a>(address: &str, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    match (query.is_empty(), address.contains('?')) {
        (true, _) => address.to_owned(),
        (false, true) => format!("{address}&{query}"),
        (false, false) => format!("{address}?{query}"),
    }
}

/// An address that came with a request, if it is inside the console; else the first page.
pub fn inside(address: &str) -> &str {
    let plain = address.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    let path = address.split('?').next().unwrap_or_default();
    let climbs = path.contains("/..") || path.contains('%');
    if plain && !climbs && path.starts_with("/console/") { address } else { HOME }
}
