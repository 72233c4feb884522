//! Times and spans. All are in UTC, as they are in the API and in the logs.

use std::time::Duration;

use maud::{Markup, html};
use waitpoint_validation::{LocalTime, Stamp};

use crate::visit::Visit;

/// `2027-01-02` and `09:30:00`.
pub fn day_and_time(at: Stamp) -> (String, String) {
    let text = at.to_string();
    (text[..10].to_owned(), text[11..19].to_owned())
}

pub fn when(at: Stamp) -> Markup {
    let (day, time) = day_and_time(at);
    html! { time datetime=(at) title=(at) { (day) " " (time) } }
}

/// A time, and how far it is from now.
pub fn moment(visit: &Visit, at: Stamp) -> Markup {
    html! { (when(at)) " " (from_now(visit, at)) }
}

/// The script knows this class: a page on which nothing else differs has not changed.
pub fn from_now(visit: &Visit, at: Stamp) -> Markup {
    let now = visit.engine.now();
    html! { span.ago { @if at > now { "in " (span(at.since(now))) } @else { (span(now.since(at))) " ago" } } }
}

/// A time that the engine gave as text.
pub fn stamp(text: Option<&str>) -> Option<Stamp> {
    text?.parse().ok().map(LocalTime::stamp)
}

/// In its two largest units.
pub fn span(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let pair = |large: u64, large_unit, small: u64, small_unit| match seconds % large / small {
        0 => format!("{} {large_unit}", seconds / large),
        rest => format!("{} {large_unit} {rest} {small_unit}", seconds / large),
    };
    match seconds {
        0 => format!("{} ms", duration.as_millis()),
        1..60 => format!("{seconds} s"),
        60..3600 => pair(60, "min", 1, "s"),
        3600..86_400 => pair(3600, "h", 60, "min"),
        _ => pair(86_400, "d", 3600, "h"),
    }
}

pub fn seconds(seconds: u64) -> String {
    if seconds == 0 { "0 s".to_owned() } else { span(Duration::from_secs(seconds)) }
}
