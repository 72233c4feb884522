//! The `api` function.

use waitpoint_engine::{Engine, Result};
use waitpoint_http::Router;
use waitpoint_validation::action::{Action, Target};
use waitpoint_validation::approval::NewApproval;
use waitpoint_validation::limits::{ACTIONS, BODY_BYTES, CALLBACK_ID_CHARS, TASK_TOKEN_CHARS};
use waitpoint_validation::wait::NewWait;
use waitpoint_validation::{Fields, Json, Request};

use super::{iam_caller, unexpected};
use crate::Invocation;
use crate::lambda::{Trigger, gateway};

pub async fn api(router: &Router, invocation: &Invocation) -> Result<Json> {
    match invocation.trigger() {
        Trigger::Http => gateway::answer(router, invocation).await,
        Trigger::Direct => invocation.in_time(direct(router.engine(), invocation.bytes())).await,
        Trigger::Queue | Trigger::Stream => unexpected("the request for a wait or an approval"),
    }
}

async fn direct(engine: &Engine, body: &[u8]) -> Result<Json> {
    if body.len() > BODY_BYTES {
        return unexpected(&format!("at most {BODY_BYTES} bytes"));
    }
    let request = Pause::parse(body)?;
    let caller = iam_caller(engine).await?;
    Ok(match request {
        Pause::Wait(wait) => Json::of(&engine.register(&caller, wait).await?),
        Pause::Approval(approval) => Json::of(&engine.ask(&caller, approval).await?),
    })
}

/// What a state machine or a durable function waits on, with the way back to it in `notify`.
enum Pause {
    Wait(NewWait),
    Approval(NewApproval),
}

impl Request for Pause {
    fn read(fields: &mut Fields) -> Self {
        if fields.has("allowedOperatorIds") {
            let mut approval = NewApproval::read(fields);
            add_callbacks(fields, &mut approval.notify);
            Self::Approval(approval)
        } else {
            let mut wait = NewWait::read(fields);
            add_callbacks(fields, &mut wait.notify);
            Self::Wait(wait)
        }
    }
}

fn add_callbacks(fields: &mut Fields, notify: &mut Vec<Action>) {
    let mut read = |name, max_chars| {
        let field = fields.get(name);
        // Taken as left out, a blank token would leave its execution waiting for a year.
        field.refuse_if(field.is_present() && !field.is_filled(), "is blank; fill it or drop it");
        field.text(max_chars)
    };
    let targets = [
        read("taskToken", TASK_TOKEN_CHARS).map(|task_token| Target::StepFunctions { task_token }),
        read("callbackId", CALLBACK_ID_CHARS)
            .map(|callback_id| Target::LambdaCallback { callback_id }),
    ];
    notify.extend(targets.into_iter().flatten().map(Action::from));
    let too_many = format!("takes at most {ACTIONS} actions, counting taskToken and callbackId");
    fields.get("notify").refuse_if(notify.len() > ACTIONS, too_many);
}
