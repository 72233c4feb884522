//! `waitpoint approve` and `waitpoint reject`.

use anyhow::Result;
use waitpoint_validation::approval::Verdict;

use super::Session;
use crate::client::{Fields, Request};
use crate::exit::Exit;

const HELP: &str = "\
Examples:
  waitpoint approvals --status waiting
  waitpoint approve APPROVAL_ID --comment 'Change log read'
  waitpoint reject APPROVAL_ID --comment 'Not on a Friday'

You decide as the account whose key you use, which the approval must list.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Options {
    /// The approval's id
    id: String,
    /// Why; kept with the decision
    #[arg(long, short = 'm', value_name = "TEXT")]
    comment: Option<String>,
}

impl Options {
    pub async fn run(self, session: &Session, verdict: Verdict) -> Result<Exit> {
        let fields = Fields::default().with("decision", "the decision", verdict).with(
            "comment",
            "--comment",
            self.comment,
        );
        let request = Request::post(&["approvals", &self.id, "decisions"], fields);
        let approval = session.client.send(&request).await?;
        let sentence = match approval.text("status") {
            "WAITING" => format!("Your decision is recorded; {} still waits for others", self.id),
            status => format!("{} is {status}", self.id),
        };
        session.format.done(&approval, &sentence)
    }
}
