//! A server of our own to measure, and clients for it.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures::future::try_join_all;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use serde_json::Value;

pub const KEY: &str = "bench";
pub const CLIENTS: usize = 32;

type Env = Vec<(&'static str, String)>;

pub struct Server {
    binary: String,
    env: Env,
    process: Child,
    _output: BufReader<ChildStdout>,
    address: String,
    pub dir: tempfile::TempDir,
}

fn launch(
    binary: &str,
    dir: &std::path::Path,
    env: &Env,
) -> Result<(Child, BufReader<ChildStdout>, String)> {
    let mut command = Command::new(binary);
    command
        .args(["serve", "--listen", "127.0.0.1:0", "--allow-host", "127.0.0.1", "--data-dir"])
        .arg(dir)
        .envs(env.clone());
    let mut process = command.env("WAITPOINT_ADMIN_KEY", KEY).stdout(Stdio::piped()).spawn()?;
    let (mut output, mut line) =
        (BufReader::new(process.stdout.take().context("no output")?), String::new());
    output.read_line(&mut line)?;
    let address =
        line.trim().split_once("http://").context("the server did not start")?.1.to_owned();
    Ok((process, output, address))
}

impl Server {
    pub fn start(binary: &str) -> Result<Self> {
        Self::start_with(binary, Env::new())
    }

    pub fn start_with(binary: &str, env: Env) -> Result<Self> {
        let dir = tempfile::tempdir()?;
        let (process, _output, address) = launch(binary, dir.path(), &env)?;
        Ok(Self { binary: binary.to_owned(), env, process, _output, address, dir })
    }

    /// Kills it, and gives the time from starting it again to its first answer.
    pub async fn restart(&mut self) -> Result<Duration> {
        self.process.kill()?;
        self.process.wait()?;
        let started = Instant::now();
        (self.process, self._output, self.address) =
            launch(&self.binary, self.dir.path(), &self.env)?;
        self.client().await?.get("/v1/events?limit=1").await?;
        Ok(started.elapsed())
    }

    pub async fn client(&self) -> Result<Client> {
        let stream = tokio::net::TcpStream::connect(&self.address).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Client { sender, host: self.address.clone(), cookie: String::new() })
    }

    /// Runs `each` for every number below `count`, from `CLIENTS` connections. Gives the rate a second.
    pub async fn repeat(
        &self,
        count: usize,
        each: impl AsyncFn(&mut Client, usize) -> Result<()>,
    ) -> Result<f64> {
        let (started, each) = (Instant::now(), &each);
        let client = |first| async move {
            let mut client = self.client().await?;
            for number in (first..count).step_by(CLIENTS) {
                each(&mut client, number).await?;
            }
            anyhow::Ok(())
        };
        try_join_all((0..CLIENTS).map(client)).await?;
        Ok(count as f64 / started.elapsed().as_secs_f64())
    }

    pub fn resident_megabytes(&self) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let kilobytes =
            status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB"));
        Ok(kilobytes.context("no VmRSS")?.parse::<f64>()? / 1024.0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

pub struct Client {
    sender: SendRequest<Full<Bytes>>,
    host: String,
    pub cookie: String,
}

impl Client {
    pub async fn send(
        &mut self,
        method: &str,
        path: &str,
        body: String,
    ) -> Result<http::Response<Bytes>> {
        let request = http::Request::builder().method(method).uri(path).header("host", &self.host);
        let request = if path.starts_with("/console") {
            request
                .header("cookie", &self.cookie)
                .header("content-type", "application/x-www-form-urlencoded")
        } else {
            request.header("authorization", format!("Bearer {KEY}"))
        };
        self.sender.ready().await?;
        let (head, body) =
            self.sender.send_request(request.body(Full::from(body))?).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        ensure!(
            head.status.as_u16() < 400,
            "{method} {path}: {} {}",
            head.status,
            String::from_utf8_lossy(&body)
        );
        Ok(http::Response::from_parts(head, body))
    }

    pub async fn get(&mut self, path: &str) -> Result<Value> {
        Ok(serde_json::from_slice(self.send("GET", path, String::new()).await?.body())?)
    }

    pub async fn post(&mut self, path: &str, body: Value) -> Result<Value> {
        Ok(serde_json::from_slice(self.send("POST", path, body.to_string()).await?.body())?)
    }

    pub async fn put(&mut self, path: &str, body: Value) -> Result<()> {
        self.send("PUT", path, body.to_string()).await.map(drop)
    }

    /// Waits for a record to close, and checks how it did.
    pub async fn expect(&mut self, kind: &str, record: &Value, status: &str) -> Result<()> {
        let closed = self.get(&format!("/v1/{kind}/{}?waitSeconds=25", id(record))).await?;
        ensure!(closed["status"] == status, "expected {status}: {closed}");
        Ok(())
    }
}

pub fn id(record: &Value) -> &str {
    record["id"].as_str().unwrap_or_default()
}

/// A key that no store could have been tuned to.
pub fn random_key() -> String {
    format!("{:032x}", rand::random::<u128>())
}

/// About 200 bytes.
pub fn payload() -> Value {
    serde_json::json!({"order": random_key(), "cents": 129_900, "note": "checked against the purchase order and released ".repeat(3)})
}

/// The median, the 99th percentile and the worst.
pub fn spread(mut times: Vec<Duration>) -> String {
    times.sort_unstable();
    let at = |percent: usize| times[(times.len() - 1) * percent / 100].as_secs_f64() * 1000.0;
    format!("median {:.2} ms, p99 {:.2} ms, worst {:.2} ms", at(50), at(99), at(100))
}
