//! Conductor's own routes and shapes, under `/api`.

use http::StatusCode;
use serde_json::json;
use waitpoint_engine::conductor::{TaskName, Updated};
use waitpoint_validation::conductor::{
    Handler, Options, Start, TaskResult, TokenRequest, Update, WorkflowDef,
};
use waitpoint_validation::{Invalid, Request};

use super::{ADMIN, OPEN, OPERATOR, route};
use crate::reply::{Reply, ok, with_type};
use crate::{Call, Code, Problem, Route};

pub fn routes() -> Vec<Route> {
    let keyed = [
        route!(POST "/api/metadata/workflow", ADMIN, register),
        route!(PUT "/api/metadata/workflow", ADMIN, register_all),
        route!(GET "/api/metadata/workflow", ADMIN, definitions),
        route!(GET "/api/metadata/workflow/{name}", ADMIN, definition),
        route!(DELETE "/api/metadata/workflow/{name}/{version}", ADMIN, unregister),
        route!(POST "/api/workflow", OPERATOR, start),
        route!(POST "/api/workflow/{workflow}", OPERATOR, start_by_name),
        route!(GET "/api/workflow/{workflow}", ADMIN, workflow),
        route!(DELETE "/api/workflow/{workflow}", ADMIN, terminate),
        route!(GET "/api/workflow/{workflow}/status", OPERATOR, status),
        route!(GET "/api/workflow/{workflow}/correlated/{correlationId}", ADMIN, correlated),
        route!(POST "/api/tasks", ADMIN, update),
        route!(GET "/api/tasks/{id}", ADMIN, task),
        route!(POST "/api/tasks/{id}/{reference}/{status}", ADMIN, update_by_reference),
        route!(POST "/api/tasks/{id}/{reference}/{status}/sync", ADMIN, update_and_show),
        route!(POST "/api/tasks/{id}/{status}/signal", ADMIN, signal),
        route!(POST "/api/event", ADMIN, add_handler),
        route!(PUT "/api/event", ADMIN, replace_handler),
        route!(GET "/api/event", ADMIN, handlers),
        route!(GET "/api/event/{name}", ADMIN, handlers_of_event),
        route!(DELETE "/api/event/{name}", ADMIN, delete_handler),
        route!(GET "/api/event/execution/{name}", ADMIN, executions),
    ];
    keyed
        .into_iter()
        .map(Route::with_large_body)
        .chain([route!(POST "/api/token", OPEN, token)])
        .collect()
}

fn text(body: impl ToString) -> Reply {
    Ok(with_type(StatusCode::OK, "text/plain; charset=utf-8", body.to_string()))
}

/// The token is the key itself, so it dies the moment that the key is revoked.
async fn token(call: Call<'_>) -> Reply {
    let TokenRequest(key) = TokenRequest::parse(&call.body)?;
    call.engine.authenticate(&key).await?;
    ok(&json!({"token": key}))
}

async fn register(call: Call<'_>) -> Reply {
    let (workflow, options) = (WorkflowDef::parse(&call.body)?, call.query::<Options>()?);
    call.engine.register_workflow(call.caller(), workflow, options.overwrite).await?;
    text("")
}

async fn register_all(call: Call<'_>) -> Reply {
    let mut names = Vec::new();
    for workflow in WorkflowDef::parse_list(&call.body)? {
        names.push(workflow.name.clone());
        call.engine.register_workflow(call.caller(), workflow, true).await?;
    }
    ok(&json!({"bulkSuccessfulResults": names, "bulkErrorResults": {}}))
}

async fn definitions(call: Call<'_>) -> Reply {
    ok(&call.engine.workflow_definitions(call.caller()).await?)
}

async fn definition(call: Call<'_>) -> Reply {
    let version = call.query::<Options>()?.version;
    ok(&call.engine.workflow_definition(call.caller(), call.name(), version).await?)
}

async fn unregister(call: Call<'_>) -> Reply {
    let version = call.parameters[1]
        .parse()
        .map_err(|_| Invalid::field("version", "must be a whole number"))?;
    call.engine.unregister_workflow(call.caller(), call.name(), version).await?;
    text("")
}

async fn start(call: Call<'_>) -> Reply {
    text(call.engine.start_workflow(call.caller(), Start::parse(&call.body)?).await?)
}

async fn start_by_name(call: Call<'_>) -> Reply {
    let start = Start::by_name(call.name(), &call.query()?, &call.body)?;
    text(call.engine.start_workflow(call.caller(), start).await?)
}

async fn workflow(call: Call<'_>) -> Reply {
    let with_tasks = call.query::<Options>()?.include_tasks.unwrap_or(true);
    ok(&call.engine.workflow(call.caller(), call.name()).await?.view(with_tasks)?)
}

async fn terminate(call: Call<'_>) -> Reply {
    let reason = call.query::<Options>()?.reason;
    call.engine.terminate_workflow(call.caller(), call.name(), reason).await?;
    text("")
}

async fn status(call: Call<'_>) -> Reply {
    ok(&call.engine.workflow_status(call.caller(), call.name(), &call.query()?).await?)
}

async fn correlated(call: Call<'_>) -> Reply {
    let (key, options) = (&call.parameters[1], call.query()?);
    ok(&call.engine.correlated_workflows(call.caller(), call.name(), key, &options).await?)
}

async fn task(call: Call<'_>) -> Reply {
    ok(&call.engine.workflow_task(call.caller(), call.name()).await?)
}

async fn update(call: Call<'_>) -> Reply {
    let result = TaskResult::parse(&call.body)?;
    call.engine.update_task(call.caller(), TaskName::Id(&result.task_id), result.update).await?;
    text(result.task_id)
}

async fn referenced_update(call: &Call<'_>) -> Result<Updated, Problem> {
    let task = TaskName::Reference { workflow: call.name(), reference: &call.parameters[1] };
    let update = Update::adding(&call.parameters[2], &call.body)?;
    Ok(call.engine.update_task(call.caller(), task, update).await?)
}

async fn update_by_reference(call: Call<'_>) -> Reply {
    let updated = referenced_update(&call).await?;
    text(updated.task.as_deref().filter(|_| updated.taken).unwrap_or_default())
}

async fn update_and_show(call: Call<'_>) -> Reply {
    let Updated { workflow, reference, taken, .. } = referenced_update(&call).await?;
    if !taken {
        return Err(Problem::new(
            Code::NotFound,
            format!("the task {reference}, or its workflow, has already ended"),
        ));
    }
    ok(&call.engine.workflow(call.caller(), &workflow).await?.view(true)?)
}

async fn signal(call: Call<'_>) -> Reply {
    let update = Update::adding(&call.parameters[1], &call.body)?;
    call.engine
        .update_task(call.caller(), TaskName::Current { workflow: call.name() }, update)
        .await?;
    text("")
}

async fn add_handler(call: Call<'_>) -> Reply {
    call.engine.save_event_handler(call.caller(), Handler::parse(&call.body)?, false).await?;
    text("")
}

async fn replace_handler(call: Call<'_>) -> Reply {
    call.engine.save_event_handler(call.caller(), Handler::parse(&call.body)?, true).await?;
    text("")
}

async fn delete_handler(call: Call<'_>) -> Reply {
    call.engine.delete_event_handler(call.caller(), call.name()).await?;
    text("")
}

async fn handlers(call: Call<'_>) -> Reply {
    ok(&call.engine.event_handlers(call.caller(), |_| true).await?)
}

async fn handlers_of_event(call: Call<'_>) -> Reply {
    let (event, active_only) = (call.name(), call.query::<Options>()?.active_only);
    let listens = |handler: &Handler| handler.event == event && (handler.active || !active_only);
    ok(&call.engine.event_handlers(call.caller(), listens).await?)
}

async fn executions(call: Call<'_>) -> Reply {
    ok(&call.engine.executions(call.caller(), call.name(), &call.query()?).await?)
}
