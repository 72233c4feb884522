//! Whether the service is keeping its promises.

use std::time::Duration;

use maud::{Markup, html};
use waitpoint_engine::Kind;
use waitpoint_engine::operations::{ScheduleStatus, SetAsideRecord, Status};

use crate::links;
use crate::view::list::table;
use crate::view::parts::{badge, code, empty, id_link, link, maybe, record_link, tone};
use crate::view::time::{from_now, seconds, span, stamp, when};
use crate::visit::{Outcome, Screen, Visit};

const WORRYING_LAG_SECONDS: f64 = 60.0;
const WORRYING_DELIVERY_SECONDS: u64 = 3600;
/// Sweeps are at most a minute apart.
const WORRYING_SILENCE: Duration = Duration::from_secs(300);

struct Figure {
    name: &'static str,
    value: Markup,
    worrying: bool,
    meaning: &'static str,
}

fn figures(visit: &Visit, status: &Status) -> [Figure; 6] {
    let figure = |name, value, worrying, meaning| Figure { name, value, worrying, meaning };
    let (oldest, swept) =
        (status.oldest_pending_delivery.as_ref(), stamp(status.last_sweep_at.as_deref()));
    let lag = Duration::try_from_secs_f64(status.stream_lag_seconds).unwrap_or_default();
    [
        figure(
            "Stream lag",
            html! { span.ago { (span(lag)) } },
            status.stream_lag_seconds > WORRYING_LAG_SECONDS,
            "How long a write takes to reach the engine. Waits resume late by this much.",
        ),
        figure(
            "Last sweep",
            swept.map_or_else(|| html! { "Not yet" }, |at| from_now(visit, at)),
            swept.is_some_and(|at| visit.engine.now().since(at) > WORRYING_SILENCE),
            "The sweep sets timers, and repairs what the stream missed.",
        ),
        figure(
            "Overdue timers",
            html! { (status.overdue_timers) },
            status.overdue_timers > 0,
            "Timeouts and retries that should have fired by now.",
        ),
        figure(
            "Set-aside records",
            html! { (status.set_aside_records) },
            status.set_aside_records > 0,
            "Records that keep failing. They are tried again by themselves.",
        ),
        figure(
            "Oldest pending delivery",
            oldest.map_or_else(
                || html! { "None" },
                |oldest| {
                    record_link(&oldest.id, html! { span.ago { (seconds(oldest.age_seconds)) } })
                },
            ),
            oldest.is_some_and(|oldest| oldest.age_seconds > WORRYING_DELIVERY_SECONDS),
            "How long a message has been trying to reach its destination.",
        ),
        figure(
            "Dead deliveries",
            link("/console/deliveries?status=DEAD", status.dead_deliveries),
            status.dead_deliveries > 0,
            "Messages that were given up on. Fix the destination, then retry them.",
        ),
    ]
}

pub async fn show(visit: &Visit<'_>) -> Outcome {
    let status = visit.engine.status(&visit.caller).await?;
    let figures = figures(visit, &status);
    let set_aside = |record: &SetAsideRecord| {
        vec![id_link(&record.record_id), html! { (record.attempts) }, html! { (record.error) }]
    };
    let content = html! {
        dl.figures {
            @for figure in &figures {
                div.card.worrying[figure.worrying] {
                    dt { (figure.name) @if figure.worrying { " " span.badge.bad { "Look at this" } } }
                    dd.value { (figure.value) }
                    dd.help { (figure.meaning) }
                }
            }
        }
        @if !status.set_aside.is_empty() {
            h2 { "Set-aside records" }
            (table(&["Record", "Attempts", "Error"], status.set_aside.iter().map(set_aside)))
        }
        h2 { "Schedules" }
        @if status.schedules.is_empty() { (empty("No published task has a schedule.")) } @else {
            (table(&["Task", "Schedule", "Last run", "Last success", "Next"], status.schedules.iter().map(schedule)))
        }
    };
    let failing = status.schedules.iter().any(|it| it.last_run_status.map(tone) == Some("bad"));
    let verdict = html! {
        @if failing || figures.iter().any(|figure| figure.worrying) { span.badge.bad { "Needs attention" } } @else {
            span.badge.good { "Healthy" }
        }
    };
    Screen::new("Status", content).tools(verdict).live(true).show()
}

fn schedule(schedule: &ScheduleStatus) -> Vec<Markup> {
    let last = schedule.last_run_id.as_ref().zip(schedule.last_run_status);
    vec![
        link(&links::one(Kind::Task, &schedule.task), &*schedule.task),
        code(&schedule.expression),
        maybe(last.map(|(run, status)| record_link(run, badge(status)))),
        stamp(schedule.last_success_at.as_deref()).map_or_else(|| html! { "Never" }, when),
        maybe(stamp(schedule.next_at.as_deref()).map(when)),
    ]
}
