//! The page behind an approval link. Opening it never decides, because mail scanners open links too.

use http::StatusCode;
use maud::{Markup, PreEscaped, html};
use waitpoint_engine::access::Permission;
use waitpoint_engine::approvals::Approval;
use waitpoint_engine::{Caller, Error};
use waitpoint_validation::approval::{ApprovalStatus, Verdict, Vote};
use waitpoint_validation::limits::COMMENT_CHARS;
use waitpoint_validation::text::unmasked;
use waitpoint_validation::{Request, Stamp};

use crate::page::{Policy, document, json_block, names, sentence};
use crate::{Call, Problem, Reply, Response};

/// The page runs no script and loads nothing, so no text on it can do either.
const POLICY: Policy = Policy {
    content: "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    referrer: "no-referrer",
};

pub async fn open(call: Call<'_>) -> Reply {
    Ok(render(&call, None).await)
}

pub async fn decide(call: Call<'_>) -> Reply {
    let cast = async {
        let (caller, approval) = call.engine.open_link(call.name()).await?;
        let vote = match call.body.trim_ascii_start() {
            json @ [b'{', ..] => Vote::parse(json)?,
            // A browser counts a line break as one character, and sends it as two.
            form => Vote::from_query(&String::from_utf8_lossy(form).replace("%0D%0A", "%0A"))?,
        };
        call.engine.decide_approval(&caller, &approval.id, &vote).await
    };
    let refusal = cast.await.err();
    Ok(render(&call, refusal).await)
}

async fn render(call: &Call<'_>, refusal: Option<Error>) -> Response {
    let opened = call.engine.open_link(call.name()).await;
    let problem = opened.as_ref().err().cloned().or(refusal).map(Problem::from);
    problem.iter().for_each(|problem| problem.log(call.request_id));
    let content = html! {
        @if let Some(problem) = &problem { p.problem role="alert" { (sentence(&problem.detail)) } }
        @if let Ok((caller, approval)) = &opened { (approval_card(caller, approval)) }
    };
    let status = problem.map_or(StatusCode::OK, |problem| problem.code.status());
    POLICY.respond(status, layout(&content))
}

fn layout(content: &Markup) -> Markup {
    let assets = html! { style { (PreEscaped(include_str!("link_page.css"))) } };
    document("Approval", &assets, &html! { main { p.brand { "Waitpoint" } (content) } })
}

fn when(at: Stamp) -> Markup {
    html! { time datetime=(at) { (at.to_string()[..16].replace('T', " ")) " UTC" } }
}

fn approval_card(caller: &Caller, approval: &Approval) -> Markup {
    let (request, decisions) = (&approval.body.request, &approval.body.decisions);
    let (tone, headline) = match approval.status {
        ApprovalStatus::Waiting => ("open", "Waiting for approval"),
        ApprovalStatus::Approved => ("yes", "Approved"),
        ApprovalStatus::Rejected => ("no", "Rejected"),
        ApprovalStatus::TimedOut => ("no", "Timed out"),
        ApprovalStatus::Cancelled => ("no", "Cancelled"),
    };
    html! {
        p class={ "status " (tone) } data-status=(approval.status) { (headline) }
        h1 { (approval.body.title()) }
        dl {
            dt { "Requested by" } dd { (approval.created_by) }
            @if !request.on_behalf_of.is_empty() {
                dt { "On behalf of" } dd { (names(&request.on_behalf_of)) }
            }
            @if let Some(key) = &request.business_key { dt { "About" } dd { (unmasked(key)) } }
            dt { "Asked" } dd { (when(approval.created_at)) }
            @match (approval.resolved_at, approval.deadline) {
                (Some(ended), _) => { dt { "Ended" } dd { (when(ended)) } }
                (None, Some(deadline)) => { dt { "Answer by" } dd { (when(deadline)) } }
                (None, None) => {}
            }
            @if request.required_approvals > 1 { dt { "Approvals needed" } dd { (request.required_approvals) } }
        }
        // A link can outlive its purpose in a mailbox, so afterwards it shows only the outcome.
        @if let Some(payload) = request.payload.as_ref().filter(|_| approval.is_open()) {
            h2 { "Details" }
            (json_block(payload))
        }
        @if !decisions.is_empty() {
            h2 { "Decisions" }
            ul {
                @for decision in decisions {
                    li {
                        b { (decision.operator_id) }
                        @if decision.decision == Verdict::Approve { " approved, " } @else { " rejected, " }
                        (when(decision.decided_at))
                        @if let Some(comment) = &decision.comment { q { (comment) } }
                    }
                }
            }
        }
        @if approval.is_open() { (ballot(caller, approval)) }
    }
}

fn ballot(caller: &Caller, approval: &Approval) -> Markup {
    html! {
        @if approval.body.decision_of(&caller.id).is_some() {
            p { "Your decision is recorded. Others have yet to decide." }
        } @else if let Err(refusal) = caller.require(Permission::Decide(approval)) {
            p { (sentence(&refusal.to_string())) }
        } @else {
            form method="post" {
                label for="comment" { "Comment (optional)" }
                textarea #comment name="comment" rows="3" maxlength=(COMMENT_CHARS) {}
                div.choices {
                    button.yes name="decision" value="APPROVE" { "Approve" }
                    button.no name="decision" value="REJECT" { "Reject" }
                }
                p.note { "You are deciding as " (caller.account.display_name.as_deref().unwrap_or(&caller.id)) ". A decision cannot be changed." }
            }
        }
    }
}
