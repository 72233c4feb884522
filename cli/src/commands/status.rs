//! `waitpoint status`.

use std::time::SystemTime;

use anyhow::Result;
use serde_json::Value;

use super::Session;
use crate::client::Request;
use crate::exit::Exit;
use crate::output::{self, Cell, Column, Format, age, plain, printable};

const HELP: &str = "\
Examples:
  waitpoint status
  waitpoint status | jq -e '.deadDeliveries == 0'";

const SET_ASIDE: &[Column] = &[
    Column("SET ASIDE", Cell::Whole("/recordId")),
    Column("TRIES", Cell::Whole("/attempts")),
    Column("ERROR", Cell::Text("/error")),
];

const SCHEDULES: &[Column] = &[
    Column("SCHEDULED TASK", Cell::Whole("/task")),
    Column("SCHEDULE", Cell::Text("/expression")),
    Column("NEXT", Cell::Age("/nextAt")),
    Column("LAST RUN", Cell::Status("/lastRunStatus")),
    Column("LAST SUCCESS", Cell::Age("/lastSuccessAt")),
];

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Options {}

impl Options {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        let status = session.client.send(&Request::get(&["status"])).await?;
        if session.format == Format::Json {
            return output::json(&status.json).map(|()| Exit::Success);
        }
        for (label, figure) in figures(&status.value, SystemTime::now()) {
            output::line(&format!("{label:<25}{}", printable(&figure)))?;
        }
        for (field, columns) in [("setAside", SET_ASIDE), ("schedules", SCHEDULES)] {
            let rows: Vec<_> = status.value[field].as_array().into_iter().flatten().collect();
            if !rows.is_empty() {
                output::line("")?;
                output::table(columns, &rows)?;
            }
        }
        Ok(Exit::Success)
    }
}

fn figures(status: &Value, now: SystemTime) -> [(&'static str, String); 6] {
    let (dead, pending) = (&status["deadDeliveries"], &status["oldestPendingDelivery"]);
    let advice = if dead == 0 { "" } else { "; see `waitpoint deliveries --status dead`" };
    let oldest = pending["createdAt"]
        .as_str()
        .map(|at| format!("from {}, {}", age(at, now), plain(&pending["id"])));
    let swept = status["lastSweepAt"].as_str().map(|at| age(at, now));
    [
        ("Stream lag", format!("{}s", status["streamLagSeconds"])),
        ("Last sweep", swept.unwrap_or("none yet".to_owned())),
        ("Overdue timers", plain(&status["overdueTimers"])),
        ("Records set aside", plain(&status["setAsideRecords"])),
        ("Oldest pending delivery", oldest.unwrap_or("none".to_owned())),
        ("Dead deliveries", format!("{dead}{advice}")),
    ]
}
