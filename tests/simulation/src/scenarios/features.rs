//! A crowd on each feature, and all that it must bring about. The long run requires all of it at once.

use super::Scenario;
use crate::check::{Checked, Evidence};
use crate::sim::Sim;
use crate::workloads::Workload;
use crate::workloads::approvals::APPROVALS;
use crate::workloads::conductor::CONDUCTOR;
use crate::workloads::events::EVENTS;
use crate::workloads::hooks::HOOKS;
use crate::workloads::probes::PROBES;
use crate::workloads::runs::RUNS;
use crate::workloads::schedules::SCHEDULES;
use crate::workloads::sources::SOURCES;
use crate::workloads::waits::WAITS;
use crate::workloads::workflows::WORKFLOWS;

pub async fn crowd(sim: &Sim, workloads: &[&Workload], moves_each: usize) -> Checked {
    sim.prepare(workloads).await;
    sim.storm(sim.crowd(workloads, 4, moves_each)).await;
    Evidence::gather(sim).await?.check()
}

pub const MIXED: Scenario = Scenario {
    name: "mixed",
    tune: |_| {},
    script: |sim| Box::pin(crowd(sim, &[&EVENTS, &WAITS, &APPROVALS], 8)),
    covers: &[
        "Crash",
        "Throttle",
        "UnansweredWrite",
        "RepeatedWrite",
        "PartialApply",
        "Conflict",
        "EmptyQueryPage",
        "Stall",
        "LostAnswer",
        "DuplicateChange",
        "LateChange",
        "AbandonedChange",
        "LostTimer",
        "DuplicateTimer",
        "LateTimer",
        "IndexLag",
        "RefusedSend",
        "UnconfirmedSend",
        "unsynced writes lost",
        "transaction readable item by item",
        "transaction conflict",
        "shards raised",
        "large payload taken",
        "POST /v1/events 201",
        "POST /v1/events 200",
        "POST /v1/events 409",
        "POST /v1/events/batch 200",
        "event suppressed",
        "POST /v1/waits 201",
        "POST /v1/waits 200",
        "POST /v1/waits 409",
        "GET /v1/waits/{} 200",
        "POST /v1/waits/{}/cancel 200",
        "POST /v1/waits/{}/cancel 409",
        "wait WAITING",
        "wait TIMED_OUT",
        "wait CANCELLED",
        "lookback",
        "single RESUMED",
        "ANY RESUMED",
        "ALL RESUMED",
        "single SKIPPED",
        "ANY SKIPPED",
        "ALL SKIPPED",
        "POST /v1/approvals 201",
        "POST /v1/approvals 200",
        "GET /v1/approvals/{} 200",
        "POST /v1/approvals/{}/decisions 403",
        "POST /v1/approvals/{}/cancel 409",
        "approval APPROVED",
        "approval REJECTED",
        "approval TIMED_OUT",
        "approval CANCELLED",
        "vote lost to APPROVED",
        "vote lost to REJECTED",
        "vote lost to TIMED_OUT",
        "webhook DELIVERED",
        "publish DELIVERED",
        "stepFunctions DELIVERED",
    ],
};

const APPROVERS_ONLY: Workload = Workload { moves: &[], ..APPROVALS };

pub const TASKS: Scenario = Scenario {
    name: "tasks",
    tune: |_| {},
    script: |sim| Box::pin(crowd(sim, &[&APPROVERS_ONLY, &RUNS], 6)),
    covers: &[
        "POST /v1/tasks/{}/runs 201",
        "POST /v1/tasks/{}/runs 200",
        "POST /v1/tasks/{}/runs 409",
        "POST /v1/runs/{}/cancel 200",
        "POST /v1/runs/{}/cancel 409",
        "GET /v1/runs/{} 200",
        "run RUNNING",
        "run SUCCEEDED",
        "run FAILED",
        "run TIMED_OUT",
        "run CANCELLED",
        "retried run SUCCEEDED",
        "retried run TIMED_OUT",
        "runTask DELIVERED",
    ],
};

pub const SCHEDULED_TASK: Scenario = Scenario {
    name: "scheduled task",
    tune: |_| {},
    script: |sim| Box::pin(crowd(sim, &[&SCHEDULES, &WAITS], 4)),
    covers: &["schedule fired"],
};

pub const CLAIMS: Scenario = Scenario {
    name: "claims",
    tune: |_| {},
    script: |sim| Box::pin(crowd(sim, &[&SOURCES], 6)),
    covers: &[
        "event HELD",
        "event CLAIMED",
        "event HANDLED",
        "event DISCARDED",
        "wait TIMED_OUT",
        "wait CANCELLED",
    ],
};

pub const FLOWS: Scenario = Scenario {
    name: "workflows",
    tune: |_| {},
    script: |sim| Box::pin(crowd(sim, &[&WORKFLOWS], 4)),
    covers: &[
        "PUT /v1/workflows/{} 200",
        "event step SUCCEEDED",
        "event step SKIPPED",
        "event step TIMED_OUT",
        "event step CANCELLED",
    ],
};

pub const SIGNED_HOOKS: Scenario = Scenario {
    name: "hooks",
    tune: |_| {},
    script: |sim| Box::pin(crowd(sim, &[&HOOKS, &WAITS], 5)),
    covers: &[
        "stripe hook new",
        "github hook new",
        "standardWebhooks hook new",
        "stripe hook repeated",
        "github hook repeated",
        "standardWebhooks hook repeated",
        "hook filtered",
        "POST /hooks/{} 401",
    ],
};

pub const FILE_PROBES: Scenario = Scenario {
    name: "probes",
    tune: |_| {},
    script: |sim| Box::pin(crowd(sim, &[&PROBES], 3)),
    covers: &[
        "EmptyListingPage",
        "SlowListing",
        "FailedListing",
        "file announced",
        "object noticed",
        "probe SUCCEEDED",
        "probe FAILED",
        "probe CANCELLED",
        "probe stopped by maxMatches",
        "probe stopped by maxScannedEntries",
    ],
};

pub const CONDUCTOR_FLOWS: Scenario = Scenario {
    name: "conductor",
    tune: |_| {},
    script: |sim| Box::pin(crowd(sim, &[&CONDUCTOR], 5)),
    covers: &[
        "DuplicateMessage",
        "order RUNNING",
        "order COMPLETED",
        "order FAILED",
        "order TIMED_OUT",
        "order TERMINATED",
        "POST /api/tasks/{}/gate/COMPLETED/sync 404",
        "DELETE /api/workflow/{} 409",
        "PUT /api/event 200",
        "conductor:order:placed COMPLETED",
        "waitpoint:c COMPLETED",
        "waitpoint:c SKIPPED",
        "sqs:inbox COMPLETED",
        "waitpoint:late COMPLETED",
        "handler's reply APPLIED",
        "handler's reply KEPT_UNTIL_IT_BEGINS",
        "handler's reply ALREADY_ENDED",
        "sink DELIVERED",
    ],
};
