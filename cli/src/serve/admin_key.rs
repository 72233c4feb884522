//! The built-in `admin` account's key: from the environment, or made once and kept.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use waitpoint_embedded::DataDirectory;

use crate::local::KEY_FILE;

pub struct AdminKey {
    pub key: String,
    /// Where it is kept, unless it came from the environment.
    pub file: Option<PathBuf>,
}

pub fn find_or_make(directory: &DataDirectory) -> Result<AdminKey> {
    if let Some(key) = waitpoint_host::settings::text("WAITPOINT_ADMIN_KEY")? {
        ensure!(
            key.bytes().all(|byte| byte.is_ascii_graphic()),
            "WAITPOINT_ADMIN_KEY must be ASCII without spaces, to fit in a header"
        );
        return Ok(AdminKey { key, file: None });
    }
    let file = directory.path().join(KEY_FILE);
    let key = match std::fs::read_to_string(&file) {
        Ok(kept) => kept.trim().to_owned(),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let [high, low]: [u128; 2] = rand::random();
            let key = format!("wpk_{high:032x}{low:032x}");
            directory
                .write_private(KEY_FILE, &format!("{key}\n"))
                .with_context(|| format!("cannot write {}", file.display()))?;
            key
        }
        Err(error) => return Err(error).with_context(|| format!("cannot read {}", file.display())),
    };
    ensure!(!key.is_empty(), "{} is empty; delete it to have a new key made", file.display());
    Ok(AdminKey { key, file: Some(file) })
}
