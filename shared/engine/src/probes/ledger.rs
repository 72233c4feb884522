//! The ledger: which events each file of one resource has given, whichever task probed it.
//!
//! It is one partition of chunks that tile the range of all paths, each filed under its upper
//! bound. A scan reads it in step with its sorted listing, and rewrites only the chunks that change.

use std::collections::VecDeque;
use std::time::Duration;

use waitpoint_validation::Stamp;

use super::chunk::{CHUNK_BYTES, Chunk, Edit, Memory, Sighting};
use super::prune;
use crate::id::digest;
use crate::ports::{Condition, Item, Key, Outcome, Range, Write};
use crate::storage::decode;
use crate::{Engine, Error, Result};

/// About the megabyte that one DynamoDB query returns.
const CHUNKS_PER_READ: usize = 48;
/// In hex, this much of a bound fits a sort key. Bounds that agree so far are in no order.
const ORDERED_BYTES: usize = 480;
const LAST_SORT: &str = "d";
const TRIES: u64 = 30;

/// Which of the remembered files a scan would have come across, were they still there.
#[derive(Debug, Clone)]
pub(super) struct Sight {
    pub folder: String,
    pub depth: usize,
    /// The last folder that could not be read.
    pub unreadable: Option<String>,
}

impl Sight {
    /// The folder around `path` that the scan did not look into, if there is one.
    pub fn hidden_by<'a>(&'a self, path: &'a str) -> Option<&'a str> {
        let too_deep = || {
            let (at, _) = path.get(self.folder.len()..)?.match_indices('/').nth(self.depth)?;
            Some(&path[..=self.folder.len() + at])
        };
        self.unreadable.as_deref().filter(|folder| path.starts_with(folder)).or_else(too_deep)
    }
}

/// The first path that sorts after everything in a folder.
pub(super) fn past(folder: &str) -> String {
    format!("{}0", folder.strip_suffix('/').unwrap_or(folder))
}

/// A chunk, and the condition under which it is still as it was read.
type Held = (Chunk, Condition);

pub(super) struct Ledger<'a> {
    engine: &'a Engine,
    resource: String,
    /// No later than the listing began, by any instance's clock.
    pub began: Stamp,
    /// From when a file that is passed over counts as missing.
    missing_from: Stamp,
    read_ahead: VecDeque<Item>,
    chunks_per_read: usize,
    held: Option<Held>,
    /// The first row of the held chunk that the scan has not passed.
    row: usize,
    /// In the order of their paths.
    edits: Vec<(String, Edit)>,
    edit_bytes: usize,
    read_only: bool,
}

impl<'a> Ledger<'a> {
    /// It must be made before the listing that it is to be held against.
    pub fn new(engine: &'a Engine, resource: &str) -> Self {
        let began = engine.now() - engine.settings.clock_skew;
        Self {
            engine,
            resource: resource.to_owned(),
            began,
            missing_from: began,
            read_ahead: VecDeque::new(),
            chunks_per_read: 2,
            held: None,
            row: 0,
            edits: Vec::new(),
            edit_bytes: 0,
            read_only: false,
        }
    }

    /// For a dry run: its edits are dropped.
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// For a round that looks at no file: each has this much longer to be seen by a scan.
    pub fn patient(self, patience: Duration) -> Self {
        Self { missing_from: self.began + patience, ..self }
    }

    /// Where the chunk that was moved to ends, unless it is the last.
    pub fn end_of_chunk(&self) -> Option<String> {
        self.held.as_ref()?.0.to.clone()
    }

    /// Moves to `path`, concluding nothing about what lies between.
    pub async fn seek(&mut self, path: &str) -> Result<()> {
        self.save().await?;
        let (chunk, condition) = self.fetch(path).await?;
        self.row = chunk.rows.partition_point(|(own, _)| own.as_str() < path);
        self.held = Some((chunk, condition));
        Ok(())
    }

    /// Moves on to `path`. Whatever is remembered on the way, and in sight, has been deleted.
    pub async fn advance(&mut self, path: &str, sight: &Sight) -> Result<()> {
        let grace = self.engine.settings.retention;
        while let Some((chunk, _)) = &self.held {
            for (gone, memory) in chunk.rows[self.row..].iter().take_while(|(own, _)| **own < *path)
            {
                self.row += 1;
                let edit = memory.if_absent(self.missing_from, self.began, grace);
                let edit = edit.filter(|_| sight.hidden_by(gone).is_none());
                self.edits.extend(edit.map(|edit| (gone.clone(), edit)));
            }
            let next = match chunk.to.as_deref().filter(|to| *to <= path) {
                Some(to) => sight.hidden_by(to).map_or_else(|| to.to_owned(), past),
                None if self.edit_bytes > 2 * CHUNK_BYTES => path.to_owned(),
                None => break,
            };
            self.seek(next.as_str().min(path)).await?;
        }
        Ok(())
    }

    /// Notes that the path just moved to is there. Gives what is remembered of it.
    pub fn visit(&mut self, path: &str) -> Option<&Memory> {
        let (_, memory) =
            self.held.as_ref()?.0.rows.get(self.row).filter(|(own, _)| own == path)?;
        self.row += 1;
        self.edits.extend(memory.if_present().map(|edit| (path.to_owned(), edit)));
        Some(memory)
    }

    /// Notes an event of the path just visited.
    pub fn remember(&mut self, path: &str, version: String, key: String) {
        self.edit_bytes += path.len() + key.len();
        let between = self.began.seconds()..=self.engine.now().seconds();
        self.edits.push((path.to_owned(), Edit::Published(Sighting { version, key, between })));
    }

    /// Stores the edits, on top of whatever other probes have stored meanwhile.
    pub async fn save(&mut self) -> Result<()> {
        let (edits, mut held) = (std::mem::take(&mut self.edits), self.held.take());
        self.edit_bytes = 0;
        let (mut rest, mut tries) = (&edits[..], 0);
        while let Some((first, _)) = rest.first().filter(|_| !self.read_only) {
            let (mut chunk, condition) = match held.take() {
                Some(held) => held,
                None => self.fetch(first).await?,
            };
            let (own, later) = rest.split_at(rest.partition_point(|(path, _)| chunk.covers(path)));
            chunk.apply(own);
            if self.store(chunk, condition).await? {
                rest = later;
            } else {
                self.back_off(&mut tries).await?;
            }
        }
        Ok(())
    }

    /// Writes a changed chunk, split if it is large and joined to the next if it is small.
    async fn store(&mut self, mut chunk: Chunk, mut condition: Condition) -> Result<bool> {
        let mut replaced = None;
        if let Some(to) = chunk.to.clone().filter(|_| chunk.is_sparse()) {
            let (next, next_condition) = self.fetch(&to).await?;
            if next.from != to {
                return Ok(false);
            }
            replaced =
                Some((self.key(Some(&to)), std::mem::replace(&mut condition, next_condition)));
            chunk.absorb(next);
        }
        let (last, mut writes) = (self.key(chunk.to.as_deref()), Vec::new());
        for piece in chunk.cut() {
            let key = self.key(piece.to.as_deref());
            let condition = match replaced.take_if(|(old, _)| *old == key) {
                Some((_, condition)) => condition,
                None if key == last => condition,
                None => Condition::Absent,
            };
            // The last chunk is there for as long as any is, and the pruning with it.
            if piece == Chunk::default() {
                writes.extend([Write::Delete(key, condition), prune::ending(&self.resource)]);
                continue;
            }
            if piece.to.is_none() && condition == Condition::Absent {
                writes.push(prune::beginning(self.engine, &self.resource));
            }
            writes.push(Write::Put(self.engine.pointer(key, &piece, None), condition));
        }
        writes.extend(replaced.map(|(key, condition)| Write::Delete(key, condition)));
        Ok(self.engine.commit(writes).await? == Outcome::Done)
    }

    async fn fetch(&mut self, path: &str) -> Result<Held> {
        let (mut after, mut tries) = (sort_before(path), 0);
        if let Some(held) = self.take_covering(path)? {
            return Ok(held);
        }
        loop {
            let range = Range {
                partition: self.partition(),
                after,
                before: format!("{LAST_SORT}~"),
                descending: false,
                limit: std::mem::replace(&mut self.chunks_per_read, CHUNKS_PER_READ),
            };
            self.read_ahead = self.engine.ports.store.query(&range).await?.into();
            let Some(last) = self.read_ahead.back().map(|item| item.key.sort.clone()) else {
                if range.after == sort_before(path) {
                    return Ok((Chunk::default(), Condition::Absent));
                }
                // A query is no snapshot: it saw one half of a split or a join.
                self.back_off(&mut tries).await?;
                after = sort_before(path);
                continue;
            };
            if let Some(held) = self.take_covering(path)? {
                return Ok(held);
            }
            after = last;
        }
    }

    fn take_covering(&mut self, path: &str) -> Result<Option<Held>> {
        let before = sort_before(path);
        self.read_ahead.retain(|item| item.key.sort > before);
        while let Some(item) = self.read_ahead.pop_front() {
            let chunk: Chunk = decode(&item)?;
            if chunk.covers(path) {
                return Ok(Some((chunk, Condition::Tagged(item.tag))));
            }
            if chunk.from.as_str() > path && chunk.to.is_none_or(|to| to.len() <= ORDERED_BYTES) {
                self.read_ahead.clear();
            }
        }
        Ok(None)
    }

    async fn back_off(&mut self, tries: &mut u64) -> Result<()> {
        *tries += 1;
        if *tries > TRIES {
            return Err(Error::Unavailable(format!("{} keeps changing", self.partition())));
        }
        self.read_ahead.clear();
        self.chunks_per_read = 2;
        let pause = Duration::from_millis(self.engine.random() % (*tries * 20));
        self.engine.ports.clock.sleep_until(self.engine.now() + pause).await;
        Ok(())
    }

    fn key(&self, bound: Option<&str>) -> Key {
        let sort = match bound {
            None => LAST_SORT.to_owned(),
            Some(long) if long.len() > ORDERED_BYTES => sort_before(long) + "~" + &digest(&[long]),
            Some(short) => sort_before(short),
        };
        Key { partition: self.partition(), sort }
    }

    fn partition(&self) -> String {
        format!("files#{}", self.resource)
    }
}

/// Every chunk whose bound is past `path` is filed after this.
fn sort_before(path: &str) -> String {
    format!("c{}", hex::encode(&path.as_bytes()[..path.len().min(ORDERED_BYTES)]))
}
