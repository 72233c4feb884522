//! `waitpoint approvals`.

use anyhow::Result;
use serde_json::Value;

use super::{Look, Session};
use crate::client::{Limit, Request};
use crate::exit::Exit;
use crate::input;
use crate::output::{Cell, Column};

const HELP: &str = "\
Examples:
  waitpoint approvals --status waiting
  waitpoint approvals show APPROVAL_ID

An approver's key shows the approvals that list that approver.";

const COLUMNS: &[Column] = &[
    Column("ID", Cell::Whole("/id")),
    Column("STATUS", Cell::Status("/status")),
    Column("SUMMARY", Cell::Text("/summary")),
    Column("FROM", Cell::Text("/requestedBy")),
    Column("YES", Cell::Made(votes)),
    Column("CREATED", Cell::Age("/createdAt")),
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
    /// waiting, approved, rejected, timed_out or cancelled
    #[arg(long, value_parser = input::filled)]
    status: Option<String>,
    /// Only those that list this account
    #[arg(long, short, value_name = "ID", value_parser = input::filled)]
    approver: Option<String>,
    #[command(flatten)]
    limit: Limit,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        match self.command.unwrap_or(Look::List(self.filter)) {
            Look::Show { id } => session.show(&["approvals", &id]).await,
            Look::List(Filter { status, approver, limit }) => {
                let request = Request::get(&["approvals"])
                    .query("status", "--status", status)
                    .query("approver", "--approver", approver);
                session.list(request, limit, COLUMNS, "approvals").await
            }
        }
    }
}

fn votes(approval: &Value) -> String {
    let decisions = approval["decisions"].as_array().into_iter().flatten();
    let given = decisions.filter(|vote| vote["decision"] == "APPROVE").count();
    format!("{given}/{}", approval["requiredApprovals"])
}
