//! Channels: where events and those who wait for them meet.
//!
//! A channel is an event code with a business key, with a correlation key, or alone. An event
//! leaves a log entry in each of its channels; a wait subscribes to the most selective one.

use serde::{Deserialize, Serialize};

use waitpoint_validation::event::NewEvent;
use waitpoint_validation::matching::Match;

use super::{Position, Strand};
use crate::id::digest;
use crate::ports::{Key, Range};
use crate::{Engine, Result};

const LOG: &str = "l";
pub(crate) const SUBSCRIPTIONS: &str = "s";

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
        Strand::in_table(partition, prefix)
    }

    pub fn subscriptions(&self) -> Strand {
        self.section(SUBSCRIPTIONS)
    }

    pub fn has_key(&self) -> bool {
        self.key.is_some()
    }

    /// Every event of a code passes through its unkeyed channel, so that log is sharded.
    pub fn log(&self) -> Strand {
        Strand { sharded: !self.has_key(), ..self.section(LOG) }
    }
}

fn partition_of(key: &str) -> String {
    format!("key#{}", digest(&[key]))
}

/// The closed waits of a key that have neither a subscription nor an entry in an index.
pub(crate) fn past_waits(key: &str) -> Strand {
    Strand::in_table(partition_of(key), "w#".to_owned())
}

impl Engine {
    pub(crate) fn log_key(&self, channel: &Channel, position: &Position) -> Key {
        self.key_in(&channel.log(), position)
    }

    pub(crate) async fn logs_of_key(&self, kind: KeyKind, key: &str) -> Result<Vec<Strand>> {
        self.sections_of_key(key, LOG, Some(kind)).await
    }

    /// One section of each of a key's channels that has any entry in it. It jumps from code to
    /// code, so a long history costs nothing.
    pub(crate) async fn sections_of_key(
        &self,
        key: &str,
        name: &str,
        kind: Option<KeyKind>,
    ) -> Result<Vec<Strand>> {
        const STRIDE: usize = 32;
        let section = format!("{name}#{}", String::from_iter(kind.map(KeyKind::letter)));
        let partition = partition_of(key);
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
                strands.push(Strand::in_table(range.partition.clone(), prefix));
            }
            strands.dedup();
            if entries.len() < STRIDE {
                return Ok(strands);
            }
        }
    }
}
