//! `waitpoint wait`.

use anyhow::Result;

use super::Session;
use crate::blocking::{self, Job};
use crate::client::Fields;
use crate::exit::Exit;
use crate::input;

const HELP: &str = "\
Examples:
  waitpoint wait order.paid --business-key order-812 --timeout 10m --lookback 1h
  waitpoint wait order.paid order.packed --combine all -b order-812 --skip-on order.cancelled
  waitpoint wait build.done --filter '{\"parameter\":\"$.branch\",\"value\":\"main\"}'
  waitpoint wait --event-source invoices | jq .event.payload
  waitpoint wait --request @wait.json

Blocks through server restarts, then prints the closed wait as JSON. Ctrl-C cancels the wait,
unless it has an --idempotency-key with which to rejoin it.

Exit codes: 0 resumed, 4 skipped, 5 cancelled, 124 timed out, 1 or 2 an error.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Options {
    /// The event code; with several, the keys and filter apply to each
    #[arg(value_name = "CODE", required_unless_present_any = ["event_source", "request"])]
    codes: Vec<String>,
    /// Take only an event with this business key
    #[arg(long, short, value_name = "KEY", value_parser = input::filled)]
    business_key: Option<String>,
    /// Take only an event with this correlation key
    #[arg(long, short, value_name = "KEY", value_parser = input::filled)]
    correlation_key: Option<String>,
    /// Give up after this long, like 90s, 10m or 30d [default: never]
    #[arg(long, short, value_name = "DURATION", value_parser = input::seconds)]
    timeout: Option<u64>,
    /// Give up at this time, like 2027-01-02T06:00 (UTC unless it has an offset)
    #[arg(long, value_name = "TIME", value_parser = input::filled, conflicts_with = "timeout")]
    deadline_at: Option<String>,
    /// Also take an event that came up to this long ago
    #[arg(long, short, value_name = "DURATION", value_parser = input::seconds)]
    lookback: Option<u64>,
    /// Take only an event whose payload passes this filter
    #[arg(long, value_name = input::JSON)]
    filter: Option<String>,
    /// Take only an event from this kind of system
    #[arg(long, value_name = "TEXT", value_parser = input::filled)]
    source_type: Option<String>,
    /// Take only an event from the system with this name
    #[arg(long, value_name = "TEXT", value_parser = input::filled)]
    source_name: Option<String>,
    /// Whether any one of several codes is enough, or all must come [default: any]
    #[arg(long, value_name = "HOW", value_parser = ["any", "all"], ignore_case = true)]
    combine: Option<String>,
    /// End as skipped if this code comes with the same keys; may be repeated
    #[arg(long, value_name = "CODE", conflicts_with = "request")]
    skip_on: Vec<String>,
    /// Claim the oldest event that this event source holds
    #[arg(long, value_name = "NAME", value_parser = input::filled, conflicts_with = "codes")]
    event_source: Option<String>,
    /// The body of POST /v1/waits, for sources that differ in keys or filters; flags replace its fields
    #[arg(long, value_name = input::JSON)]
    request: Option<String>,
    #[command(flatten)]
    blocking: blocking::Options,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        let job = Job {
            path: &["waits"],
            collection: "waits",
            fields: self.fields()?,
            timeout_seconds: self.timeout,
            may_rejoin: true,
            label: self.label(),
        };
        job.run(&session.client, self.blocking).await
    }

    fn fields(&self) -> Result<Fields> {
        let base = match &self.request {
            Some(request) => Fields::of_object(&input::json("--request", request)?, "--request")?,
            None => Fields::default(),
        };
        let keys = Fields::default()
            .with("businessKey", "--business-key", &self.business_key)
            .with("correlationKey", "--correlation-key", &self.correlation_key);
        let source = keys
            .clone()
            .with("sourceType", "--source-type", &self.source_type)
            .with("sourceName", "--source-name", &self.source_name)
            .with_json("filter", "--filter", self.filter.as_deref())?
            .with("eventCode", "CODE", self.codes.first());
        let each = |codes: &[String], rest: &Fields| {
            let matches =
                codes.iter().map(|code| rest.clone().with("eventCode", "CODE", code).to_json());
            (!codes.is_empty()).then(|| matches.collect::<Vec<_>>())
        };
        let sources = match self.codes.len() {
            0 | 1 => source,
            _ => {
                Fields::default().with("sources", "CODE", each(&self.codes, &source)).naming(source)
            }
        };
        Ok(base
            .and(sources)
            .with("combine", "--combine", &self.combine)
            .with("skipOn", "--skip-on", each(&self.skip_on, &keys))
            .with("eventSource", "--event-source", &self.event_source)
            .with("timeoutSeconds", "--timeout", self.timeout)
            .with("deadlineAt", "--deadline-at", &self.deadline_at)
            .with("lookbackSeconds", "--lookback", self.lookback))
    }

    fn label(&self) -> String {
        let what = match &self.event_source {
            Some(source) => format!("an event from {source}"),
            None if self.codes.is_empty() => "an event".to_owned(),
            None => self.codes.join(", "),
        };
        match self.business_key.as_ref().or(self.correlation_key.as_ref()) {
            Some(key) => format!("Waiting for {what} with the key {key}"),
            None => format!("Waiting for {what}"),
        }
    }
}
