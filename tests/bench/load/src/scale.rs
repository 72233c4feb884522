//! Work is local: what one request costs beside a great many others.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use crate::server::{Server, payload, random_key, spread};

const MANY: usize = 100_000;

async fn publish_rate(server: &Server, code: &str, count: usize) -> Result<f64> {
    let publish = async |client: &mut crate::server::Client, _| {
        client
            .post(
                "/v1/events",
                json!({"eventCode": code, "correlationKey": random_key(), "payload": payload()}),
            )
            .await
            .map(drop)
    };
    server.repeat(count, publish).await
}

pub async fn unrelated_workflows(binary: &str) -> Result<()> {
    let (empty, busy) = (Server::start(binary)?, Server::start(binary)?);
    // Every open run waits for the code that is measured, under a key of its own.
    let steps = |number| json!([{"name": "a", "sources": [{"eventCode": format!("start.{number}")}]}, {"name": "b", "sources": [{"eventCode": "done"}]}]);
    busy.repeat(1000, async |client, number| {
        client.put(&format!("/v1/workflows/w{number}"), json!({"steps": steps(number)})).await
    })
    .await?;
    let start = async |client: &mut crate::server::Client, number| {
        client.post("/v1/events", json!({"eventCode": format!("start.{}", number % 1000), "correlationKey": random_key()})).await.map(drop)
    };
    println!(
        "{MANY} runs of 1,000 workflows started at {:.0} a second",
        busy.repeat(MANY, start).await?
    );
    // Rounds alternate, so that a disturbance falls on both.
    let mut rates = [Vec::new(), Vec::new()];
    for _ in 0..7 {
        for (server, rates) in [&empty, &busy].into_iter().zip(&mut rates) {
            tokio::time::sleep(Duration::from_millis(500)).await;
            rates.push(publish_rate(server, "done", 20_000).await?);
        }
    }
    let [without, with] = rates.map(|mut rates| {
        rates.sort_by(f64::total_cmp);
        rates[rates.len() / 2]
    });
    println!(
        "publishes a second: {without:.0} without them, {with:.0} with them: each takes {:+.0}%",
        (without / with - 1.0) * 100.0
    );
    Ok(())
}

pub async fn fan_out(binary: &str) -> Result<()> {
    let server = Server::start(binary)?;
    let wait = json!({"eventCode": "day.closed", "businessKey": "2027-01-02"});
    server
        .repeat(MANY - 1, async |client, _| client.post("/v1/waits", wait.clone()).await.map(drop))
        .await?;
    let (mut client, mut other) = (server.client().await?, server.client().await?);
    let last = client.post("/v1/waits", wait.clone()).await?;
    let (before, started) = (server.resident_megabytes()?, Instant::now());
    client
        .post(
            "/v1/events",
            json!({"eventCode": "day.closed", "businessKey": "2027-01-02", "payload": payload()}),
        )
        .await?;
    let (mut peak, mut times) = (before, Vec::new());
    let meanwhile = async {
        loop {
            let key = json!({"eventCode": "other", "businessKey": random_key()});
            let wait = other.post("/v1/waits", key.clone()).await?;
            let published = Instant::now();
            other.post("/v1/events", key).await?;
            other.expect("waits", &wait, "RESUMED").await?;
            times.push(published.elapsed());
            peak = peak.max(server.resident_megabytes()?);
        }
    };
    tokio::select! {
        resumed = client.expect("waits", &last, "RESUMED") => resumed,
        failed = meanwhile => failed,
    }?;
    println!(
        "one event resumed {MANY} waits in {:.1?}; memory {before:.0} MB before, {peak:.0} MB at most",
        started.elapsed()
    );
    println!("meanwhile, another wait's resume: {}", spread(times));
    Ok(())
}
