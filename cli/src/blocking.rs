//! What `wait`, `ask` and `run` share: create a record, block until it closes, and exit by its status.

use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use reqwest::StatusCode;
use waitpoint_validation::limits::LONG_POLL_SECONDS;

use crate::client::{Client, Fields, Patience, Record, Request};
use crate::exit::Exit;
use crate::input;
use crate::output::{self, Spinner};
use crate::signals::stop_signal;

/// Only the server knows whether an event came in time, so it gets this long past the timeout to return.
const GRACE: Duration = Duration::from_secs(5 * 60);
/// Short enough to finish before a supervisor follows SIGTERM with SIGKILL.
const TIME_TO_CANCEL: Duration = Duration::from_secs(5);
/// Something in between may answer a long poll at once.
const LEAST_POLL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[group(id = "blocking")]
pub struct Options {
    /// An action to run when it closes, like '{"type":"webhook","url":"https://…"}'; may be repeated
    #[arg(long, value_name = input::JSON)]
    notify: Vec<String>,
    /// The same command with this key again rejoins the first one's record
    #[arg(long, value_name = "KEY", value_parser = input::filled)]
    idempotency_key: Option<String>,
    /// Print the new record and exit, without blocking
    #[arg(long, short)]
    detach: bool,
}

pub struct Job<'a> {
    /// Where the record is created.
    pub path: &'a [&'a str],
    /// Where it is read and cancelled.
    pub collection: &'a str,
    pub fields: Fields,
    pub timeout_seconds: Option<u64>,
    /// Whether a signal leaves the record open if the user has a key with which to rejoin it.
    pub may_rejoin: bool,
    pub label: String,
}

impl Job<'_> {
    pub async fn run(self, client: &Client, options: Options) -> Result<Exit> {
        let key = |fields: Fields, key| fields.with("idempotencyKey", "--idempotency-key", key);
        let mut fields = key(self.fields.with_notify(&options.notify)?, options.idempotency_key);
        let leave_open = self.may_rejoin && fields.has("idempotencyKey");
        if !fields.has("idempotencyKey") {
            fields = key(fields, Some(format!("cli-{:032x}", rand::random::<u128>())));
        }
        let patience = self
            .timeout_seconds
            .and_then(|seconds| (Instant::now() + GRACE).checked_add(Duration::from_secs(seconds)))
            .map_or(Patience::Endless, Patience::Until);
        let records = Records { client, collection: self.collection, patience };

        let mut stop = pin!(stop_signal()?);
        let spinner = Spinner::start(&self.label);
        let request = Request::post(self.path, fields);
        let mut creating = pin!(client.insist(&request, patience));
        let created = tokio::select! {
            created = &mut creating => created?,
            exit = &mut stop => {
                drop(spinner);
                // The create may have taken effect, and only its answer gives the id to cancel.
                let cancelling = async { records.cancel(creating.await?.text("id")).await };
                return if leave_open { Ok(exit) } else { withdraw(cancelling, exit).await };
            }
        };
        if options.detach {
            drop(spinner);
            return finish(&created);
        }
        let id = created.text("id").to_owned();
        spinner.relabel(&format!("{} ({id})", self.label));
        let ended = tokio::select! {
            closed = records.closed(created) => Ok(closed?),
            exit = &mut stop => Err(exit),
        };
        drop(spinner);
        match ended {
            Ok(closed) => finish(&closed),
            Err(exit) if leave_open => {
                output::note(&format!("{id} stays open; the same command rejoins it"));
                Ok(exit)
            }
            Err(exit) => withdraw(records.cancel(&id), exit).await,
        }
    }
}

fn finish(record: &Record) -> Result<Exit> {
    output::json(&record.json)?;
    Ok(Exit::of_status(record.text("status")).unwrap_or(Exit::Success))
}

/// A command that was told to stop never exits with success, however the record ended.
async fn withdraw(cancelling: impl Future<Output = Result<Record>>, exit: Exit) -> Result<Exit> {
    match tokio::time::timeout(TIME_TO_CANCEL, cancelling)
        .await
        .context("the server did not answer")
    {
        Ok(Ok(record)) => output::json(&record.json)?,
        Ok(Err(error)) | Err(error) => output::note(&format!(
            "it may still be open, until `waitpoint cancel ID` ends it: {error}"
        )),
    }
    Ok(exit)
}

pub struct Records<'a> {
    pub client: &'a Client,
    pub collection: &'a str,
    pub patience: Patience,
}

impl Records<'_> {
    pub async fn closed(&self, mut record: Record) -> Result<Record> {
        let id = record.text("id").to_owned();
        let poll = Request::get(&[self.collection, &id]).query(
            "waitSeconds",
            "the poll",
            LONG_POLL_SECONDS,
        );
        let mut next_poll = None;
        while Exit::of_status(record.text("status")).is_none() {
            if let Some(time) = next_poll {
                tokio::time::sleep_until(time).await;
            }
            next_poll = Some(tokio::time::Instant::now() + LEAST_POLL);
            let answer = self.client.insist(&poll, self.patience).await;
            record = answer.with_context(|| format!("cannot tell how {id} ended"))?;
        }
        Ok(record)
    }

    /// The record once it is closed, by this or by whatever came first.
    async fn cancel(&self, id: &str) -> Result<Record> {
        let cancel = Request::post(&[self.collection, id, "cancel"], Fields::default());
        match self.client.insist(&cancel, Patience::Endless).await {
            Err(failure) if failure.is(StatusCode::CONFLICT) => {
                Ok(self.client.send(&Request::get(&[self.collection, id])).await?)
            }
            answer => Ok(answer?),
        }
    }
}
