//! The `publish` function.

use serde::Serialize;
use waitpoint_engine::events::Published;
use waitpoint_engine::{Engine, Error, Result};
use waitpoint_http::{Problem, Router};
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
    #[derive(Serialize)]
    struct Answer {
        results: Vec<Entry>,
    }
    let publication = Publication::parse(invocation.bytes())?;
    let caller = iam_caller(engine).await?;
    match publication {
        Publication::One(event) => Ok(Json::of(&engine.publish(&caller, *event).await?.view())),
        Publication::Batch(events) => {
            let events = events.into_iter().map(|event| event.map_err(Error::from)).collect();
            let results = engine.publish_all(&caller, events).await.into_iter();
            let results = results.map(|result| Entry::of(result, &invocation.request_id)).collect();
            Ok(Json::of(&Answer { results }))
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

/// One result of a batch, as `POST /v1/events/batch` gives it.
#[derive(Serialize)]
struct Entry {
    status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Json>,
}

impl Entry {
    fn of(result: Result<Published>, request_id: &str) -> Self {
        match result.map_err(Problem::from) {
            Ok(published) => {
                let status = if published.repeat.is_none() { 201 } else { 200 };
                Self { status, event: Some(Json::of(&published.view())), error: None }
            }
            Err(problem) => {
                problem.log(request_id);
                let error = Some(Json::of(&problem.document(request_id)));
                Self { status: problem.code.status().as_u16(), event: None, error }
            }
        }
    }
}
