//! Local folders. Each page is read on a blocking thread, while the engine works on the one before.

mod confine;
mod names;
mod walker;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::task::{JoinHandle, spawn_blocking};
use waitpoint_engine::ports::{Entry, Listing, Selection};

pub(crate) use confine::Roots;
use walker::Walker;

/// Few enough that publishing for all of them does not hold up the server's one thread.
const ENTRIES_PER_PAGE: usize = 256;
/// A network mount can hang for good.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) async fn vet(roots: Arc<Roots>, root: PathBuf) -> Result<(), String> {
    finish(spawn_blocking(move || roots.vet(&root))).await
}

pub(crate) fn list(roots: Arc<Roots>, root: PathBuf, selection: Selection) -> Listing {
    let first = spawn_blocking(move || read_page(Walker::new(roots.open(&root)?, selection)?));
    stream::try_unfold(Some(first), |reading| async {
        let Some(reading) = reading else { return Ok(None) };
        // The page is often ready, and awaiting it would then give no request a turn.
        tokio::task::yield_now().await;
        let (page, walker) = finish(reading).await?;
        let next = (page.len() == ENTRIES_PER_PAGE).then(|| spawn_blocking(|| read_page(walker)));
        Ok(Some((page, next)))
    })
    .boxed()
}

fn read_page(mut walker: Walker) -> Result<(Vec<Entry>, Walker), String> {
    Ok((walker.by_ref().take(ENTRIES_PER_PAGE).collect(), walker))
}

async fn finish<T>(work: JoinHandle<Result<T, String>>) -> Result<T, String> {
    match tokio::time::timeout(PATIENCE, work).await {
        Ok(joined) => joined.map_err(|error| error.to_string())?,
        Err(_) => Err(format!("its file system gave no answer in {} seconds", PATIENCE.as_secs())),
    }
}

#[cfg(test)]
mod tests;
