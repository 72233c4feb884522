//! Backups: one file with everything that was durable at one moment.
//!
//! The file is a header line, then frames of a tree's number, a key and a value, then an end mark
//! and the SHA-256 of all that came before.

use std::fs::Permissions;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use fjall::{Keyspace, Readable};
use sha2::{Digest, Sha256};
use waitpoint_engine::FORMAT;

use crate::trees::{TREES, open_trees};
use crate::{DataDirectory, OpenError, files, witness};

const HEADER: &str = "waitpoint backup, format ";
const END: u8 = u8::MAX;
/// No item comes near this, so a larger length is damage.
const LONGEST_PART: usize = 16 << 20;

/// A view of the store that later writes do not change. Writing it out blocks, but takes no lock.
pub struct Snapshot {
    pub(crate) view: fjall::Snapshot,
    pub(crate) trees: [Keyspace; TREES],
}

impl Snapshot {
    pub fn write_to(&self, out: impl Write) -> io::Result<()> {
        let (mut out, mut hash) = (BufWriter::with_capacity(1 << 16, out), Sha256::new());
        let mut put = |bytes: &[u8]| {
            hash.update(bytes);
            out.write_all(bytes)
        };
        put(format!("{HEADER}{FORMAT}\n").as_bytes())?;
        for (number, tree) in (0_u8..).zip(&self.trees) {
            for entry in self.view.iter(tree) {
                let (key, value) = entry.into_inner().map_err(io::Error::other)?;
                put(&[number])?;
                for part in [key, value] {
                    put(&(part.len() as u32).to_be_bytes())?;
                    put(&part)?;
                }
            }
        }
        put(&[END])?;
        out.write_all(&hash.finalize())?;
        out.flush()
    }
}

fn refused(reason: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason)
}

/// Hands each frame to `each`, and fails unless the whole backup is sound. Gives the number of frames.
fn read_frames(
    backup: impl Read,
    mut each: impl FnMut(usize, Vec<u8>, Vec<u8>) -> io::Result<()>,
) -> io::Result<u64> {
    let (mut backup, mut header) = (BufReader::with_capacity(1 << 16, backup), Vec::new());
    backup.by_ref().take(64).read_until(b'\n', &mut header)?;
    let format = std::str::from_utf8(&header)
        .ok()
        .and_then(|line| line.strip_prefix(HEADER)?.trim().parse::<u32>().ok());
    if format.ok_or_else(|| refused("it is not a Waitpoint backup"))? > FORMAT {
        return Err(refused("it is from a newer version; upgrade Waitpoint"));
    }
    let (mut hash, mut frames) = (Sha256::new_with_prefix(&header), 0);
    let mut take = |length: usize| {
        let mut bytes = vec![0; length];
        let cut = |error: io::Error| {
            if error.kind() == io::ErrorKind::UnexpectedEof {
                refused("it is cut short")
            } else {
                error
            }
        };
        backup.read_exact(&mut bytes).map_err(cut).map(|()| bytes)
    };
    loop {
        let mut hashed = |length| take(length).inspect(|bytes| hash.update(bytes));
        let tree = hashed(1)?[0];
        if tree == END {
            return if take(32)? == hash.finalize()[..] {
                Ok(frames)
            } else {
                Err(refused("it is damaged"))
            };
        }
        let mut part = || {
            let length =
                u32::from_be_bytes(hashed(4)?.try_into().expect("four bytes were read")) as usize;
            if length > LONGEST_PART || usize::from(tree) >= TREES {
                return Err(refused("it is damaged"));
            }
            hashed(length)
        };
        each(tree.into(), part()?, part()?)?;
        frames += 1;
    }
}

/// Reads a backup through, and gives the number of its entries.
pub fn verify(backup: &Path) -> io::Result<u64> {
    read_frames(std::fs::File::open(backup)?, |_, _, _| Ok(()))
}

/// Fills an empty directory from a backup that `verify` has passed. Until it is whole, the store
/// lies under another name, so that no server can start on half of it.
pub fn restore(backup: &Path, directory: &DataDirectory) -> Result<(), OpenError> {
    let fill = || {
        let staging = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(directory.path())?;
        let (database, trees) = open_trees(staging.path()).map_err(io::Error::other)?;
        read_frames(std::fs::File::open(backup)?, |tree, key, value| {
            trees[tree].insert(key, value).map_err(io::Error::other)
        })?;
        database.persist(fjall::PersistMode::SyncAll).map_err(io::Error::other)?;
        drop((trees, database));
        directory.empty_store()?;
        [witness::FILE, files::UNFINISHED]
            .into_iter()
            .try_for_each(|name| directory.remove(name))?;
        std::fs::rename(staging.path(), directory.store_path())?;
        std::fs::File::open(directory.path())?.sync_all()
    };
    fill().map_err(|error| OpenError::Io(directory.path().to_owned(), error))
}
