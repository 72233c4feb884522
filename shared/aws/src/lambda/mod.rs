//! Lambda's side of things: the runtime's loop, and the shapes of its triggers.

pub(crate) mod gateway;
mod invocation;
pub(crate) mod messages;
pub(crate) mod publications;
pub(crate) mod stream;

use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use serde_json::json;
use serde_json::value::RawValue;
use waitpoint_engine::{Error, Result};
use waitpoint_http::Problem;
use waitpoint_validation::Json;

pub use invocation::Invocation;
pub(crate) use invocation::Trigger;
pub use stream::{Waking, wakings};

/// Answers invocations until Lambda ends the process.
pub async fn serve(handler: impl AsyncFn(&Invocation) -> Result<Json>) -> anyhow::Result<()> {
    let answer = |event: LambdaEvent<Box<RawValue>>| async {
        let LambdaEvent { payload, context } = event;
        let invocation = Invocation::new(payload, context.request_id.clone(), context.deadline());
        handler(&invocation).await.map_err(|error| {
            let (error_type, problem) = (error_type(&error).to_owned(), Problem::from(error));
            problem.log(&invocation.request_id);
            Diagnostic { error_type, error_message: problem.detail }
        })
    };
    lambda_runtime::run(service_fn(answer)).await.map_err(anyhow::Error::from_boxed)
}

/// The name by which a state machine's `Retry` or `Catch` knows an error. These never change.
pub fn error_type(error: &Error) -> &'static str {
    match error {
        Error::Invalid(_) => "Waitpoint.InvalidRequest",
        Error::Unauthenticated(_) | Error::Forbidden(_) => "Waitpoint.Forbidden",
        Error::NotFound(_) => "Waitpoint.NotFound",
        Error::IdempotencyConflict { .. } | Error::Closed(_) | Error::Conflict(_) => {
            "Waitpoint.Conflict"
        }
        Error::Unavailable(_) | Error::Internal(_) => "Waitpoint.Unavailable",
    }
}

/// The answer that makes Lambda send these records of a batch again.
fn batch_answer<'a>(failed: impl IntoIterator<Item = &'a str>) -> Json {
    let failures: Vec<_> = failed.into_iter().map(|id| json!({"itemIdentifier": id})).collect();
    Json::of(&json!({"batchItemFailures": failures}))
}
