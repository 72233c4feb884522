//! Hands a backup to whoever connects to a socket in the data directory.
//!
//! A backup holds every secret, which the API never shows even to an ADMIN. So it is only for
//! somebody who could read the store's files anyway.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::net::UnixListener;

use super::service::Service;

/// Only its owner can enter the folder `run`.
pub fn socket_path(data_dir: &Path) -> PathBuf {
    data_dir.join("run/backup")
}

fn listen(data_dir: &Path) -> Result<UnixListener> {
    use std::os::unix::fs::DirBuilderExt;
    std::fs::DirBuilder::new().mode(0o700).recursive(true).create(data_dir.join("run"))?;
    // This process holds the directory, so a socket that is there is a dead server's.
    std::fs::remove_file(socket_path(data_dir)).ok();
    UnixListener::bind(socket_path(data_dir))
        .context("a socket's path may have only about 100 bytes")
}

/// Never returns.
pub async fn serve(data_dir: &Path, service: &Service) {
    match listen(data_dir) {
        Ok(listener) => loop {
            if let Err(error) = send(&listener, service).await {
                tracing::warn!(error = format!("{error:#}"), "a backup was not sent whole");
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            }
        },
        Err(error) => tracing::warn!(
            error = format!("{error:#}"),
            "backups will need the server to be stopped"
        ),
    }
    std::future::pending().await
}

async fn send(listener: &UnixListener, service: &Service) -> Result<()> {
    let stream = listener.accept().await?.0.into_std()?;
    stream.set_nonblocking(false)?;
    stream.set_write_timeout(Some(std::time::Duration::from_secs(60)))?;
    let snapshot = service.store().snapshot()?;
    Ok(tokio::task::spawn_blocking(move || snapshot.write_to(stream)).await??)
}
