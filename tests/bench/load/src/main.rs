//! Times a `waitpoint` binary through its HTTP API, on loopback. Every run is bounded, and starts its own server.
//!
//! `cargo run --release -p waitpoint-bench -- BINARY BENCHMARK...`

mod conductor;
mod deliveries;
mod features;
mod history;
mod scale;
mod server;

use anyhow::{Context, Result, bail};

const USAGE: &str = "usage: waitpoint-bench BINARY (webhooks | workflows | fan-out | lists | features | full-store | conductor)...";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let binary = arguments.next().context(USAGE)?;
    for name in arguments {
        println!("## {name}");
        match name.as_str() {
            "webhooks" => deliveries::webhooks(&binary).await?,
            "workflows" => scale::unrelated_workflows(&binary).await?,
            "fan-out" => scale::fan_out(&binary).await?,
            "lists" => history::lists(&binary).await?,
            "full-store" => history::full_store(&binary).await?,
            "features" => features::all(&binary).await?,
            "conductor" => conductor::into_jetstream(&binary).await?,
            _ => bail!(USAGE),
        }
    }
    Ok(())
}
