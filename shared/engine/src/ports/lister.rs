//! Listing a file resource. Nothing here reads or changes a file.

use async_trait::async_trait;
use futures::stream::BoxStream;
use waitpoint_validation::Stamp;
use waitpoint_validation::probe::Location;

/// Paths are from the resource's root. They begin with `/`, and a folder's also ends with one.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Selection {
    pub folder: String,
    /// Only what has a name that begins with this, among the folder's own entries.
    pub name_prefix: String,
    /// How many levels of subfolders to enter. A lister that cannot prune may give deeper entries.
    pub depth: usize,
    /// Only paths that sort after this one.
    pub after: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub path: String,
    pub found: Found,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Found {
    File(Version),
    Folder,
    /// It could not be examined, for a reason that reads on from its path. For a folder, nothing
    /// is known of what is left in it; that is reported even if its path is out of turn.
    Skipped(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Version {
    pub size: u64,
    pub modified: Stamp,
    /// When it last changed, by a time that a writer cannot set.
    pub changed: Stamp,
    pub etag: Option<String>,
}

/// Pages of entries, in the order of their paths' bytes. An error is written for the user, and ends it.
pub type Listing = BoxStream<'static, Result<Vec<Entry>, String>>;

#[async_trait]
pub trait Lister: Send + Sync {
    /// Refuses a place that this host will never list. It need not exist yet.
    async fn vet(&self, location: &Location) -> Result<(), String>;

    /// A folder that is not there is empty; a resource that is not there is an error.
    fn list(&self, location: &Location, selection: Selection) -> Listing;
}
