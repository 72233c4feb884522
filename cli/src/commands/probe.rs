//! `waitpoint probe --dry-run`.

use anyhow::Result;
use console::style;
use serde_json::Value;
use waitpoint_validation::Json;
use waitpoint_validation::text::counted;

use super::Session;
use crate::client::{Fields, Request};
use crate::exit::Exit;
use crate::input;
use crate::output::{self, Format, Spinner, plain, printable};

const HELP: &str = "\
Examples:
  waitpoint probe scan-inbox --dry-run
  waitpoint probe scan-inbox --dry-run --input '{\"folder\":\"/in/2027\"}'

Lists the files that would give events, and why each other one would not: in a pipe, as one JSON
object a line. Nothing is published or remembered. `waitpoint run` probes for real.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Options {
    /// The name of a PROBE_FILE task
    task: String,
    /// Only say what a probe would do
    #[arg(long, required = true)]
    dry_run: bool,
    /// The task's version [default: the latest, published or not]
    #[arg(long, value_name = "N")]
    version: Option<u32>,
    /// What the task reads as ${input.…}
    #[arg(long, short, value_name = input::JSON)]
    input: Option<String>,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        let input = self.input.as_deref().map(|text| input::json("--input", text)).transpose()?;
        let (spinner, mut cursor, mut listed) = (Spinner::start("Scanning"), Value::Null, 0);
        let last = loop {
            let fields = Fields::default()
                .with("version", "--version", self.version)
                .with("input", "--input", &input)
                .with("cursor", "the cursor", cursor);
            let request = Request::post(&["tasks", &self.task, "dry-run"], fields);
            let mut page = session.client.send(&request).await?.value;
            let items = page["items"].as_array().map_or(&[][..], Vec::as_slice);
            let lines: Vec<_> = items.iter().map(|item| line(item, session.format)).collect();
            if !lines.is_empty() {
                spinner.aside(|| output::line(&lines.join("\n")))?;
            }
            listed += lines.len();
            cursor = page["nextCursor"].take();
            if cursor.is_null() {
                break page;
            }
            spinner.measure(count(&page, "scannedEntries"), count(&page, "maxScannedEntries"));
            spinner.relabel(&format!("of maxScannedEntries; {listed} listed"));
        };
        drop(spinner);
        let stopped = last["stoppedBy"].as_str().map(|limit| format!(", then stop at {limit}"));
        output::note(&format!(
            "a probe would scan {} and create {}{}",
            counted(count(&last, "scannedEntries"), "entry", "entries"),
            counted(count(&last, "createdEvents"), "event", "events"),
            stopped.unwrap_or_default()
        ));
        Ok(Exit::Success)
    }
}

fn count(page: &Value, field: &str) -> u64 {
    page[field].as_u64().unwrap_or(0)
}

fn line(item: &Value, format: Format) -> String {
    if format == Format::Json {
        return printable(Json::of(item).text());
    }
    let outcome = style(format!("{:11}", printable(&plain(&item["outcome"]))));
    let (outcome, detail) = match item.get("event") {
        Some(event) => {
            let parts =
                ["eventCode", "businessKey", "correlationKey"].map(|key| event[key].as_str());
            (outcome.green(), parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
        }
        None if item["outcome"] == "SKIPPED" => (outcome.yellow(), plain(&item["reason"])),
        None => (outcome.dim(), plain(&item["reason"])),
    };
    format!("{outcome} {}  {}", printable(&plain(&item["path"])), style(printable(&detail)).dim())
}
