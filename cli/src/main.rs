//! The `waitpoint` binary: the server, and the commands that talk to one.

mod blocking;
mod client;
mod commands;
mod definitions;
mod exit;
mod input;
mod local;
mod output;
mod serve;
mod signals;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

// One thread: every answer waits for the same sync, so more would only add hand-overs.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    // By default freed pages are kept for a second, which adds the store's buffers to the peak.
    // With no delay, the pages that each round of requests frees would be faulted in again.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 10);
    commands::Cli::parse().run().await.unwrap_or_else(|error| output::report(&error)).into()
}
