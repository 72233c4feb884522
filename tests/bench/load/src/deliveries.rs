//! From a publish to its webhook's arrival.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use bytes::Bytes;
use http_body_util::{BodyExt, Empty};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::server::{Client, Server, payload, random_key, spread};

const SUSTAINED: usize = 100_000;

/// A receiver's URL, and the moment at which each request had arrived whole.
async fn receiver() -> Result<(String, UnboundedReceiver<Instant>)> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let (url, (arrived, arrivals)) =
        (format!("http://{}/hook", listener.local_addr()?), unbounded_channel());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let arrived = arrived.clone();
            let receive =
                hyper::service::service_fn(move |request: http::Request<hyper::body::Incoming>| {
                    let arrived = arrived.clone();
                    async move {
                        if request.collect().await.is_ok() {
                            arrived.send(Instant::now()).ok();
                        }
                        Ok::<_, Infallible>(http::Response::new(Empty::<Bytes>::new()))
                    }
                });
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), receive));
        }
    });
    Ok((url, arrivals))
}

/// Registers a wait with a signed webhook, and publishes its event. Gives the moment of that publish.
async fn cycle(client: &mut Client, url: &str) -> Result<Instant> {
    let (key, secret) = (random_key(), format!("whsec_{}", random_key()));
    let notify = json!([{"type": "webhook", "url": url, "secret": secret}]);
    client.post("/v1/waits", json!({"eventCode": "paid", "businessKey": key, "timeoutSeconds": 3600, "notify": notify})).await?;
    let published = Instant::now();
    client
        .post("/v1/events", json!({"eventCode": "paid", "businessKey": key, "payload": payload()}))
        .await?;
    Ok(published)
}

pub async fn webhooks(binary: &str) -> Result<()> {
    let (server, (url, mut arrivals)) = (Server::start(binary)?, receiver().await?);
    let mut next = async || {
        tokio::time::timeout(Duration::from_secs(60), arrivals.recv())
            .await?
            .context("the receiver stopped")
    };
    let (mut client, mut times) = (server.client().await?, Vec::new());
    for _ in 0..500 {
        let published = cycle(&mut client, &url).await?;
        times.push(next().await? - published);
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    println!("publish to arrival, when idle: {}", spread(times));

    let started = Instant::now();
    server.repeat(SUSTAINED, async |client, _| cycle(client, &url).await.map(drop)).await?;
    let (all_published, mut last) = (Instant::now(), started);
    for _ in 0..SUSTAINED {
        last = next().await?;
    }
    let rate = SUSTAINED as f64 / (last - started).as_secs_f64();
    println!(
        "{SUSTAINED} waits, publishes and deliveries: {rate:.0} a second; the last came {:?} after the last publish",
        last - all_published
    );
    Ok(())
}
