//! `waitpoint run`.

use anyhow::Result;

use super::Session;
use crate::blocking::{self, Job};
use crate::client::Fields;
use crate::exit::Exit;
use crate::input;

const HELP: &str = "\
Examples:
  waitpoint run announce-order --input '{\"orderId\":\"order-812\"}'
  waitpoint run scan-inbox --detach

Runs the published version, blocks through server restarts, then prints the ended run as JSON.
Ctrl-C cancels the run, unless it has an --idempotency-key with which to rejoin it.

Exit codes: 0 succeeded, 5 cancelled, 6 failed, 124 timed out, 1 or 2 an error.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Options {
    /// The task's name
    task: String,
    /// What the task reads as ${input.…}
    #[arg(long, short, value_name = input::JSON)]
    input: Option<String>,
    /// The event that the task reads as ${event.…}
    #[arg(long, value_name = "ID", value_parser = input::filled)]
    inbound_event_id: Option<String>,
    #[command(flatten)]
    blocking: blocking::Options,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        let fields = Fields::default()
            .with("inboundEventId", "--inbound-event-id", self.inbound_event_id)
            .with_json("input", "--input", self.input.as_deref())?;
        let job = Job {
            path: &["tasks", &self.task, "runs"],
            collection: "runs",
            fields,
            timeout_seconds: None,
            may_rejoin: true,
            label: format!("Running {}", self.task),
        };
        job.run(&session.client, self.blocking).await
    }
}
