//! The `wait-resume` and `deliver` functions.

use serde_json::json;
use waitpoint_engine::{Engine, Id, Result};
use waitpoint_validation::{Fields, Json, LocalTime, Stamp};

use super::unexpected;
use crate::lambda::{Trigger, messages, stream};
use crate::{Invocation, metrics};

pub async fn wait_resume(engine: &Engine, invocation: &Invocation) -> Result<Json> {
    match invocation.trigger() {
        Trigger::Stream => stream::follow(engine, invocation).await,
        Trigger::Queue => {
            messages::handle_each(invocation, async |message| {
                match stream::dropped_since(&message.body) {
                    Some(since) => engine.replay(since).await,
                    None => run_timer(engine, &message.body).await,
                }
            })
            .await
        }
        Trigger::Direct if is_sweep(invocation) => {
            // The figures come first, so that they show the last pulse's journey and not this one's start.
            let reported = invocation.in_time(metrics::report(engine)).await;
            invocation.in_time(engine.sweep()).await.and(reported)?;
            Ok(Json::of(&json!({"swept": true})))
        }
        Trigger::Direct if let Some(since) = replay_from(invocation) => {
            invocation.in_time(engine.replay(since)).await?;
            Ok(Json::of(&json!({"replayingFrom": since.to_string()})))
        }
        _ => unexpected(r#"a stream batch, an SQS batch, {"sweep":true} or {"replay":"<time>"}"#),
    }
}

pub async fn deliver(engine: &Engine, invocation: &Invocation) -> Result<Json> {
    if invocation.trigger() != Trigger::Queue {
        return unexpected("an SQS batch");
    }
    run_timers(engine, invocation).await
}

pub(super) async fn run_timers(engine: &Engine, invocation: &Invocation) -> Result<Json> {
    messages::handle_each(invocation, async |message| run_timer(engine, &message.body).await).await
}

fn is_sweep(invocation: &Invocation) -> bool {
    Fields::parse(invocation.bytes(), |fields| fields.get("sweep").flag()) == Ok(Some(true))
}

fn replay_from(invocation: &Invocation) -> Option<Stamp> {
    Some(
        Fields::parse(invocation.bytes(), |fields| fields.get("replay").parsed::<LocalTime>())
            .ok()??
            .stamp(),
    )
}

async fn run_timer(engine: &Engine, body: &str) -> Result<()> {
    match Id::parse(body) {
        Some(id) => engine.on_timer(&id).await,
        None => unexpected("the id of a record"),
    }
}
