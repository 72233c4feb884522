//! Sequences in time order that are spread over several partitions, and reading them as one.

use futures::future::try_join_all;

use super::{Position, Shelf, Span};
use crate::ports::{Index, Key, Range};
use crate::{Engine, Result};

/// A sequence: the sort keys that are a prefix and then a position.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Strand {
    pub index: Option<Index>,
    pub partition: String,
    pub prefix: String,
    /// It lies in several partitions, each with a number after this name.
    pub sharded: bool,
}

impl Strand {
    pub fn in_table(partition: String, prefix: String) -> Self {
        Self { index: None, partition, prefix, sharded: false }
    }

    fn shard(&self, number: u8) -> Self {
        let partition = format!("{}#{number}", self.partition);
        Self { index: self.index, partition, prefix: self.prefix.clone(), sharded: false }
    }

    pub fn key(&self, position: &Position) -> Key {
        Key {
            partition: self.partition.clone(),
            sort: format!("{}{}", self.prefix, position.as_str()),
        }
    }

    pub fn position(&self, sort: &str) -> Position {
        Position::of_sort(sort.get(self.prefix.len()..).unwrap_or_default())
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

impl Engine {
    /// Where to write an entry of any strand, sharded or not.
    pub(super) fn key_in(&self, strand: &Strand, position: &Position) -> Key {
        if !strand.sharded {
            return strand.key(position);
        }
        let sum = position
            .as_str()
            .bytes()
            .fold(0_u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
        let number = (sum.wrapping_mul(0x9e37_79b9) >> 16) % u32::from(self.shards_written());
        strand.shard(number as u8).key(position)
    }

    pub(crate) fn place(&self, shelf: &Shelf, position: &Position) -> Key {
        self.key_in(&shelf.strand(), position)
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
        let any_sharded = strands.iter().any(|strand| strand.sharded);
        let shards = if any_sharded { self.shards_read().await? } else { 1 };
        let mut reads = Vec::with_capacity(strands.len());
        for strand in strands {
            if strand.sharded {
                reads.extend(
                    (0..shards).map(|number| self.read_part(strand.shard(number), span, limit)),
                );
            } else {
                reads.push(self.read_part(strand.clone(), span, limit));
            }
        }
        Ok(span.first(try_join_all(reads).await?.concat(), limit))
    }

    async fn read_part(&self, part: Strand, span: &Span, limit: usize) -> Result<Vec<Position>> {
        let (store, range) = (&self.ports.store, part.range(span, limit));
        let sorts = match part.index {
            Some(index) => store.query_index(index, &range).await?,
            None => store.query(&range).await?.into_iter().map(|item| item.key.sort).collect(),
        };
        Ok(sorts.iter().map(|sort| part.position(sort)).collect())
    }
}
