//! Sequences in time order that are spread over several partitions, and reading them as one.

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;

use crate::id::digest;
use crate::ports::{Index, Key, Range};
use crate::{Engine, Id, Kind, Result};

const STAMP_DIGITS: usize = 15;

/// A place in time order: a stamp, an id to break ties, and for a pointer its attempt's nonce.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position(String);

impl Position {
    pub fn new(at: Stamp, id: &Id) -> Self {
        Self(format!("{:015x}{id}", at.0))
    }

    pub fn of_attempt(at: Stamp, id: &Id, nonce: u64) -> Self {
        Self(format!("{:015x}{id}#{nonce:x}", at.0))
    }

    /// Before every position with this stamp, and after every earlier one.
    pub fn before(at: Stamp) -> Self {
        Self(format!("{:015x}", at.0))
    }

    /// After every position with this stamp, and before every later one.
    pub fn after(at: Stamp) -> Self {
        Self(format!("{:015x}~", at.0))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let position = Self(text.to_owned());
        let plain = text.len() <= 200 && text.bytes().all(|byte| byte.is_ascii_graphic());
        (plain
            && u64::from_str_radix(text.get(..STAMP_DIGITS)?, 16).is_ok()
            && position.id().is_some())
        .then_some(position)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn stamp(&self) -> Stamp {
        Stamp(
            self.0
                .get(..STAMP_DIGITS)
                .and_then(|digits| u64::from_str_radix(digits, 16).ok())
                .unwrap_or(0),
        )
    }

    pub fn id(&self) -> Option<Id> {
        Id::parse(self.0.get(STAMP_DIGITS..)?.split('#').next()?)
    }

    /// Whether this points to the record with this nonce, and not to another attempt at it.
    pub fn is_attempt(&self, nonce: u64) -> bool {
        self.0.split_once('#').is_none_or(|(_, own)| u64::from_str_radix(own, 16) == Ok(nonce))
    }
}

/// A sequence in an index.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Shelf {
    All(Kind),
    Due(Kind),
    Outcome(Kind, &'static str),
    /// A hash of what the records have in common.
    Label(String),
}

impl Shelf {
    /// Records with this business or correlation key.
    pub fn key(key: &str) -> Self {
        Self::label("key", key)
    }

    pub fn label(what: &str, text: &str) -> Self {
        Self::Label(digest(&[what, text]))
    }

    pub fn is_due(partition: &str) -> bool {
        partition.contains("#due#")
    }

    fn index(&self) -> Index {
        match self {
            Self::All(_) => Index::List,
            Self::Due(_) | Self::Outcome(..) => Index::State,
            Self::Label(_) => Index::Key,
        }
    }

    /// Every shard costs a query in each list and each sweep, so only what can be busy has several.
    fn is_sharded(&self) -> bool {
        use Kind::{Approval, Delivery, Event, Execution, Hold, Run, Wait};
        match self {
            Self::All(kind) | Self::Due(kind) | Self::Outcome(kind, _) => {
                matches!(kind, Event | Wait | Approval | Delivery | Run | Hold | Execution)
            }
            Self::Label(_) => false,
        }
    }

    fn partition(&self, shard: u8) -> String {
        match self {
            Self::All(kind) => format!("{kind}#{shard}"),
            Self::Due(kind) => format!("{kind}#due#{shard}"),
            Self::Outcome(kind, word) => format!("{kind}#{word}#{shard}"),
            Self::Label(hash) => hash.clone(),
        }
    }
}

/// One partition's share of a sequence: the sort keys that are a prefix and then a position.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Strand {
    pub index: Option<Index>,
    pub partition: String,
    pub prefix: String,
}

impl Strand {
    pub fn key(&self, position: &Position) -> Key {
        Key { partition: self.partition.clone(), sort: format!("{}{}", self.prefix, position.0) }
    }

    pub fn position(&self, sort: &str) -> Position {
        Position(sort.get(self.prefix.len()..).unwrap_or_default().to_owned())
    }

    pub fn range(&self, span: &Span, limit: usize) -> Range {
        let (after, before) = (self.key(&span.after).sort, self.key(&span.before).sort);
        Range {
            partition: self.partition.clone(),
            after,
            before,
            descending: span.descending,
            limit,
        }
    }
}

/// The part of a sequence that is still to be read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Span {
    pub after: Position,
    pub before: Position,
    pub descending: bool,
}

impl Span {
    pub fn oldest_first(from: Stamp, to: Stamp) -> Self {
        Self { after: Position::before(from), before: Position::after(to), descending: false }
    }

    pub fn all() -> Self {
        Self::oldest_first(Stamp(0), Stamp::NEVER)
    }

    pub fn newest_first() -> Self {
        Self { descending: true, ..Self::all() }
    }

    pub fn pass(&mut self, position: Position) {
        *(if self.descending { &mut self.before } else { &mut self.after }) = position;
    }
}

impl Engine {
    pub(crate) fn shard_of(&self, position: &Position) -> u8 {
        let sum = position
            .0
            .bytes()
            .fold(0_u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
        (sum.wrapping_mul(0x9e37_79b9) >> 24) as u8 % self.ports.store.shards()
    }

    pub(crate) fn place(&self, shelf: &Shelf, position: &Position) -> Key {
        let shard = if shelf.is_sharded() { self.shard_of(position) } else { 0 };
        Key { partition: shelf.partition(shard), sort: position.0.clone() }
    }

    pub(crate) fn strands(&self, shelf: &Shelf) -> Vec<Strand> {
        let shards = if shelf.is_sharded() { self.ports.store.shards() } else { 1 };
        let strand = |shard| Strand {
            index: Some(shelf.index()),
            partition: shelf.partition(shard),
            prefix: String::new(),
        };
        (0..shards).map(strand).collect()
    }

    /// The first `limit` positions of the strands together. Fewer means that there are no more.
    pub(crate) async fn positions(
        &self,
        strands: &[Strand],
        span: &Span,
        limit: usize,
    ) -> Result<Vec<Position>> {
        if span.after >= span.before {
            return Ok(Vec::new());
        }
        let read = async |strand: &Strand| -> Result<Vec<Position>> {
            let range = strand.range(span, limit);
            Ok(match strand.index {
                Some(index) => self
                    .ports
                    .store
                    .query_index(index, &range)
                    .await?
                    .into_iter()
                    .map(Position)
                    .collect(),
                None => self
                    .ports
                    .store
                    .query(&range)
                    .await?
                    .iter()
                    .map(|item| strand.position(&item.key.sort))
                    .collect(),
            })
        };
        let mut reads = Vec::with_capacity(strands.len());
        for strand in strands {
            reads.push(read(strand));
        }
        let mut merged: Vec<_> = try_join_all(reads).await?.into_iter().flatten().collect();
        merged.sort_unstable_by(
            |left, right| if span.descending { right.cmp(left) } else { left.cmp(right) },
        );
        merged.dedup();
        merged.truncate(limit);
        Ok(merged)
    }
}
