//! The data directory: private to its owner, held by one server, and of a format that this version reads.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use waitpoint_engine::FORMAT;

const STORE: &str = "store";

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "another server holds the data directory {0}; stop it, or choose another with --data-dir"
    )]
    Held(PathBuf),
    #[error(
        "the data directory {0} is in format {1}, and this version reads up to {FORMAT}; upgrade Waitpoint"
    )]
    NewerFormat(PathBuf, u32),
    #[error("the data directory {0} is damaged ({1}); restore it from a backup")]
    Damaged(PathBuf, String),
    #[error("cannot use the data directory {0}: {1}")]
    Io(PathBuf, io::Error),
}

pub struct DataDirectory {
    path: PathBuf,
    /// The system releases the lock when the process ends, however it ends.
    _lock: File,
}

impl DataDirectory {
    pub fn hold(path: &Path) -> Result<Self, OpenError> {
        let failed = |error| OpenError::Io(path.to_owned(), error);
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(path).map_err(failed)?;
        let format = match fs::read_to_string(path.join("format")) {
            Ok(text) => Some(text.trim().parse().map_err(|_| {
                OpenError::Damaged(path.to_owned(), "its format file holds no number".to_owned())
            })?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(failed(error)),
        };
        if let Some(newer) = format.filter(|format| *format > FORMAT) {
            return Err(OpenError::NewerFormat(path.to_owned(), newer));
        }
        let lock = File::create(path.join("lock")).map_err(failed)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => OpenError::Held(path.to_owned()),
            TryLockError::Error(error) => failed(error),
        })?;
        // The store holds webhook secrets, whatever the mode of a directory that was there before.
        builder.create(path.join(STORE)).map_err(failed)?;
        let directory = Self { path: path.to_owned(), _lock: lock };
        if format.is_none() {
            directory.write_private("format", &format!("{FORMAT}\n")).map_err(failed)?;
        }
        Ok(directory)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn store_path(&self) -> PathBuf {
        self.path.join(STORE)
    }

    pub fn has_data(path: &Path) -> bool {
        fs::read_dir(path.join(STORE)).is_ok_and(|mut entries| entries.next().is_some())
    }

    /// Writes a file that only its owner can read: whole or not at all, and durably.
    pub fn write_private(&self, name: &str, content: &str) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
        file.write_all(content.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(self.path.join(name))?;
        File::open(&self.path)?.sync_all()
    }
}
