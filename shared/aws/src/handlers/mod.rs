//! What each function does with an invocation.

mod api;
mod background;
mod file_probe;
mod publish;

use waitpoint_engine::{Caller, Engine, Result, accounts};
use waitpoint_http::Router;
use waitpoint_validation::{Invalid, Json};

pub use api::api;
pub use background::{deliver, wait_resume};
pub use file_probe::file_probe;
pub use publish::publish;

use crate::Invocation;
use crate::lambda::{Trigger, gateway};

/// A decision is a person's, so there is no way to it but HTTP, with a key or a signed link.
pub async fn approval_decision(router: &Router, invocation: &Invocation) -> Result<Json> {
    match invocation.trigger() {
        Trigger::Http => gateway::answer(router, invocation).await,
        _ => unexpected("an HTTP API event"),
    }
}

/// Whoever IAM has let invoke the function, or send to its queue.
async fn iam_caller(engine: &Engine) -> Result<Caller> {
    engine.act_as(accounts::AWS, "iam").await
}

fn unexpected<T>(expected: &str) -> Result<T> {
    Err(Invalid::field("body", format!("must be {expected}")).into())
}
