//! A store with a long history.

use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::server::{Client, KEY, Server, id, payload, random_key, spread};

async fn fill_events(server: &Server, count: usize) -> Result<()> {
    let batch = async |client: &mut Client, number: usize| {
        let event = |_| json!({"eventCode": format!("order.{}", number % 20), "businessKey": random_key(), "payload": payload()});
        client
            .send(
                "POST",
                "/v1/events/batch",
                json!({"events": (0..100).map(event).collect::<Value>()}).to_string(),
            )
            .await
            .map(drop)
    };
    println!(
        "{count} events stored at {:.0} a second",
        server.repeat(count / 100, batch).await? * 100.0
    );
    Ok(())
}

async fn cycle(client: &mut Client, _: usize) -> Result<()> {
    let key = random_key();
    let wait = client
        .post(
            "/v1/waits",
            json!({"eventCode": "order.1", "businessKey": key, "timeoutSeconds": 300}),
        )
        .await?;
    client
        .post(
            "/v1/events",
            json!({"eventCode": "order.1", "businessKey": key, "payload": payload()}),
        )
        .await?;
    client.expect("waits", &wait, "RESUMED").await
}

async fn open_wait(client: &mut Client, _: usize) -> Result<()> {
    client
        .post(
            "/v1/waits",
            json!({"eventCode": "order.2", "businessKey": random_key(), "timeoutSeconds": 86_400}),
        )
        .await
        .map(drop)
}

pub async fn full_store(binary: &str) -> Result<()> {
    const CYCLES: usize = 200_000;
    let empty = Server::start(binary)?.repeat(CYCLES, cycle).await?;
    let mut server = Server::start(binary)?;
    server.repeat(1_000_000, open_wait).await?;
    fill_events(&server, 10_000_000).await?;
    println!("restart after kill -9: {:.0?}", server.restart().await?);
    server.repeat(CYCLES / 2, cycle).await?;
    let full = server.repeat(CYCLES, cycle).await?;
    println!(
        "cycles a second: {empty:.0} on an empty store, {full:.0} on the full one ({:.0}%)",
        full / empty * 100.0
    );
    println!(
        "memory: {:.0} MB; data in {}",
        server.resident_megabytes()?,
        server.dir.path().display()
    );
    Ok(())
}

fn cookies(response: &http::Response<bytes::Bytes>) -> String {
    let set = response
        .headers()
        .get_all("set-cookie")
        .iter()
        .filter_map(|value| value.to_str().ok()?.split(';').next());
    set.collect::<Vec<_>>().join("; ")
}

async fn sign_in(client: &mut Client) -> Result<()> {
    let page = client.send("GET", "/console/sign-in", String::new()).await?;
    client.cookie = cookies(&page);
    let html = String::from_utf8_lossy(page.body());
    let token = html
        .split(r#"name="csrf" value=""#)
        .nth(1)
        .and_then(|rest| rest.split('"').next())
        .context("no CSRF token")?;
    client.cookie =
        cookies(&client.send("POST", "/console/sign-in", format!("csrf={token}&key={KEY}")).await?);
    Ok(())
}

pub async fn lists(binary: &str) -> Result<()> {
    let server = Server::start(binary)?;
    let mut client = server.client().await?;
    let stuck =
        client.post("/v1/waits", json!({"eventCode": "order.1", "businessKey": "stuck"})).await?;
    server.repeat(900, open_wait).await?;
    fill_events(&server, 950_000).await?;
    server.repeat(50_000, cycle).await?;
    let mut client = server.client().await?;
    sign_in(&mut client).await?;
    let api = "events events?limit=200 events?eventCode=order.7 events?businessKey=none waits waits?status=WAITING \
        waits?status=RESUMED waits?status=TIMED_OUT waits?eventCode=none approvals runs deliveries timeline?key=stuck status audit tasks";
    let console = "events waits waits?status=WAITING approvals runs deliveries timeline?key=stuck status audit tasks";
    let stuck = id(&stuck);
    let api = api
        .split_whitespace()
        .map(|path| format!("/v1/{path}"))
        .chain([format!("/v1/waits/{stuck}/explain")]);
    for path in api
        .chain(console.split_whitespace().map(|path| format!("/console/{path}")))
        .chain([format!("/console/waits/{stuck}")])
    {
        let mut times = Vec::new();
        for _ in 0..20 {
            let started = Instant::now();
            let status = client.send("GET", &path, String::new()).await?.status();
            anyhow::ensure!(status == 200, "{path}: {status}");
            times.push(started.elapsed());
        }
        println!("{:40.40} {}", path, spread(times));
    }
    Ok(())
}
