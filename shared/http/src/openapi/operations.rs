//! What each route takes and gives.

use serde_json::{Value, json};
use waitpoint_validation::action::DeliveryStatus;
use waitpoint_validation::approval::ApprovalStatus;
use waitpoint_validation::limits::{FILE_PATH_CHARS, LONG_POLL_SECONDS, PAGE_ITEMS};
use waitpoint_validation::source::HoldStatus;
use waitpoint_validation::task::RunStatus;
use waitpoint_validation::wait::WaitStatus;

use super::requests::DEFINITIONS;
use super::schema::*;

pub struct Operation {
    pub id: String,
    pub summary: String,
    pub query: Properties,
    pub body: Option<Value>,
    /// A null schema is no body.
    pub answers: Vec<(u16, &'static str, Value)>,
}

fn operation(id: impl Into<String>, summary: impl Into<String>) -> Operation {
    Operation {
        id: id.into(),
        summary: summary.into(),
        query: Vec::new(),
        body: None,
        answers: Vec::new(),
    }
}

impl Operation {
    fn takes(self, schema: &str) -> Self {
        Self { body: Some(named(schema)), ..self }
    }

    fn query(self, query: Properties) -> Self {
        Self { query, ..self }
    }

    fn answers(mut self, status: u16, description: &'static str, schema: Value) -> Self {
        self.answers.push((status, description, schema));
        self
    }

    fn gives(self, schema: &str) -> Self {
        self.answers(200, "Success", named(schema))
    }

    fn creates(self, schema: &str) -> Self {
        self.answers(201, "Created", named(schema)).answers(
            200,
            "A repeat: the first record",
            named(schema),
        )
    }

    fn awaits(self, schema: &str) -> Self {
        self.query(vec![("waitSeconds", number(0..=LONG_POLL_SECONDS))]).gives(schema)
    }

    fn lists(self, schema: &str, filters: Properties) -> Self {
        let paging = vec![("limit", number(1..=PAGE_ITEMS)), ("cursor", key())];
        self.query([filters, paging].concat()).answers(
            200,
            "A page, newest first",
            page(named(schema)),
        )
    }

    fn deletes(self) -> Self {
        self.answers(204, "Done", Value::Null)
    }
}

pub fn describe(method: &str, path: &str) -> Option<Operation> {
    let route = format!("{method} {path}");
    of_events_and_waits(&route)
        .or_else(|| of_approvals_and_runs(&route))
        .or_else(|| of_operations(&route))
        .or_else(|| of_definitions(method, path))
}

fn of_events_and_waits(route: &str) -> Option<Operation> {
    let by_key = || vec![("eventCode", code()), ("businessKey", key()), ("correlationKey", key())];
    let one_list = |field, schema| answer(vec![(field, list(named(schema)))]);
    Some(match route {
        "POST /v1/events" => operation("publishEvent", "Publish an event, or a CloudEvent")
            .takes("NewEvent")
            .creates("Event"),
        "POST /v1/events/batch" => operation("publishEvents", "Publish several events")
            .takes("NewEvents")
            .answers(200, "One result each, in order", one_list("results!", "BatchResult")),
        "GET /v1/events" => operation("listEvents", "List events").lists("Event", by_key()),
        "GET /v1/events/{id}" => operation("getEvent", "Read an event").gives("Event"),
        "POST /hooks/{name}" => Operation {
            body: Some(any()),
            ..operation("receiveHook", "Take a third party's signed webhook").gives("HookReceipt")
        },
        "GET /v1/event-sources/{name}/events" => {
            operation("listHeldEvents", "List a source's events")
                .lists("HeldEvent", vec![("status", choice::<HoldStatus>())])
        }
        "POST /v1/waits" => {
            operation("createWait", "Wait for events").takes("NewWait").creates("Wait")
        }
        "GET /v1/waits" => operation("listWaits", "List waits")
            .lists("Wait", [vec![("status", choice::<WaitStatus>())], by_key()].concat()),
        "GET /v1/waits/{id}" => {
            operation("getWait", "Read a wait, or wait for it to close").awaits("Wait")
        }
        "POST /v1/waits/{id}/cancel" => operation("cancelWait", "Cancel a wait").gives("Wait"),
        "GET /v1/waits/{id}/explain" => operation("explainWait", "Say why a wait is stuck")
            .answers(200, "Success", one_list("nearMisses!", "NearMiss")),
        _ => return None,
    })
}

fn of_approvals_and_runs(route: &str) -> Option<Operation> {
    Some(match route {
        "POST /v1/approvals" => {
            operation("createApproval", "Ask for approval").takes("NewApproval").creates("Approval")
        }
        "GET /v1/approvals" => operation("listApprovals", "List approvals")
            .lists("Approval", vec![("status", choice::<ApprovalStatus>()), ("approver", name())]),
        "GET /v1/approvals/{id}" => {
            operation("getApproval", "Read an approval, or wait for it to close").awaits("Approval")
        }
        "POST /v1/approvals/{id}/decisions" => {
            operation("decideApproval", "Approve or reject").takes("Vote").gives("Approval")
        }
        "POST /v1/approvals/{id}/cancel" => {
            operation("cancelApproval", "Cancel an approval").gives("Approval")
        }
        "POST /v1/tasks/{name}/publish" => {
            operation("publishTask", "Make a version the one that runs")
                .takes("Publication")
                .gives("Task")
        }
        "GET /v1/tasks/{name}/versions" => {
            operation("listTaskVersions", "List a task's versions").lists("Task", Vec::new())
        }
        "POST /v1/tasks/{name}/dry-run" => {
            operation("previewProbe", "Say what a probe would publish")
                .takes("ProbeDryRun")
                .gives("ProbePreview")
        }
        "GET /v1/file-resources/{id}/folders" => {
            operation("listFolders", "List the folders in a folder")
                .query(vec![
                    ("path", text(FILE_PATH_CHARS)),
                    ("limit", number(1..=PAGE_ITEMS)),
                    ("cursor", string()),
                ])
                .answers(200, "Their paths, by name", page(string()))
        }
        "POST /v1/tasks/{name}/runs" => {
            operation("startRun", "Run a task").takes("NewRun").creates("Run")
        }
        "GET /v1/runs" => operation("listRuns", "List runs")
            .lists("Run", vec![("status", choice::<RunStatus>()), ("name", key())]),
        "GET /v1/runs/{id}" => {
            operation("getRun", "Read a run, or wait for it to end").awaits("Run")
        }
        "POST /v1/runs/{id}/cancel" => operation("cancelRun", "Cancel a run").gives("Run"),
        _ => return None,
    })
}

fn of_operations(route: &str) -> Option<Operation> {
    Some(match route {
        "GET /healthz" => operation("checkHealth", "Say whether the service is up").answers(
            200,
            "It is",
            answer(vec![("status!", string())]),
        ),
        "GET /openapi.json" => {
            operation("getOpenApi", "This document").answers(200, "Success", free_object())
        }
        "GET /metrics" => operation("getMetrics", "The status figures, for Prometheus").answers(
            200,
            "Success",
            string(),
        ),
        "GET /v1/status" => operation("getStatus", "The service's own state").gives("Status"),
        "GET /v1/timeline" => operation("getTimeline", "Everything with one key")
            .lists("Moment", vec![("key!", key())]),
        "GET /v1/audit" => operation("listAudit", "Who did what").lists("AuditEntry", Vec::new()),
        "GET /v1/deliveries" => operation("listDeliveries", "List deliveries")
            .lists("Delivery", vec![("status", choice::<DeliveryStatus>())]),
        "GET /v1/deliveries/{id}" => operation("getDelivery", "Read a delivery").gives("Delivery"),
        "POST /v1/deliveries/{id}/retry" => {
            operation("retryDelivery", "Try a delivery again now").gives("Delivery")
        }
        "POST /v1/deliveries/retry" => {
            let retried = answer(vec![("retried!", count()), ("continuing!", flag())]);
            operation("retryDeliveries", "Try many deliveries again")
                .takes("BulkRetry")
                .answers(200, "Success", retried)
        }
        "POST /v1/accounts/{id}/keys" => operation("issueKey", "Make a key").answers(
            201,
            "It is shown only this once",
            named("IssuedKey"),
        ),
        "GET /v1/accounts/{id}/keys" => {
            operation("listKeys", "List an account's keys").lists("Key", Vec::new())
        }
        "DELETE /v1/accounts/{id}/keys/{keyId}" => operation("revokeKey", "Revoke a key").deletes(),
        _ => return None,
    })
}

fn of_definitions(method: &str, path: &str) -> Option<Operation> {
    let parts: Vec<_> = path.strip_prefix("/v1/")?.split('/').collect();
    let (plural, kind, spec) = DEFINITIONS.into_iter().find(|(plural, ..)| *plural == parts[0])?;
    let plural = plural.replace('-', " ");
    let one = plural.trim_end_matches('s');
    Some(match (method, parts.len()) {
        ("GET", 1) => {
            operation(format!("list{kind}s"), format!("List {plural}")).lists(kind, Vec::new())
        }
        ("GET", 2) => operation(format!("get{kind}"), format!("Read one {one}")).gives(kind),
        ("DELETE", 2) => operation(format!("delete{kind}"), format!("Delete one {one}")).deletes(),
        ("PUT", 2) => operation(format!("save{kind}"), format!("Save one {one}"))
            .query(vec![("dryRun", flag())])
            .takes(spec)
            .answers(201, "Created", named(kind))
            .answers(
                200,
                "Replaced, or what a dry run found",
                json!({"anyOf": [named(kind), named("Preview")]}),
            ),
        _ => return None,
    })
}
