//! `waitpoint runs`.

use anyhow::Result;
use serde_json::Value;

use super::{Look, Session};
use crate::client::{Limit, Request};
use crate::exit::Exit;
use crate::input;
use crate::output::{Cell, Column, plain};

const HELP: &str = "\
Examples:
  waitpoint runs --status failed
  waitpoint runs --name scan-inbox --limit 5
  waitpoint runs show RUN_ID";

const COLUMNS: &[Column] = &[
    Column("ID", Cell::Whole("/id")),
    Column("STATUS", Cell::Status("/status")),
    Column("NAME", Cell::Text("/name")),
    Column("CREATED", Cell::Age("/createdAt")),
    Column("DETAIL", Cell::Made(detail)),
];

#[derive(clap::Args)]
#[command(after_help = HELP, args_conflicts_with_subcommands = true)]
pub struct Options {
    #[command(subcommand)]
    command: Option<Look<Filter>>,
    #[command(flatten)]
    filter: Filter,
}

#[derive(clap::Args)]
struct Filter {
    /// Only those of this task or workflow
    #[arg(long, value_parser = input::filled)]
    name: Option<String>,
    /// running, succeeded, failed, timed_out or cancelled
    #[arg(long, value_parser = input::filled)]
    status: Option<String>,
    #[command(flatten)]
    limit: Limit,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        match self.command.unwrap_or(Look::List(self.filter)) {
            Look::Show { id } => session.show(&["runs", &id]).await,
            Look::List(Filter { name, status, limit }) => {
                let request = Request::get(&["runs"])
                    .query("name", "--name", name)
                    .query("status", "--status", status);
                session.list(request, limit, COLUMNS, "runs").await
            }
        }
    }
}

/// Where an open run stands, or why it failed.
fn detail(run: &Value) -> String {
    match run["steps"].as_array().into_iter().flatten().find(|step| step["status"] == "WAITING") {
        Some(step) => format!("at the step {}", plain(&step["name"])),
        None => plain(&run["error"]),
    }
}
