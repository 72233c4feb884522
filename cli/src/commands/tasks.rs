//! `waitpoint tasks`.

use anyhow::Result;

use super::Session;
use crate::client::{Fields, Limit, Request};
use crate::exit::Exit;
use crate::output::{Cell, Column, plain};

const HELP: &str = "\
Examples:
  waitpoint tasks
  waitpoint tasks versions scan-inbox
  waitpoint tasks publish scan-inbox --version 3

`waitpoint apply` saves tasks, and `waitpoint run` runs one.";

const COLUMNS: &[Column] = &[
    Column("NAME", Cell::Whole("/name")),
    Column("ACTION", Cell::Whole("/config/action")),
    Column("VERSION", Cell::Whole("/version")),
    Column("PUBLISHED", Cell::Whole("/publishedVersion")),
    Column("SCHEDULE", Cell::Text("/schedule/expression")),
    Column("DESCRIPTION", Cell::Text("/description")),
];

const VERSION_COLUMNS: &[Column] = &[
    Column("VERSION", Cell::Whole("/version")),
    Column("STATUS", Cell::Status("/status")),
    Column("ACTION", Cell::Whole("/config/action")),
    Column("SAVED", Cell::Age("/updatedAt")),
    Column("DESCRIPTION", Cell::Text("/description")),
];

#[derive(clap::Args)]
#[command(after_help = HELP, args_conflicts_with_subcommands = true)]
pub struct Options {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    limit: Limit,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List them, newest first (the default)
    List(Limit),
    /// Print a task's latest version in full
    Show { name: String },
    /// List a task's versions
    Versions {
        name: String,
        #[command(flatten)]
        limit: Limit,
    },
    /// Make a version the one that runs
    Publish {
        name: String,
        /// An earlier version rolls the task back [default: the latest]
        #[arg(long, value_name = "N")]
        version: Option<u64>,
    },
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        match self.command.unwrap_or(Command::List(self.limit)) {
            Command::List(limit) => {
                session.list(Request::get(&["tasks"]), limit, COLUMNS, "tasks").await
            }
            Command::Show { name } => session.show(&["tasks", &name]).await,
            Command::Versions { name, limit } => {
                let request = Request::get(&["tasks", &name, "versions"]);
                session.list(request, limit, VERSION_COLUMNS, "versions").await
            }
            Command::Publish { name, version } => {
                let fields = Fields::default().with("version", "--version", version);
                let task = session
                    .client
                    .send(&Request::post(&["tasks", &name, "publish"], fields))
                    .await?;
                let version = plain(&task.value["publishedVersion"]);
                session.format.done(&task, &format!("Version {version} of {name} is published"))
            }
        }
    }
}
