//! A chunk of the ledger: what is remembered about the files in one range of paths.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;

/// DynamoDB charges a write by the whole item, and one new file rewrites one chunk.
pub(super) const CHUNK_BYTES: usize = 16 * 1024;
/// What a row takes besides its path and its marks.
const ROW_BYTES: usize = 14;
const VERSION_CHARS: usize = 6;
/// A mark is only ever compared with the few others of its own file.
const KEY_CHARS: usize = 12;
const MARK_CHARS: usize = VERSION_CHARS + KEY_CHARS;
/// Keys that differ in every run would otherwise grow a row without end.
const MARKS_PER_FILE: usize = 1000;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Memory {
    /// For each event that the file has given, a fingerprint of the version and one of the key.
    marks: String,
    /// The second by which all those versions had been listed. A worker may stall between its
    /// listing and its write, so only a listing that began later than this can tell that one is gone.
    noted_at: u64,
    /// The second from which the file counts as missing, unless a scan sees it before it is forgotten.
    missed_at: Option<u64>,
}

/// A version of a file that has given an event.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Sighting {
    /// Both are hashes in hex: of the version, and the event's idempotency key.
    pub version: String,
    pub key: String,
    /// The version was listed at some moment within these seconds.
    pub between: RangeInclusive<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Edit {
    Published(Sighting),
    Present,
    Missed(u64),
    /// Drops a file that has been missing since this second.
    Forget(u64),
}

impl Memory {
    pub fn has(&self, key: &str) -> bool {
        self.each_mark().any(|mark| mark.ends_with(&key[..KEY_CHARS]))
    }

    /// Whether a version from a listing that began then may be older than those remembered.
    pub fn may_outdate(&self, version: &str, began: Stamp) -> bool {
        began.seconds() <= self.noted_at
            && self.each_mark().any(|mark| !mark.starts_with(&version[..VERSION_CHARS]))
    }

    pub fn if_present(&self) -> Option<Edit> {
        self.missed_at.map(|_| Edit::Present)
    }

    /// A file is not forgotten at once: an empty folder may be a share that is not mounted.
    pub fn if_absent(&self, missing_from: Stamp, now: Stamp, grace: Duration) -> Option<Edit> {
        match self.missed_at.filter(|since| *since <= missing_from.seconds()) {
            None => Some(Edit::Missed(missing_from.seconds())),
            Some(since) => (since + grace.as_secs() < now.seconds()).then_some(Edit::Forget(since)),
        }
    }

    fn each_mark(&self) -> impl Iterator<Item = &str> {
        (0..).step_by(MARK_CHARS).map_while(|at| self.marks.get(at..at + MARK_CHARS))
    }

    fn add(&mut self, Sighting { version, key, between }: &Sighting) {
        let version = &version[..VERSION_CHARS];
        if *between.start() > self.noted_at {
            self.marks = self.each_mark().filter(|mark| mark.starts_with(version)).collect();
        }
        if !self.has(key) {
            self.marks.extend([version, &key[..KEY_CHARS]]);
        }
        if self.marks.len() > MARKS_PER_FILE * MARK_CHARS {
            self.marks.drain(..MARK_CHARS);
        }
        (self.noted_at, self.missed_at) = (self.noted_at.max(*between.end()), None);
    }
}

/// It covers the paths from `from` up to, but not including, `to`. The last chunk has no `to`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Packed", try_from = "Packed")]
pub(super) struct Chunk {
    pub from: String,
    pub to: Option<String>,
    pub rows: Vec<(String, Memory)>,
}

impl Chunk {
    pub fn covers(&self, path: &str) -> bool {
        self.from.as_str() <= path && self.to.as_deref().is_none_or(|to| path < to)
    }

    pub fn apply(&mut self, edits: &[(String, Edit)]) {
        let mut rows: BTreeMap<_, _> = std::mem::take(&mut self.rows).into_iter().collect();
        for (path, edit) in edits {
            match (edit, rows.get_mut(path)) {
                (Edit::Published(sighting), _) => {
                    rows.entry(path.clone()).or_default().add(sighting)
                }
                (Edit::Present, Some(memory)) => memory.missed_at = None,
                (Edit::Missed(at), Some(memory)) if *at > memory.noted_at => {
                    memory.missed_at = Some(memory.missed_at.map_or(*at, |since| since.min(*at)));
                }
                (Edit::Forget(since), Some(memory)) if memory.missed_at == Some(*since) => {
                    rows.remove(path);
                }
                _ => {}
            }
        }
        self.rows = rows.into_iter().collect();
    }

    pub fn absorb(&mut self, next: Self) {
        self.to = next.to;
        self.rows.extend(next.rows);
    }

    pub fn is_sparse(&self) -> bool {
        self.row_bytes().sum::<usize>() < CHUNK_BYTES / 8
    }

    /// Itself, or even pieces if it has outgrown its size. The last piece keeps its `to`.
    pub fn cut(self) -> Vec<Self> {
        let sizes: Vec<_> = self.row_bytes().collect();
        let total: usize = sizes.iter().sum();
        let share = total.div_ceil(((total + CHUNK_BYTES / 2) / CHUNK_BYTES).max(1));
        let (mut pieces, mut filled) = (Vec::new(), 0);
        let mut piece = Self { from: self.from, ..Self::default() };
        for (row, size) in self.rows.into_iter().zip(sizes) {
            if filled >= share {
                piece.to = Some(row.0.clone());
                let next = Self { from: row.0.clone(), ..Self::default() };
                pieces.push(std::mem::replace(&mut piece, next));
                filled = 0;
            }
            filled += size;
            piece.rows.push(row);
        }
        pieces.push(Self { to: self.to, ..piece });
        pieces
    }

    /// Each row, with how many bytes its path shares with the one before.
    fn sharing(&self) -> impl Iterator<Item = (usize, &(String, Memory))> {
        let before = [""].into_iter().chain(self.rows.iter().map(|(path, _)| path.as_str()));
        before.zip(&self.rows).map(|(before, row)| {
            let same = before.bytes().zip(row.0.bytes()).take_while(|(a, b)| a == b).count();
            (row.0.floor_char_boundary(same), row)
        })
    }

    fn row_bytes(&self) -> impl Iterator<Item = usize> {
        self.sharing()
            .map(|(shared, (path, memory))| path.len() - shared + memory.marks.len() + ROW_BYTES)
    }
}

#[derive(Serialize, Deserialize)]
struct Packed {
    from: String,
    to: Option<String>,
    /// The bytes shared with the path before, the rest of the path, the marks, how much later than
    /// the row before it was noted, and when it was missed or else 0.
    rows: Vec<(usize, String, String, i64, u64)>,
}

impl From<Chunk> for Packed {
    fn from(chunk: Chunk) -> Self {
        let mut before = 0;
        let rows =
            chunk.sharing().map(|(shared, (path, Memory { marks, noted_at, missed_at }))| {
                let later =
                    noted_at.wrapping_sub(std::mem::replace(&mut before, *noted_at)).cast_signed();
                (shared, path[shared..].to_owned(), marks.clone(), later, missed_at.unwrap_or(0))
            });
        Self { rows: rows.collect(), from: chunk.from, to: chunk.to }
    }
}

impl TryFrom<Packed> for Chunk {
    type Error = &'static str;

    fn try_from(packed: Packed) -> Result<Self, Self::Error> {
        let mut rows: Vec<(String, Memory)> = Vec::with_capacity(packed.rows.len());
        let mut noted_at = 0_u64;
        for (shared, rest, marks, later, missed_at) in packed.rows {
            let before = rows.last().map_or("", |(path, _)| path);
            let path = [before.get(..shared).ok_or("a path is damaged")?, &rest].concat();
            noted_at = noted_at.wrapping_add_signed(later);
            let missed_at = Some(missed_at).filter(|at| *at > 0);
            rows.push((path, Memory { marks, noted_at, missed_at }));
        }
        Ok(Self { from: packed.from, to: packed.to, rows })
    }
}
