//! `waitpoint audit`.

use anyhow::Result;

use super::Session;
use crate::client::{Limit, Request};
use crate::exit::Exit;
use crate::output::{Cell, Column};

const HELP: &str = "\
Examples:
  waitpoint audit
  waitpoint audit --all | jq '.[] | select(.action == \"DECIDED\")'";

const COLUMNS: &[Column] = &[
    Column("TIME (UTC)", Cell::Time("/at")),
    Column("WHO", Cell::Text("/account")),
    Column("VIA", Cell::Text("/via")),
    Column("DID", Cell::Whole("/action")),
    Column("KIND", Cell::Text("/kind")),
    Column("TARGET", Cell::Whole("/target")),
    Column("DETAIL", Cell::Text("/detail")),
];

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Options {
    #[command(flatten)]
    limit: Limit,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        session.list(Request::get(&["audit"]), self.limit, COLUMNS, "changes yet").await
    }
}
