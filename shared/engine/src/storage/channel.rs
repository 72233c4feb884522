//! Channels: where events and those who wait for them meet.
//!
//! A channel is an event code with a business key, with a correlation key, or alone. An event
//! leaves a log entry in each of its channels; a wait subscribes to the most selective one.

use serde::{Deserialize, Serialize};

use waitpoint_validation::event::NewEvent;
use waitpoint_validation::matching::Match;

use super::sequence::{Position, Strand};
use crate::id::digest;
use crate::ports::{Key, Range};
use crate::{Engine, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum KeyKind {
    Business,
    Correlation,
}

impl KeyKind {
    pub fn of(self, event: &NewEvent) -> Option<&str> {
        match self {
            Self::Business => event.business_key.as_deref(),
            Self::Correlation => event.correlation_key.as_deref(),
        }
    }

    fn letter(self) -> char {
        match self {
            Self::Business => 'b',
            Self::Correlation => 'c',
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Channel {
    /// An event code, or a sign that no code holds and then a definition's name.
    code: String,
    /// The key is hashed, so that any text makes a short, plain partition key.
    key: Option<(KeyKind, String)>,
}

impl Channel {
    /// The channels of a code and its keys, the most selective first.
    pub fn all(code: &str, business: Option<&str>, correlation: Option<&str>) -> Vec<Self> {
        let keys = [(KeyKind::Business, business), (KeyKind::Correlation, correlation)];
        let keyed = keys
            .into_iter()
            .filter_map(|(kind, key)| Some((kind, digest(&[key.filter(|key| !key.is_empty())?]))));
        keyed.map(Some).chain([None]).map(|key| Self { code: code.to_owned(), key }).collect()
    }

    /// A definition's own channel for one key, or for events without it.
    pub fn of_definition(signed_name: &str, key: Option<(KeyKind, &str)>) -> Self {
        Self { code: signed_name.to_owned(), key: key.map(|(kind, key)| (kind, digest(&[key]))) }
    }

    pub fn definition_name(&self) -> &str {
        &self.code[1..]
    }

    pub fn of_event(event: &NewEvent) -> Vec<Self> {
        Self::all(
            &event.event_code,
            event.business_key.as_deref(),
            event.correlation_key.as_deref(),
        )
    }

    pub fn of_match(wanted: &Match) -> Self {
        Self::all(
            &wanted.event_code,
            wanted.business_key.as_deref(),
            wanted.correlation_key.as_deref(),
        )
        .swap_remove(0)
    }

    /// The part of this channel that holds one sort of entry.
    pub fn section(&self, name: &str) -> Strand {
        let (partition, prefix) = match &self.key {
            Some((kind, hash)) => {
                (format!("key#{hash}"), format!("{name}#{}#{}#", kind.letter(), self.code))
            }
            None => (format!("code#{}", self.code), format!("{name}#")),
        };
        Strand { index: None, partition, prefix }
    }

    pub fn subscriptions(&self) -> Strand {
        self.section("s")
    }

    /// Every event of a code passes through its unkeyed channel, so that log is sharded.
    fn log(&self, shard: u8) -> Strand {
        let mut strand = self.section("l");
        if self.key.is_none() {
            strand.partition = format!("{}#{shard}", strand.partition);
        }
        strand
    }
}

impl Engine {
    pub(crate) fn log_key(&self, channel: &Channel, position: &Position) -> Key {
        channel.log(self.shard_of(position)).key(position)
    }

    pub(crate) fn log_of(&self, channel: &Channel) -> Vec<Strand> {
        let shards = if channel.key.is_some() { 1 } else { self.ports.store.shards() };
        (0..shards).map(|shard| channel.log(shard)).collect()
    }

    /// The logs of every code that has had an event with this key. It jumps from code to code, so
    /// a long history costs nothing.
    pub(crate) async fn logs_of_key(&self, kind: KeyKind, key: &str) -> Result<Vec<Strand>> {
        const STRIDE: usize = 32;
        let (partition, section) =
            (format!("key#{}", digest(&[key])), format!("l#{}#", kind.letter()));
        let mut range = Range {
            partition,
            after: section.clone(),
            before: format!("{section}~"),
            descending: false,
            limit: STRIDE,
        };
        let mut strands: Vec<Strand> = Vec::new();
        loop {
            let entries = self.ports.store.query(&range).await?;
            for entry in &entries {
                let prefix: String = entry.key.sort.split_inclusive('#').take(3).collect();
                range.after = format!("{prefix}~");
                strands.push(Strand { index: None, partition: range.partition.clone(), prefix });
            }
            strands.dedup();
            if entries.len() < STRIDE {
                return Ok(strands);
            }
        }
    }
}
