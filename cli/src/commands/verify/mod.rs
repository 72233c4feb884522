//! `waitpoint verify`: tries the promises on a running deployment.

mod promises;
mod trial;

use std::time::Duration;

use anyhow::Result;
use console::style;
use reqwest::StatusCode;
use serde_json::json;
use waitpoint_host::settings;
use waitpoint_validation::Json;

use super::Session;
use crate::client::{Failure, Request};
use crate::exit::Exit;
use crate::output::{self, Format, printable};
use crate::signals::stop_signal;
use promises::PROMISES;
use trial::Trial;

const HELP: &str = "\
Examples:
  waitpoint verify
  waitpoint verify --url https://waitpoint.example.com --prefix payments.verify

It needs an OPERATOR's key, uses event codes of its own, and leaves nothing open.
It exits with 6 if a promise did not hold.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Options {
    /// What its event codes begin with, for a key that may use only some
    #[arg(long, default_value = "waitpoint.verify", value_name = "CODE")]
    prefix: String,
    /// How long to wait for any one thing to happen
    #[arg(long, default_value = "30s", value_name = "DURATION", value_parser = patience)]
    patience: Duration,
}

fn patience(text: &str) -> Result<Duration, String> {
    let in_range = |patience: &Duration| (1..=3600).contains(&patience.as_secs());
    Some(settings::duration(text)?).filter(in_range).ok_or("choose from 1s to 1h".to_owned())
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        let stop = stop_signal()?;
        let code = format!("{}.{:016x}", self.prefix, rand::random::<u64>());
        // A wrong URL, key or prefix is an error, and says nothing about the promises.
        session
            .client
            .send(&Request::get(&["waits"]).query("eventCode", "--prefix", &code))
            .await?;
        let trial = Trial::new(&session.client, code, self.patience);
        let exit = tokio::select! {
            exit = try_all(&trial, session.format) => exit,
            exit = stop => Ok(exit),
        };
        trial.cancel_open_waits().await;
        exit
    }
}

async fn try_all(trial: &Trial<'_>, format: Format) -> Result<Exit> {
    let is_not_allowed = |failure: &Failure| {
        failure.is(StatusCode::UNAUTHORIZED) || failure.is(StatusCode::FORBIDDEN)
    };
    let mut exit = Exit::Success;
    for (promise, attempt) in PROMISES {
        let (held, saw) = match attempt(trial).await {
            Ok(saw) => (true, saw),
            Err(error) if error.downcast_ref().is_some_and(is_not_allowed) => return Err(error),
            Err(error) => (false, format!("{error:#}").replace('\n', " ")),
        };
        match format {
            Format::Json => {
                output::json(&Json::of(&json!({"promise": promise, "held": held, "saw": saw})))?
            }
            Format::Human => {
                let mark = if held { style("✓").green() } else { style("✗").red() };
                output::line(&format!("{mark} {promise}: {}", printable(&saw)))?
            }
        }
        if !held {
            exit = Exit::Failed;
        }
    }
    Ok(exit)
}
