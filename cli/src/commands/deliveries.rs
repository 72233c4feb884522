//! `waitpoint deliveries`.

use std::time::SystemTime;

use anyhow::Result;

use super::Session;
use super::collection::{Collection, More};
use crate::client::{Fields, Request};
use crate::exit::Exit;
use crate::input;
use crate::output::{Cell, Column};

#[derive(clap::Args)]
pub struct Deliveries {
    /// pending, delivered or dead
    #[arg(long, value_parser = input::filled)]
    status: Option<String>,
}

impl Collection for Deliveries {
    const NAME: &str = "deliveries";
    const HELP: &str = "\
Examples:
  waitpoint deliveries --status dead
  waitpoint deliveries retry DELIVERY_ID
  waitpoint deliveries retry --all --since 6h";
    const COLUMNS: &[Column] = &[
        Column("ID", Cell::Whole("/id")),
        Column("STATUS", Cell::Status("/status")),
        Column("TO", Cell::Text("/destination")),
        Column("TRIES", Cell::Whole("/attempts")),
        Column("NEXT", Cell::Age("/nextAttemptAt")),
        Column("LAST ERROR", Cell::Text("/lastError")),
    ];
    type More = Command;

    fn narrow(&self, request: Request) -> Request {
        request.query("status", "--status", &self.status)
    }
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Try one again now, or all that are dead
    Retry(Retry),
}

#[derive(clap::Args)]
pub struct Retry {
    /// The delivery's id
    #[arg(required_unless_present = "all", conflicts_with_all = ["all", "status", "since", "until"])]
    id: Option<String>,
    /// Every delivery with the --status
    #[arg(long)]
    all: bool,
    /// dead or pending
    #[arg(long, default_value = "dead")]
    status: String,
    /// Only those created since this time, like 2027-01-02T09:30 (UTC), or 6h for six hours ago
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<String>,
    /// Only those created until this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<String>,
}

/// What begins like a date is left for the server to read.
fn time(text: &str) -> Result<String, String> {
    if input::filled(text)?.contains('-') {
        return Ok(text.to_owned());
    }
    let ago = waitpoint_host::settings::duration(text)?;
    let time = SystemTime::now().checked_sub(ago).unwrap_or(SystemTime::UNIX_EPOCH);
    Ok(humantime::format_rfc3339_micros(time.max(SystemTime::UNIX_EPOCH)).to_string())
}

impl More for Command {
    async fn run(self, session: &Session) -> Result<Exit> {
        let Self::Retry(retry) = self;
        if let Some(id) = &retry.id {
            let request = Request::post(&["deliveries", id, "retry"], Fields::default());
            let delivery = session.client.send(&request).await?;
            return session.format.done(&delivery, &format!("{id} is being tried again"));
        }
        let fields = Fields::default()
            .with("status", "--status", retry.status)
            .with("since", "--since", retry.since)
            .with("until", "--until", retry.until);
        let answer = session.client.send(&Request::post(&["deliveries", "retry"], fields)).await?;
        let more =
            if answer.value["continuing"] == true { ", and more in the background" } else { "" };
        session
            .format
            .done(&answer, &format!("Deliveries tried again: {}{more}", answer.value["retried"]))
    }
}
