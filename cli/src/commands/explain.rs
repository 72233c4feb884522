//! `waitpoint explain`.

use std::time::SystemTime;

use anyhow::Result;
use console::style;
use serde_json::Value;

use super::{Session, waits};
use crate::client::Request;
use crate::exit::Exit;
use crate::output::{self, Format, age, plain, printable};

const HELP: &str = "\
Examples:
  waitpoint timeline order-812
  waitpoint explain WAIT_ID

Lists the recent events that differ from what the wait wants in one respect, each with the fix.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Options {
    /// The wait's id
    wait: String,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        let answer = session.client.send(&Request::get(&["waits", &self.wait, "explain"])).await?;
        if session.format == Format::Json {
            return output::json(&answer.json).map(|()| Exit::Success);
        }
        let wait = session.client.send(&Request::get(&["waits", &self.wait])).await?;
        let (status, created) =
            (wait.text("status"), age(wait.text("createdAt"), SystemTime::now()));
        let awaited = waits::described(&wait.value);
        output::line(&printable(&format!(
            "The wait for {awaited} began {created}, and is {status}."
        )))?;
        let misses = answer.value["nearMisses"].as_array().map_or(&[][..], Vec::as_slice);
        if misses.is_empty() {
            let meaning = if matches!(status, "WAITING" | "TIMED_OUT") {
                ", so look at the publisher"
            } else {
                ""
            };
            output::line(&format!("No recent event is a near miss{meaning}."))?;
        }
        misses.iter().try_for_each(|miss| output::line(&paragraph(miss)))?;
        Ok(Exit::Success)
    }
}

fn paragraph(miss: &Value) -> String {
    let [reason, event, detail] =
        ["reason", "eventId", "detail"].map(|field| printable(&plain(&miss[field])));
    format!("\n{}  {event}\n  {detail}", style(reason).yellow().bold())
}
