//! One key's story, drawn from its oldest record to now.

mod entries;
mod lanes;

use futures::future::try_join_all;
use maud::{Markup, html};
use waitpoint_engine::operations::{Moment, Subject};
use waitpoint_engine::waits::NearMiss;
use waitpoint_engine::{Id, Result};
use waitpoint_validation::list::TimelineQuery;

use crate::links;
use crate::view::list::pager;
use crate::view::parts::{empty, tone};
use crate::view::time::{day_and_time, from_now};
use crate::visit::{Outcome, Screen, Visit, go_to};
use entries::Entry;
use lanes::{Drawing, Life, Mark, Row};

/// Each explanation reads a few hundred events. Other open waits explain themselves on their own pages.
const WAITS_EXPLAINED: usize = 5;

pub async fn show(visit: &Visit<'_>) -> Outcome {
    if visit.parameter("key").is_none() {
        return go_to(links::HOME);
    }
    let query: TimelineQuery = visit.query(&[])?;
    let page = visit.engine.timeline(&visit.caller, &query).await?;
    let record = Id::parse(query.key.trim()).as_ref().and_then(links::record);
    if let Some(record) = record.filter(|_| page.items.is_empty()) {
        return go_to(&record);
    }
    let explained = explain(visit, &page.items).await?;
    let entries: Vec<_> =
        page.items.iter().rev().map(|moment| Entry::of(moment, &explained)).collect();
    let content = html! {
        (pager(visit, &page))
        @if !entries.is_empty() { (standing(visit, &entries)) (drawing(visit, &entries)) }
        @else if page.next_cursor.is_some() {
            (empty("Nothing that you may see is among these records, but older ones may be."))
        }
        @else {
            (empty("Nothing has this business or correlation key. Keys are compared exactly, with their letter case and spaces."))
        }
    };
    Screen::new(format!("Timeline of {}", query.key), content).live(true).show()
}

async fn explain(visit: &Visit<'_>, moments: &[Moment]) -> Result<Vec<(Id, Vec<NearMiss>)>> {
    let open = moments.iter().filter_map(|moment| match &moment.subject {
        Subject::Wait(wait) if wait.record.is_open() => Some(wait.record.id.clone()),
        _ => None,
    });
    let open: Vec<_> = open.take(WAITS_EXPLAINED).collect();
    let asked: Vec<_> = open.iter().map(|id| visit.engine.explain(&visit.caller, id)).collect();
    let misses = try_join_all(asked).await?;
    Ok(open.into_iter().zip(misses).collect())
}

/// The answer to "why is it stuck?", before the story that leads to it.
fn standing(visit: &Visit, entries: &[Entry]) -> Markup {
    let open: Vec<_> = entries.iter().filter_map(|entry| Some((entry, entry.awaited()?))).collect();
    html! {
        @if !open.is_empty() {
            ul.standing {
                @for (entry, awaited) in open {
                    li {
                        "Still waiting for " a href={ "#" (entry.id) } { (awaited) } ", begun " (from_now(visit, entry.moment.at))
                        @if let Some(misses @ [_, ..]) = entry.misses {
                            " " span.badge.warn { (misses.len()) " near miss" @if misses.len() > 1 { "es" } }
                        }
                    }
                }
            }
        }
    }
}

fn drawing(visit: &Visit, entries: &[Entry]) -> Markup {
    let Drawing { rows, open } =
        lanes::draw(&entries.iter().map(|entry| entry.life).collect::<Vec<_>>());
    let days: Vec<_> = rows.iter().map(|row| day_and_time(row.at)).collect();
    html! {
        ol.timeline {
            @for (index, (row, (day, time))) in rows.iter().zip(&days).enumerate() {
                @let entry = &entries[row.record];
                li id=[(row.mark != Mark::End).then_some(entry.id)] {
                    time datetime=(row.at) title=(row.at) {
                        (time) @if index == 0 || days[index - 1].0 != *day { small { (day) } }
                    }
                    (rail(row, entries))
                    div.entry {
                        @if row.mark == Mark::End { (entry.ending(visit)) } @else { (entry.beginning(visit)) }
                    }
                }
            }
            @if entries.iter().any(|entry| matches!(entry.life, Life::Open(_))) {
                li.now {
                    time { "Now" }
                    div.rail aria-hidden="true" {
                        span.trunk {} @for lane in &open {
                            @if lane.is_some() { span.line.open.tip {} } @else { span.bare {} }
                        }
                    }
                    div.entry {}
                }
            }
        }
    }
}

/// Events are dots on the trunk, and every other record has a line beside it.
fn rail(row: &Row, entries: &[Entry]) -> Markup {
    let own = &entries[row.record];
    let on_trunk = !row.lanes.contains(&Some(row.record));
    html! {
        div.rail aria-hidden="true" {
            span class={ "trunk " (own.tone()) @if on_trunk { " dot" } } {}
            @for lane in &row.lanes {
                @match lane {
                    None => span.bare {},
                    Some(record) => span class={
                        "line " (tone(entries[*record].status))
                        @if *record == row.record {
                            @if row.mark == Mark::End { " dot end" } @else { " dot start" }
                        }
                    } {},
                }
            }
        }
    }
}
