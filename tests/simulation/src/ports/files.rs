//! A bucket that probes list while files come and go. A listing is no snapshot.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use waitpoint_engine::ports::{Entry, Found, Lister, Listing, Selection, Version};
use waitpoint_validation::Stamp;
use waitpoint_validation::probe::Location;

use crate::profile::Fault;
use crate::world::World;

const SLOWEST_PAGE: Duration = Duration::from_secs(30);

/// One version of a file. Its size is its own, and tells it from every other.
#[derive(Debug, Clone)]
pub struct Upload {
    pub path: &'static str,
    pub size: u64,
    pub written: Stamp,
    /// When it was overwritten or deleted; `Stamp::NEVER` while it is there.
    pub gone: Stamp,
    /// It gave its event in a history that has been forgotten.
    pub announced_before: bool,
    /// The probe that did so may have died before remembering it, and then stopped short of it.
    pub may_repeat: bool,
}

#[derive(Clone)]
pub struct Files {
    world: Arc<World>,
    pub uploads: Arc<Mutex<Vec<Upload>>>,
}

impl Files {
    pub fn new(world: Arc<World>) -> Self {
        Self { world, uploads: Arc::default() }
    }

    pub fn delete(&self, path: &str) {
        let now = self.world.now();
        for upload in self.uploads.lock().iter_mut().filter(|upload| upload.path == path) {
            upload.gone = upload.gone.min(now);
        }
    }

    pub fn write(&self, path: &'static str) {
        self.delete(path);
        let (written, mut uploads) = (self.world.now(), self.uploads.lock());
        let size = uploads.len() as u64;
        uploads.push(Upload {
            path,
            size,
            written,
            gone: Stamp::NEVER,
            announced_before: false,
            may_repeat: false,
        });
    }

    /// Like S3, it gives what lies too deep as well.
    fn next_after(&self, wanted: &Selection) -> Option<Entry> {
        let start = format!("{}{}", wanted.folder, wanted.name_prefix);
        let is_left = |upload: &&Upload| {
            upload.gone == Stamp::NEVER
                && upload.path.starts_with(&start)
                && upload.path > wanted.after.as_str()
        };
        let uploads = self.uploads.lock();
        let Upload { path, size, written, .. } =
            uploads.iter().filter(is_left).min_by_key(|upload| upload.path)?;
        let version = Version { size: *size, modified: *written, changed: *written, etag: None };
        Some(Entry { path: (*path).to_owned(), found: Found::File(version) })
    }

    /// The page, and what is left to list after it.
    async fn page(&self, mut wanted: Selection) -> (Result<Vec<Entry>, String>, Option<Selection>) {
        let world = &self.world;
        world.sleep(world.delay(Fault::SlowListing, SLOWEST_PAGE)).await;
        world.step().await;
        world.brink().await;
        if world.strikes(Fault::FailedListing) {
            return (Err("access is denied".to_owned()), None);
        }
        let mut entries = Vec::new();
        let length =
            if world.strikes(Fault::EmptyListingPage) { 0 } else { world.dice.number(1..=3) };
        for _ in 0..length {
            let Some(entry) = self.next_after(&wanted) else { return (Ok(entries), None) };
            wanted.after.clone_from(&entry.path);
            entries.push(entry);
        }
        (Ok(entries), Some(wanted))
    }
}

#[async_trait]
impl Lister for Files {
    async fn vet(&self, _: &Location) -> Result<(), String> {
        Ok(())
    }

    fn list(&self, _: &Location, selection: Selection) -> Listing {
        let next = |(files, wanted): (Self, Option<Selection>)| async {
            let (page, rest) = files.page(wanted?).await;
            Some((page, (files, rest)))
        };
        stream::unfold((self.clone(), Some(selection)), next).boxed()
    }
}
