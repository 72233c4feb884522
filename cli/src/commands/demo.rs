//! `waitpoint demo`: a wait, an event and the resume, on a server that lasts only that long.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::{Args, FromArgMatches};
use console::style;
use serde_json::json;
use tokio::sync::oneshot;

use crate::blocking::Records;
use crate::client::{Client, Connection, Fields, Patience, Request};
use crate::exit::Exit;
use crate::output::{self, line};
use crate::serve::{self, Server};
use crate::signals::stop_signal;

const CODE: &str = "docs.order.ready";
const KEY: &str = "order-001";

pub async fn run() -> Result<Exit> {
    restart_without_settings()?;
    let signal = stop_signal()?;
    let directory = tempfile::tempdir().context("cannot make a temporary directory")?;
    let server = Server::open(options(directory.path())?).await?;
    let (url, key) = (server.url.clone(), server.admin_key.key.clone());
    let (stop, stopped) = oneshot::channel::<()>();
    let showing = async {
        let _stop_when_dropped = stop;
        tokio::select! {
            shown = show(&url, key) => shown.map(|()| Exit::Success),
            exit = signal => Ok(exit),
        }
    };
    let (served, shown) =
        tokio::join!(server.run_until(async { stopped.await.unwrap_or(()) }), showing);
    served.and(shown)
}

/// The server reads its settings from the environment, which a running program cannot safely change.
fn restart_without_settings() -> Result<()> {
    let is_setting = |name: &OsStr| name.as_encoded_bytes().starts_with(b"WAITPOINT_");
    let (settings, rest): (Vec<_>, Vec<_>) =
        std::env::vars_os().partition(|(name, _)| is_setting(name));
    if settings.is_empty() {
        return Ok(());
    }
    let error = Command::new(std::env::current_exe()?).arg("demo").env_clear().envs(rest).exec();
    Err(error).context("cannot start the demo")
}

/// The defaults of `serve`, on a free port.
fn options(directory: &Path) -> Result<serve::Options> {
    let matches = serve::Options::augment_args(clap::Command::new("serve"))
        .try_get_matches_from(["serve"])?;
    let defaults = serve::Options::from_arg_matches(&matches)?;
    Ok(serve::Options {
        data_dir: Some(directory.into()),
        listen: "127.0.0.1:0".to_owned(),
        ..defaults
    })
}

async fn show(url: &str, key: String) -> Result<()> {
    let client =
        Client::new(Connection { url: url.parse()?, key, key_source: "the demo".to_owned() })?;
    let step = |title: &str, command: &str, result: String| {
        line(&format!(
            "{}\n   {}\n   {result}\n",
            style(title).bold(),
            style(format!("$ {command}")).cyan()
        ))
    };
    step("1. Start a server", "waitpoint serve", format!("A temporary one is listening on {url}"))?;

    let order = Fields::default().with("eventCode", "CODE", CODE).with(
        "businessKey",
        "--business-key",
        KEY,
    );
    let request = Request::post(&["waits"], order.clone().with("timeoutSeconds", "--timeout", 60));
    let wait = client.send(&request).await?;
    step(
        "2. Wait for an order",
        &format!("waitpoint wait {CODE} --business-key {KEY} --timeout 1m"),
        format!("The wait {} is {}", wait.text("id"), wait.text("status")),
    )?;

    let payload = json!({"rows": 3});
    let event = client
        .send(&Request::post(&["events"], order.with("payload", "--payload", &payload)))
        .await?;
    step(
        "3. Publish the event",
        &format!("waitpoint publish {CODE} --business-key {KEY} --payload '{payload}'"),
        format!("The event {} is stored", event.text("id")),
    )?;

    let waits = Records { client: &client, collection: "waits", patience: Patience::Endless };
    let closed = waits.closed(wait).await?;
    ensure!(closed.text("status") == "RESUMED", "the wait ended as {}", closed.text("status"));
    line(&format!(
        "{}\n{}\n",
        style("4. The wait is RESUMED, with that event").bold(),
        output::pretty(&closed.json)
    ))?;
    line("The demo keeps nothing. To try it yourself, run those three commands in three terminals.")
}
