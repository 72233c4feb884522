//! The `publish` function.

use waitpoint_engine::{Engine, Result};
use waitpoint_http::Router;
use waitpoint_http::routes::batch;
use waitpoint_validation::Json;

use super::{iam_caller, unexpected};
use crate::Invocation;
use crate::lambda::publications::{Publication, in_message};
use crate::lambda::{Trigger, gateway, messages};

pub async fn publish(router: &Router, invocation: &Invocation) -> Result<Json> {
    match invocation.trigger() {
        Trigger::Http => gateway::answer(router, invocation).await,
        Trigger::Direct => invocation.in_time(direct(router.engine(), invocation)).await,
        Trigger::Queue => queued(router.engine(), invocation).await,
        Trigger::Stream => unexpected("an event, a batch, an EventBridge event or an SQS batch"),
    }
}

async fn direct(engine: &Engine, invocation: &Invocation) -> Result<Json> {
    let publication = Publication::parse(invocation.bytes())?;
    let caller = iam_caller(engine).await?;
    match publication {
        Publication::One(event) => Ok(Json::of(&engine.publish(&caller, *event).await?.view())),
        Publication::Batch(events) => {
            Ok(Json::of(&batch::publish_all(engine, &caller, events, &invocation.request_id).await))
        }
    }
}

async fn queued(engine: &Engine, invocation: &Invocation) -> Result<Json> {
    let caller = invocation.in_time(iam_caller(engine)).await?;
    messages::handle_each(invocation, async |message| {
        for event in in_message(&message.id, &message.body)? {
            engine.publish(&caller, event).await?;
        }
        Ok(())
    })
    .await
}
