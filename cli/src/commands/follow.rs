//! `waitpoint events --follow`.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use console::{style, truncate_str};

use super::Session;
use crate::client::{Limit, Record, Request};
use crate::exit::Exit;
use crate::output::{self, Format, plain, printable};

const POLL: Duration = Duration::from_secs(1);
/// A list may trail writes, so an event can appear behind a newer one. This much is read again.
const OVERLAP: Duration = Duration::from_secs(5);

/// Events by the server's stamp, then by id.
type Position = (SystemTime, String);

fn position(event: &Record) -> Position {
    let received = humantime::parse_rfc3339(event.text("receivedAt"));
    (received.unwrap_or(SystemTime::UNIX_EPOCH), event.text("id").to_owned())
}

pub async fn run(session: &Session, request: &Request, limit: Limit) -> Result<Exit> {
    let latest = session.client.list(request, limit).await?;
    let oldest = latest.items.last().filter(|_| latest.cut);
    let mut floor = oldest.map_or(SystemTime::UNIX_EPOCH, |event| position(event).0);
    let (mut events, mut seen, mut away) = (latest.items, BTreeSet::new(), false);
    if session.format == Format::Human {
        output::note("following events, with times in UTC; Ctrl-C stops");
    }
    loop {
        for event in events.drain(..).rev().filter(|event| seen.insert(position(event))) {
            output::line(&line(&event, session.format))?;
        }
        floor = seen.last().map_or(floor, |(newest, _)| floor.max(*newest - OVERLAP));
        seen.retain(|(received, _)| *received >= floor);
        tokio::time::sleep(POLL).await;
        let recent = |event: &Record| position(event).0 >= floor;
        match session.client.list_while(request, Limit::NONE, recent).await {
            Ok(listing) => (events, away) = (listing.items, false),
            Err(failure) if !failure.may_pass() => return Err(failure.into()),
            Err(_) if away => {}
            Err(failure) => {
                output::note(&format!("{}; still trying", failure.reason));
                away = true;
            }
        }
    }
}

fn line(event: &Record, format: Format) -> String {
    if format == Format::Json {
        return printable(event.json.text());
    }
    let received = humantime::format_rfc3339_seconds(position(event).0).to_string();
    let details = ["businessKey", "correlationKey", "summary", "payload"]
        .map(|field| plain(&event.value[field]));
    let details: Vec<_> =
        details.iter().filter(|text| !text.is_empty()).map(|text| printable(text)).collect();
    let code = printable(event.text("eventCode"));
    let line = format!("{}  {}  {}", style(received).dim(), style(code).bold(), details.join("  "));
    truncate_str(&line, output::width(), "…").into_owned()
}
