//! Where a local server keeps its files, so that the client commands can find it with no settings.

use std::path::PathBuf;

use anyhow::{Context, Result};

pub const DEFAULT_LISTEN: &str = "127.0.0.1:7477";
/// In the data directory: the admin key that the server made.
pub const KEY_FILE: &str = "admin.key";
/// In the data directory: the URL at which the server last listened.
pub const URL_FILE: &str = "url";

pub fn default_data_dir() -> Result<PathBuf> {
    Ok(dirs::data_local_dir()
        .context("there is no home directory; name a data directory with --data-dir")?
        .join("waitpoint"))
}
