//! Keeping a scan inside its resource, and a resource inside a `--file-root`.
//!
//! A path is first resolved and compared, and then opened one part at a time without following
//! links. Whoever swaps a folder for a link between the two steps only makes the second fail.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, Stat};

const OUTSIDE: &str = "is not under a --file-root of this server";

/// The folders under which a resource may lie, with every link resolved.
#[derive(Default)]
pub(crate) struct Roots(Vec<PathBuf>);

impl Roots {
    pub fn new(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let resolve = |path: &PathBuf| {
            let real =
                path.canonicalize().with_context(|| format!("--file-root {}", path.display()))?;
            ensure!(real.is_dir(), "--file-root {} is not a folder", path.display());
            Ok(real)
        };
        paths.iter().map(resolve).collect::<Result<_, _>>().map(Self)
    }

    /// A root that is not there yet is judged by the nearest folder above it that is.
    pub fn vet(&self, root: &Path) -> Result<(), String> {
        if self.0.is_empty() {
            return Err(
                "is a local folder, which needs `waitpoint serve --file-root DIR`".to_owned()
            );
        }
        let real = root.ancestors().find_map(|path| path.canonicalize().ok());
        real.and_then(|real| self.around(&real)).map(drop).ok_or_else(|| OUTSIDE.to_owned())
    }

    pub fn open(&self, root: &Path) -> Result<Resource, String> {
        self.vet(root).map_err(|why| format!("its root {why}"))?;
        let failed = |error: io::Error| format!("{}: {error}", root.display());
        let real = root.canonicalize().map_err(failed)?;
        let base = self.around(&real).ok_or_else(|| format!("its root {OUTSIDE}"))?;
        let base = Resource { fd: open_folder(CWD, base).map_err(failed)?, real: base.clone() };
        Ok(Resource { fd: base.open_real(&real).map_err(failed)?, real })
    }

    fn around(&self, real: &Path) -> Option<&PathBuf> {
        self.0.iter().find(|root| real.starts_with(root))
    }
}

pub(crate) struct Resource {
    fd: OwnedFd,
    real: PathBuf,
}

impl Resource {
    /// Where a path from the resource's root really leads.
    pub fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        let real = self.real.join(path.trim_start_matches('/')).canonicalize()?;
        self.below(&real)?;
        Ok(real)
    }

    pub fn open_real(&self, real: &Path) -> io::Result<OwnedFd> {
        self.below(real)?.iter().try_fold(open_folder(&self.fd, ".")?, open_folder)
    }

    pub fn stat_real(&self, real: &Path) -> io::Result<Stat> {
        match real.parent().zip(real.file_name()).filter(|_| real != self.real) {
            Some((folder, name)) => {
                Ok(rustix::fs::statat(self.open_real(folder)?, name, AtFlags::SYMLINK_NOFOLLOW)?)
            }
            None => Ok(rustix::fs::fstat(&self.fd)?),
        }
    }

    fn below<'a>(&self, real: &'a Path) -> io::Result<&'a Path> {
        real.strip_prefix(&self.real).map_err(|_| io::Error::other("it leads out of the resource"))
    }
}

pub(super) fn open_folder(parent: impl AsFd, name: impl AsRef<Path>) -> io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(parent, name.as_ref(), flags, Mode::empty())?)
}
