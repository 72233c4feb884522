//! The `file-probe` function.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use waitpoint_engine::{Engine, Result};
use waitpoint_validation::task::NewRun;
use waitpoint_validation::{Fields, Json, Name, Request};

use super::background::run_timers;
use super::{iam_caller, unexpected};
use crate::Invocation;
use crate::lambda::Trigger;

const EXPECTED: &str = r#"an SQS batch, S3's Object Created event or {"task":NAME}"#;

pub async fn file_probe(engine: &Engine, invocation: &Invocation) -> Result<Json> {
    match invocation.trigger() {
        Trigger::Queue => run_timers(engine, invocation).await,
        Trigger::Direct => invocation.in_time(direct(engine, invocation.bytes())).await,
        Trigger::Http | Trigger::Stream => unexpected(EXPECTED),
    }
}

async fn direct(engine: &Engine, body: &[u8]) -> Result<Json> {
    let event = Json::parse(body)?.to_value();
    if event["source"] == "aws.s3" {
        return object_created(engine, &event).await;
    }
    let (task, request) = Fields::parse(body, |fields| {
        (fields.get("task").required().parsed::<Name>().unwrap_or_default(), NewRun::read(fields))
    })?;
    Ok(Json::of(&engine.start_run(&iam_caller(engine).await?, &task, request).await?))
}

async fn object_created(engine: &Engine, event: &Value) -> Result<Json> {
    let detail = &event["detail"];
    let (Some(bucket), Some(key)) =
        (detail["bucket"]["name"].as_str(), detail["object"]["key"].as_str())
    else {
        return unexpected(EXPECTED);
    };
    // S3 encodes a key as a form does in some kinds of notification. This one only says where to
    // look, so both readings are tried, and the one that names no object comes to nothing.
    let decoded = percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into_owned();
    let (caller, mut probes) = (iam_caller(engine).await?, 0);
    for key in BTreeSet::from([key, &decoded]) {
        probes += engine.notice_object(&caller, bucket, key).await?;
    }
    Ok(Json::of(&json!({"probes": probes})))
}
