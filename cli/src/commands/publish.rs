//! `waitpoint publish`.

use anyhow::Result;

use super::Session;
use crate::client::{Fields, Request};
use crate::exit::Exit;
use crate::{input, output};

const HELP: &str = "\
Examples:
  waitpoint publish order.paid --business-key order-812 --payload '{\"total\":42}'
  waitpoint publish report.ready --payload @report.json --idempotency-key 2027-01-02

Prints the event as JSON.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Options {
    /// What happened, such as order.paid
    code: String,
    /// What it happened to, such as an order number
    #[arg(long, short, value_name = "KEY", value_parser = input::filled)]
    business_key: Option<String>,
    /// A second key, which ties the events of one process together
    #[arg(long, short, value_name = "KEY", value_parser = input::filled)]
    correlation_key: Option<String>,
    /// Any JSON, up to 16 KiB
    #[arg(long, short, value_name = input::JSON)]
    payload: Option<String>,
    /// A line for people to read
    #[arg(long, short, value_name = "TEXT")]
    summary: Option<String>,
    /// Publishing again with this key gives the first event, and stores nothing
    #[arg(long, value_name = "KEY", value_parser = input::filled)]
    idempotency_key: Option<String>,
    /// When it happened, like 2027-01-02T09:30 (UTC unless it has an offset) [default: now]
    #[arg(long, value_name = "TIME")]
    occurred_at: Option<String>,
    /// The kind of system that it came from
    #[arg(long, value_name = "TEXT")]
    source_type: Option<String>,
    /// The name of that system
    #[arg(long, value_name = "TEXT")]
    source_name: Option<String>,
    /// The event that caused this one
    #[arg(long, value_name = "ID")]
    inbound_event_id: Option<String>,
    /// Store nothing if the inbound event, or one that it caused, has this code and keys [default: true]
    #[arg(long, value_name = "BOOL")]
    suppress_same_inbound: Option<bool>,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        let fields = Fields::default()
            .with("eventCode", "CODE", self.code)
            .with("businessKey", "--business-key", self.business_key)
            .with("correlationKey", "--correlation-key", self.correlation_key)
            .with("summary", "--summary", self.summary)
            .with("idempotencyKey", "--idempotency-key", self.idempotency_key)
            .with("occurredAt", "--occurred-at", self.occurred_at)
            .with("sourceType", "--source-type", self.source_type)
            .with("sourceName", "--source-name", self.source_name)
            .with("inboundEventId", "--inbound-event-id", self.inbound_event_id)
            .with("suppressSameInbound", "--suppress-same-inbound", self.suppress_same_inbound)
            .with_json("payload", "--payload", self.payload.as_deref())?;
        output::json(&session.client.send(&Request::post(&["events"], fields)).await?.json)?;
        Ok(Exit::Success)
    }
}
