//! Every feature at one size and at ten times that. A rate that falls shows work that grows too fast.

use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};

use crate::server::{Client, Server, id, payload, random_key};

pub async fn all(binary: &str) -> Result<()> {
    println!("{:44} {:>9} {:>9}", "a second, in a run of", 2000, 20_000);
    let names = [
        "batch publish",
        "16 KiB payload",
        "one key, again and again",
        "lookback past other events",
        "filtered wait",
        "claim",
        "workflow that gathers two events",
        "task that waits",
        "approval",
    ];
    for name in names {
        let mut rates = Vec::new();
        for count in [2000, 20_000] {
            let server = Server::start(binary)?;
            define(&mut server.client().await?).await?;
            rates.push(measure(&server, name, count).await?);
        }
        println!("{name:44} {:9.0} {:9.0}", rates[0], rates[1]);
    }
    Ok(())
}

async fn define(client: &mut Client) -> Result<()> {
    client.put("/v1/event-sources/jobs", json!({"eventCode": "job"})).await?;
    let gather = json!({"name": "both", "combine": "ALL", "sources": [{"eventCode": "left"}, {"eventCode": "right"}], "actions": [
        {"type": "publish", "eventCode": "both", "businessKey": "${event.correlationKey}"}
    ]});
    client.put("/v1/workflows/pair", json!({"steps": [gather]})).await?;
    client.put("/v1/tasks/await", json!({"config": {"action": "WAIT_EVENT", "eventCode": "ready", "businessKey": "${input.key}"}})).await?;
    client.post("/v1/tasks/await/publish", json!({})).await?;
    client.put("/v1/accounts/admin", json!({"role": "ADMIN", "canApprove": true})).await
}

async fn resume(client: &mut Client, wait: Value, events: &[Value]) -> Result<()> {
    let wait = client.post("/v1/waits", wait).await?;
    for event in events {
        client.post("/v1/events", event.clone()).await?;
    }
    client.expect("waits", &wait, "RESUMED").await
}

async fn measure(server: &Server, name: &str, count: usize) -> Result<f64> {
    let event = |code: &str, key: &str, payload| json!({"eventCode": code, "businessKey": key, "payload": payload});
    let batches = async |code: &str| {
        let batch = || json!({"events": (0..100).map(|_| event(code, &random_key(), payload())).collect::<Value>()});
        server
            .repeat(count / 100, async |client, _| {
                client.post("/v1/events/batch", batch()).await.map(drop)
            })
            .await
    };
    match name {
        "batch publish" => return Ok(batches("bulk").await? * 100.0),
        "claim" => drop(batches("job").await?),
        "lookback past other events" => {
            batches("noisy").await?;
            let (mut client, started) = (server.client().await?, Instant::now());
            client.post("/v1/events", event("noisy", "last", json!({"last": true}))).await?;
            resume(&mut client, json!({"eventCode": "noisy", "lookbackSeconds": 600, "filter": {"parameter": "$.last", "value": true}}), &[]).await?;
            return Ok(count as f64 / started.elapsed().as_secs_f64());
        }
        _ => {}
    }
    let once = async |client: &mut Client, number: usize| {
        let key = if name == "one key, again and again" {
            (number % crate::server::CLIENTS).to_string()
        } else {
            random_key()
        };
        let keyed = |code: &str| json!({"eventCode": code, "businessKey": key});
        match name {
            "16 KiB payload" => {
                resume(
                    client,
                    keyed("a"),
                    &[event("a", &key, (0..460).map(|_| random_key()).collect())],
                )
                .await
            }
            "filtered wait" => {
                let wait = json!({"eventCode": "a", "businessKey": key, "filter": {"parameter": "$.items[*].sku", "operator": "matches", "value": "^B\\d+"}});
                resume(
                    client,
                    wait,
                    &["A1", "B2"].map(|sku| event("a", &key, json!({"items": [{"sku": sku}]}))),
                )
                .await
            }
            "claim" => resume(client, json!({"eventSource": "jobs"}), &[]).await,
            "workflow that gathers two events" => {
                resume(
                    client,
                    keyed("both"),
                    &["left", "right"]
                        .map(|code| json!({"eventCode": code, "correlationKey": key})),
                )
                .await
            }
            "task that waits" => {
                let run =
                    client.post("/v1/tasks/await/runs", json!({"input": {"key": key}})).await?;
                client.post("/v1/events", keyed("ready")).await?;
                client.expect("runs", &run, "SUCCEEDED").await
            }
            "approval" => {
                let approval = client
                    .post("/v1/approvals", json!({"allowedOperatorIds": ["admin"], "summary": key}))
                    .await?;
                client
                    .post(
                        &format!("/v1/approvals/{}/decisions", id(&approval)),
                        json!({"decision": "APPROVE"}),
                    )
                    .await?;
                client.expect("approvals", &approval, "APPROVED").await
            }
            _ => resume(client, keyed("a"), &[event("a", &key, payload())]).await,
        }
    };
    server.repeat(count, once).await
}
