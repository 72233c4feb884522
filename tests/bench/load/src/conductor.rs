//! Conductor workflows of one EVENT task, from their start until JetStream has confirmed them all.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::server::{Server, payload};

const WORKFLOWS: usize = 30_000;

/// The nats-server that tests/install-brokers unpacks, with its streams on disk.
struct Broker {
    process: std::process::Child,
    address: String,
    _dir: tempfile::TempDir,
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

impl Broker {
    fn start() -> Result<Self> {
        let tools = std::env::var_os("WAITPOINT_TOOLS").map_or(".tools".into(), PathBuf::from);
        let port = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let dir = tempfile::tempdir()?;
        let process = Command::new(tools.join("brokers/usr/sbin/nats-server"))
            .args([
                "--addr",
                "127.0.0.1",
                "--port",
                &port.to_string(),
                "--jetstream",
                "--store_dir",
            ])
            .arg(dir.path())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start nats-server; run tests/install-brokers first")?;
        Ok(Self { process, address: format!("127.0.0.1:{port}"), _dir: dir })
    }

    /// One call to JetStream's API.
    async fn ask(&self, call: &str, body: &str) -> Result<Value> {
        let mut stream = TcpStream::connect(&self.address).await?;
        let request = format!(
            "CONNECT {{}}\r\nSUB answer 1\r\nPUB $JS.API.{call} answer {}\r\n{body}\r\n",
            body.len()
        );
        stream.write_all(request.as_bytes()).await?;
        let mut lines = BufReader::new(stream).lines();
        loop {
            let line = lines.next_line().await?.context("nats-server hung up")?;
            if line.starts_with('{') {
                return Ok(serde_json::from_str(&line)?);
            }
        }
    }
}

async fn within_a_minute<T>(mut attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let started = Instant::now();
    loop {
        match attempt().await {
            Err(_) if started.elapsed() < Duration::from_secs(60) => {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            result => return result,
        }
    }
}

pub async fn into_jetstream(binary: &str) -> Result<()> {
    let broker = Broker::start()?;
    let stream = json!({"name": "orders", "subjects": ["orders"], "storage": "file"}).to_string();
    within_a_minute(async || broker.ask("STREAM.CREATE.orders", &stream).await).await?;
    let brokers = json!({"nats": {"servers": [format!("nats://{}", broker.address)]}});
    let server = Server::start_with(binary, vec![("WAITPOINT_BROKERS", brokers.to_string())])?;
    let mut client = server.client().await?;
    let parameters = json!({"order": "${workflow.input}"});
    let task = json!({"name": "send", "taskReferenceName": "send", "type": "EVENT", "sink": "jsm:orders", "inputParameters": parameters});
    client.put("/api/metadata/workflow", json!([{"name": "order", "tasks": [task]}])).await?;

    let started = Instant::now();
    server
        .repeat(WORKFLOWS, async |client, _| {
            client.send("POST", "/api/workflow/order", payload().to_string()).await.map(drop)
        })
        .await?;
    let all_started = started.elapsed();
    let mut none_are = async |status: &str| {
        let page = client.get(&format!("/v1/runs?status={status}&limit=1")).await?;
        ensure!(
            page["items"] == json!([]) && page["nextCursor"].is_null(),
            "a workflow is {status}: {page}"
        );
        Ok(())
    };
    within_a_minute(async || none_are("RUNNING").await).await?;
    let took = started.elapsed();
    none_are("FAILED").await?;
    let stored = broker.ask("STREAM.INFO.orders", "").await?["state"]["messages"].take();
    ensure!(stored == WORKFLOWS, "JetStream holds {stored} messages");
    println!(
        "{WORKFLOWS} workflows completed into JetStream: {:.0} a second; the last ended {:?} after the last start",
        WORKFLOWS as f64 / took.as_secs_f64(),
        took - all_started
    );
    Ok(())
}
