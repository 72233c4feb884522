//! Being told to stop.

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

use crate::exit::Exit;

/// Listens from now on, and ends with the first SIGINT or SIGTERM.
pub fn stop_signal() -> Result<impl Future<Output = Exit>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => Exit::Interrupted,
            _ = terminate.recv() => Exit::Terminated,
        }
    })
}
