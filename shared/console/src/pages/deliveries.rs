//! Deliveries: the list, one of them, and retrying.

use maud::{Markup, html};
use waitpoint_engine::Kind;
use waitpoint_engine::access::Permission;
use waitpoint_engine::deliveries::{Delivery, DeliverySummary};
use waitpoint_validation::action::DeliveryStatus;
use waitpoint_validation::list::BulkRetry;
use waitpoint_validation::text::counted;
use waitpoint_validation::{Choice, Request};

use crate::links;
use crate::view::list::{self, List, statuses};
use crate::view::parts::{Confirm, action, badge, code, facts, id_link, maybe, record_link};
use crate::view::time::{from_now, moment, stamp, when};
use crate::visit::{Notice, Outcome, Screen, Visit};

pub async fn list(visit: &Visit<'_>) -> Outcome {
    let found = async { visit.engine.deliveries(&visit.caller, &visit.query(&[])?).await }.await;
    let is_dead = |delivery: &Delivery| delivery.status == DeliveryStatus::Dead;
    let all = Confirm {
        id: "dead",
        address: "/console/deliveries/retry",
        label: "Retry all dead",
        question: "Send every dead delivery again, on this page and on all the others?",
        answer: "Retry them all",
    };
    let page = List {
        title: "Deliveries",
        tools: maybe(
            found
                .as_ref()
                .is_ok_and(|page| page.items.iter().any(is_dead))
                .then(|| all.render(visit)),
        ),
        statuses: statuses::<DeliveryStatus>(),
        none: "No deliveries yet. Each webhook, mail or other action that is sent appears here.",
        ..List::default()
    };
    let row = |delivery: &Delivery| {
        let view = delivery.view();
        vec![
            record_link(&delivery.id, &view.message_type),
            html! { span.muted { (view.summary.kind) " " } (view.destination) },
            badge(delivery.status.word()),
            attempts(visit, &view.summary),
            when(delivery.created_at),
            retry_button(visit, &view.summary),
        ]
    };
    let headings = ["Message", "To", "Status", "Attempts", "Created", ""];
    page.show(visit, found, |deliveries| list::table(&headings, deliveries.iter().map(row)))
}

fn attempts(visit: &Visit, delivery: &DeliverySummary) -> Markup {
    html! {
        span.muted {
            (counted(delivery.attempts.into(), "attempt", "attempts"))
            @if let Some(next) = stamp(delivery.next_attempt_at.as_deref()) {
                ", next due " (from_now(visit, next))
            }
        }
        @if let Some(error) = delivery.last_error.as_ref().filter(|_| delivery.status != DeliveryStatus::Delivered) {
            " " span.error.clipped { (error) }
        }
    }
}

fn retry_button(visit: &Visit, delivery: &DeliverySummary) -> Markup {
    let failed = delivery.status != DeliveryStatus::Delivered && delivery.last_error.is_some();
    let address = format!("{}/retry", links::one(Kind::Delivery, &delivery.id));
    maybe(
        (failed && visit.may(Permission::Administer))
            .then(|| action(visit, &address, "Retry", html! {})),
    )
}

pub fn any_pending(deliveries: &[DeliverySummary]) -> bool {
    deliveries.iter().any(|delivery| delivery.status == DeliveryStatus::Pending)
}

/// A record's deliveries, a line each.
pub fn lines(visit: &Visit, deliveries: &[DeliverySummary]) -> Markup {
    html! {
        @if !deliveries.is_empty() {
            ul.deliveries {
                @for delivery in deliveries {
                    li {
                        @if visit.may(Permission::Administer) { (record_link(&delivery.id, delivery.kind.word())) } @else {
                            span { (delivery.kind) }
                        }
                        (badge(delivery.status.word()))
                        (attempts(visit, delivery))
                        (retry_button(visit, delivery))
                    }
                }
            }
        }
    }
}

pub fn section(visit: &Visit, deliveries: &[DeliverySummary]) -> Markup {
    html! { @if !deliveries.is_empty() { h2 { "Deliveries" } (lines(visit, deliveries)) } }
}

pub async fn show(visit: &Visit<'_>) -> Outcome {
    let delivery = visit.engine.delivery(&visit.caller, visit.name()).await?;
    let view = delivery.view();
    let next = stamp(view.summary.next_attempt_at.as_deref());
    let content = facts([
        ("Action", html! { (view.summary.kind) }),
        ("To", html! { (view.destination) }),
        ("About", id_link(&view.record_id)),
        ("Attempts", html! { (delivery.attempts) }),
        (
            "Last error",
            maybe(delivery.last_error.as_ref().map(|error| html! { span.error.typed { (error) } })),
        ),
        ("Next attempt", maybe(next.map(|next| moment(visit, next)))),
        ("Created", moment(visit, delivery.created_at)),
        ("Id", code(&delivery.id)),
    ]);
    let tools = html! { (badge(delivery.status.word())) (retry_button(visit, &view.summary)) };
    Screen::new(format!("Delivery of {}", view.message_type), content)
        .tools(tools)
        .live(next.is_some())
        .show()
}

pub async fn retry(visit: &Visit<'_>) -> Outcome {
    visit.engine.retry_delivery(&visit.caller, visit.name()).await?;
    Notice::Retried.show_at(visit.back())
}

pub async fn retry_dead(visit: &Visit<'_>) -> Outcome {
    visit.engine.retry_deliveries(&visit.caller, &BulkRetry::from_query("status=DEAD")?).await?;
    Notice::Retried.show_at(visit.back())
}
