//! `waitpoint backup` and `waitpoint restore`, which work on a data directory of this machine.

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use waitpoint_embedded::{DataDirectory, EmbeddedStore, OpenError, backup};

use crate::exit::Exit;
use crate::{local, serve};

pub const BACKUP_HELP: &str = "\
Examples:
  waitpoint backup waitpoint-2027-01-02.backup
  waitpoint backup --data-dir /var/lib/waitpoint /mnt/safe/waitpoint.backup

The server may be running. The file holds webhook secrets, so only you can read it.";

pub const RESTORE_HELP: &str = "\
Examples:
  waitpoint restore --data-dir /var/lib/waitpoint-restored waitpoint-2027-01-02.backup";

#[derive(clap::Args)]
pub struct Options {
    /// The backup file
    file: PathBuf,
    /// The server's data directory [default: that of `waitpoint serve`]
    #[arg(long, env = "WAITPOINT_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

impl Options {
    fn data_dir(&self) -> Result<PathBuf> {
        self.data_dir.clone().map_or_else(local::default_data_dir, Ok)
    }

    pub fn backup(&self) -> Result<Exit> {
        let (data_dir, file) = (self.data_dir()?, &self.file);
        ensure!(
            DataDirectory::has_data(&data_dir),
            "{} holds no data; name the server's with --data-dir",
            data_dir.display()
        );
        // An older backup of this name is replaced only by a whole one.
        let folder = file.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."));
        let mut draft = tempfile::NamedTempFile::new_in(folder)
            .with_context(|| format!("cannot write in {}", folder.display()))?;
        match EmbeddedStore::open(&data_dir) {
            Ok(store) => store.snapshot()?.write_to(&mut draft)?,
            Err(OpenError::Held(_)) => {
                let mut server = UnixStream::connect(serve::backup_socket(&data_dir))
                    .context("the running server gives no backup; its log says why")?;
                std::io::copy(&mut server, &mut draft)?;
            }
            Err(error) => bail!(error),
        }
        draft.as_file().sync_all()?;
        let entries =
            backup::verify(draft.path()).context("the backup did not arrive whole; try again")?;
        draft.persist(file)?;
        std::fs::File::open(folder)?.sync_all()?;
        eprintln!("Saved {entries} entries in {}", file.display());
        Ok(Exit::Success)
    }

    pub fn restore(&self) -> Result<Exit> {
        let (data_dir, file) = (self.data_dir()?, &self.file);
        let entries =
            backup::verify(file).with_context(|| format!("cannot restore {}", file.display()))?;
        ensure!(
            !DataDirectory::has_data(&data_dir),
            "{} already holds data; restore into an empty directory, with --data-dir",
            data_dir.display()
        );
        backup::restore(file, &DataDirectory::hold(&data_dir)?)?;
        eprintln!(
            "Restored {entries} entries; start with: waitpoint serve --data-dir {}",
            data_dir.display()
        );
        Ok(Exit::Success)
    }
}
