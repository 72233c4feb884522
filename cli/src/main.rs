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

use std::ffi::c_long;
use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

// One thread: every answer waits for the same sync, so more would only add hand-overs.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    return_freed_memory_soon();
    commands::Cli::parse().run().await.unwrap_or_else(|error| output::report(&error)).into()
}

/// By default freed pages are kept for a second, which adds the store's buffers to the peak. With no
/// delay at all, the pages that each round of requests frees would be faulted in again.
fn return_freed_memory_soon() {
    const DELAY_MS: c_long = 10;
    const AT_ONCE_FROM_KIB: c_long = 1024;
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, DELAY_MS);
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, AT_ONCE_FROM_KIB);
}
