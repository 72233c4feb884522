//! `waitpoint cancel`.

use anyhow::{Result, bail};

use super::Session;
use crate::client::{Fields, Request};
use crate::exit::Exit;

const HELP: &str = "\
Examples:
  waitpoint waits --status waiting
  waitpoint cancel WAIT_ID";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Options {
    /// The id of a wait, an approval or a run
    id: String,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        // Ids are opaque, so only the server knows which kind this is.
        for collection in ["waits", "approvals", "runs"] {
            let request = Request::post(&[collection, &self.id, "cancel"], Fields::default());
            if let Some(record) = session.client.find(&request).await? {
                return session
                    .format
                    .done(&record, &format!("{} is {}", self.id, record.text("status")));
            }
        }
        bail!(
            "no wait, approval or run has the id {}\n`waitpoint waits`, `approvals` and `runs` list them.",
            self.id
        )
    }
}
