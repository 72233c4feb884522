//! `waitpoint timeline`.

use anyhow::Result;
use serde_json::Value;

use super::{Session, waits};
use crate::client::{Limit, Request};
use crate::exit::Exit;
use crate::input;
use crate::output::{self, Cell, Column, Format, plain};

const HELP: &str = "\
Examples:
  waitpoint timeline order-812

The table reads from the oldest down. The JSON is newest first, like every list.";

const COLUMNS: &[Column] = &[
    Column("TIME (UTC)", Cell::Time("/at")),
    Column("ID", Cell::Whole("/record/id")),
    Column("STATUS", Cell::Status("/record/status")),
    Column("WHAT", Cell::Made(what)),
];

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Options {
    /// A business or correlation key
    #[arg(value_name = "KEY", value_parser = input::filled)]
    subject: String,
    #[command(flatten)]
    limit: Limit,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        let request = Request::get(&["timeline"]).query("key", "KEY", self.subject);
        let mut listing = session.client.list(&request, self.limit).await?;
        let for_a_person = session.format == Format::Human;
        if for_a_person {
            listing.items.reverse();
        }
        let exit = session.format.list(
            &listing,
            COLUMNS,
            "events, waits, approvals or runs have that key",
        )?;
        let mut waits =
            listing.items.iter().filter(|moment| for_a_person && moment.text("kind") == "wait");
        if let Some(open) = waits.rfind(|wait| wait.value["record"]["status"] == "WAITING") {
            let id = plain(&open.value["record"]["id"]);
            output::note(&format!("`waitpoint explain {id}` says why it still waits"));
        }
        Ok(exit)
    }
}

fn what(moment: &Value) -> String {
    let (kind, record) = (plain(&moment["kind"]), &moment["record"]);
    let what = match kind.as_str() {
        "event" => plain(&record["eventCode"]),
        "wait" => format!("for {}", waits::awaited(record)),
        "run" => format!("of {}", plain(&record["name"])),
        _ => plain(&record["summary"]),
    };
    format!("{kind} {what}")
}
