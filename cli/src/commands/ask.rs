//! `waitpoint ask`.

use anyhow::Result;

use super::Session;
use crate::blocking::{self, Job};
use crate::client::Fields;
use crate::exit::Exit;
use crate::input;

const HELP: &str = "\
Examples:
  waitpoint ask --approver release-a --summary 'Deploy 1.4.2?' --timeout 2h && ./deploy
  waitpoint ask -a release-a,release-b,release-c --required-approvals 2 -s 'Pay the invoice?'

Blocks through server restarts, then prints the closed approval as JSON. SIGINT or SIGTERM
cancels it.

Exit codes: 0 approved, 3 rejected, 5 cancelled, 124 timed out, 1 or 2 an error.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Options {
    /// An account that may decide; may be repeated
    #[arg(long, short, value_name = "ID", required = true, value_delimiter = ',', value_parser = input::filled)]
    approver: Vec<String>,
    /// What they are asked
    #[arg(long, short, value_name = "TEXT")]
    summary: Option<String>,
    /// Details to show them
    #[arg(long, short, value_name = input::JSON)]
    payload: Option<String>,
    /// Give up after this long, like 90s, 10m or 30d [default: never]
    #[arg(long, short, value_name = "DURATION", value_parser = input::seconds)]
    timeout: Option<u64>,
    /// What it is about, such as an order number
    #[arg(long, short, value_name = "KEY", value_parser = input::filled)]
    business_key: Option<String>,
    /// The process that it belongs to
    #[arg(long, short, value_name = "KEY", value_parser = input::filled)]
    correlation_key: Option<String>,
    /// How many must approve [default: 1]
    #[arg(long, value_name = "N")]
    required_approvals: Option<u32>,
    /// How many rejections end it [default: 1]
    #[arg(long, value_name = "N")]
    required_rejections: Option<u32>,
    /// Bar this key's account, and those in --on-behalf-of, from deciding
    #[arg(long)]
    exclude_requester: bool,
    /// The account of the person behind this request; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = input::filled)]
    on_behalf_of: Vec<String>,
    #[command(flatten)]
    blocking: blocking::Options,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        let fields = Fields::default()
            .with("allowedOperatorIds", "--approver", &self.approver)
            .with("summary", "--summary", self.summary)
            .with("timeoutSeconds", "--timeout", self.timeout)
            .with("businessKey", "--business-key", self.business_key)
            .with("correlationKey", "--correlation-key", self.correlation_key)
            .with("requiredApprovals", "--required-approvals", self.required_approvals)
            .with("requiredRejections", "--required-rejections", self.required_rejections)
            .with("excludeRequester", "--exclude-requester", self.exclude_requester)
            .with("onBehalfOf", "--on-behalf-of", self.on_behalf_of)
            .with_json("payload", "--payload", self.payload.as_deref())?;
        let job = Job {
            path: &["approvals"],
            collection: "approvals",
            fields,
            timeout_seconds: self.timeout,
            may_rejoin: false,
            label: format!("Waiting for {} to decide", self.approver.join(", ")),
        };
        job.run(&session.client, self.blocking).await
    }
}
