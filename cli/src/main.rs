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

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// By default mimalloc keeps freed pages for a second, which adds the store's buffers to the peak.
#[expect(unsafe_code, reason = "the allocator has no safe way to set an option")]
fn return_freed_memory_at_once() {
    // SAFETY: it stores one integer, and no other thread has been started yet.
    unsafe { libmimalloc_sys::mi_option_set(libmimalloc_sys::mi_option_purge_delay, 0) }
}

// One thread: every answer waits for the same sync, so more would only add hand-overs.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    return_freed_memory_at_once();
    commands::Cli::parse().run().await.unwrap_or_else(|error| output::report(&error)).into()
}
