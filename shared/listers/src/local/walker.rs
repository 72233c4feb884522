//! A depth-first walk in the order of paths. Trouble with one entry is that entry's alone.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::time::SystemTime;

use rustix::fs::{AtFlags, Dir, FileType, Stat};
use waitpoint_engine::ports::{Entry, Found, Selection, Version};
use waitpoint_validation::Stamp;

use super::confine::{Resource, open_folder};
use super::names::Names;

/// For the names of all open folders together, although each gets at least the second figure.
const NAME_BYTES: usize = 6 * 1024 * 1024;
const NAME_BYTES_PER_FOLDER: usize = 512 * 1024;
/// So that any path fits in a payload, however much of it must be escaped.
const PATH_BYTES: usize = 2048;

pub(super) struct Walker {
    resource: Resource,
    selection: Selection,
    /// The folders that the walk is in, outermost first, each with its path.
    open: Vec<(String, Names)>,
}

impl Walker {
    pub fn new(resource: Resource, selection: Selection) -> Result<Self, String> {
        let folder = selection.folder.clone();
        let fd = resource.resolve(&folder).and_then(|real| resource.open_real(&real));
        let mut walker = Self { resource, selection, open: Vec::new() };
        match fd.and_then(|fd| walker.enter(&folder, fd)) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(format!("{folder:?}: {error}"))
            }
            _ => Ok(walker),
        }
    }

    fn enter(&mut self, path: &str, fd: OwnedFd) -> io::Result<()> {
        let resumed = self.selection.after.strip_prefix(path).unwrap_or_default();
        let first = resumed.split_inclusive('/').next().unwrap_or_default();
        let prefix = if self.open.is_empty() { &self.selection.name_prefix } else { "" };
        let held: usize = self.open.iter().map(|(_, names)| names.bytes_held()).sum();
        let budget = NAME_BYTES.saturating_sub(held).max(NAME_BYTES_PER_FOLDER);
        self.open.push((path.to_owned(), Names::new(Dir::new(fd)?, first, prefix, budget)?));
        Ok(())
    }

    /// `path` is in the innermost open folder, and its name begins at `name_at`.
    fn examine(&mut self, path: &str, name_at: usize) -> io::Result<Found> {
        let (name, (_, folder)) = (&path[name_at..], &self.open[self.open.len() - 1]);
        if name.ends_with('\0') {
            return Ok(Found::Skipped("has a name that is not valid UTF-8".to_owned()));
        } else if path.len() > PATH_BYTES {
            return Ok(Found::Skipped(format!("has a path of over {PATH_BYTES} bytes")));
        } else if let Some(name) = name.strip_suffix('/') {
            if self.open.len() <= self.selection.depth {
                let fd = open_folder(folder.dir.fd()?, name)?;
                self.enter(path, fd)?;
            }
            return Ok(Found::Folder);
        }
        let stat = rustix::fs::statat(folder.dir.fd()?, name, AtFlags::SYMLINK_NOFOLLOW)?;
        if !FileType::from_raw_mode(stat.st_mode).is_symlink() {
            return Ok(file(&stat));
        }
        let refused = |error| Found::Skipped(format!("is a link that cannot be followed: {error}"));
        Ok(self.follow(path, &path[..name_at]).unwrap_or_else(refused))
    }

    /// A link to a folder is not entered: its files are in the resource, under their own paths.
    fn follow(&self, link: &str, folder: &str) -> io::Result<Found> {
        let real = self.resource.resolve(link)?;
        let stat = self.resource.stat_real(&real)?;
        Ok(if !FileType::from_raw_mode(stat.st_mode).is_dir() {
            file(&stat)
        } else if self.resource.resolve(folder)?.starts_with(&real) {
            Found::Skipped("is a link cycle: it leads to a folder that holds it".to_owned())
        } else {
            Found::Skipped("is a link to a folder, and is not entered".to_owned())
        })
    }
}

impl Iterator for Walker {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        loop {
            let (folder, names) = self.open.last_mut()?;
            let name_at = folder.len();
            let path = match names.next() {
                Ok(Some(name)) => [folder, name].concat(),
                Ok(None) => {
                    self.open.pop();
                    continue;
                }
                Err(error) => {
                    return Some(Entry { path: self.open.pop()?.0, found: trouble(&error) });
                }
            };
            // The folders around the place where a scan resumes are entered, but not given again.
            let is_new = path > self.selection.after;
            if is_new || path.ends_with('/') && self.selection.after.starts_with(&path) {
                let found = self.examine(&path, name_at).unwrap_or_else(|error| trouble(&error));
                if is_new || found != Found::Folder {
                    return Some(Entry { path, found });
                }
            }
        }
    }
}

fn trouble(error: &io::Error) -> Found {
    Found::Skipped(match error.kind() {
        ErrorKind::NotFound => "vanished during the scan".to_owned(),
        _ => format!("cannot be read: {error}"),
    })
}

fn file(stat: &Stat) -> Found {
    if !FileType::from_raw_mode(stat.st_mode).is_file() {
        return Found::Skipped("is not a regular file".to_owned());
    }
    let modified = stamp(stat.st_mtime, stat.st_mtime_nsec);
    let status_changed = stamp(stat.st_ctime, stat.st_ctime_nsec);
    // A writer can set the modification time to anything, but moves the status time by doing so.
    // Only where a file system keeps no status time is the other one later and yet in the past.
    let now = || SystemTime::UNIX_EPOCH.elapsed().map_or(Stamp(0), |since| Stamp(0) + since);
    let changed =
        if modified > status_changed && modified <= now() { modified } else { status_changed };
    Found::File(Version {
        size: stat.st_size.try_into().unwrap_or(0),
        modified,
        changed,
        etag: None,
    })
}

/// The fields' types differ from one platform to the next.
fn stamp(seconds: impl TryInto<u64>, nanos: impl TryInto<u64>) -> Stamp {
    let micros = seconds.try_into().unwrap_or(0).saturating_mul(1_000_000);
    Stamp(micros.saturating_add(nanos.try_into().unwrap_or(0) / 1000)).min(Stamp::NEVER)
}
