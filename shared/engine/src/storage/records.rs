//! Records as items: one each, keyed by id, with a JSON body.

use std::ops::{Deref, DerefMut};

use serde::Serialize;
use serde::de::DeserializeOwned;
use waitpoint_validation::Stamp;

use super::{Position, Shelf};
use crate::ports::{Condition, Index, Item, Key, Tag, Write};
use crate::{Engine, Error, Id, Kind, Result};

/// The version of the stored format. An item from a later one is refused, never guessed at.
pub const FORMAT: u32 = 1;

/// No request is still between its pointers and its record after this long.
pub(crate) const LITTER_AGE: std::time::Duration = std::time::Duration::from_secs(86_400);

const RECORD_SORT: &str = "#";

pub trait Record: Serialize + DeserializeOwned + Send + Sync {
    const KIND: Kind;

    fn id(&self) -> &Id;

    fn filing(&self) -> Filing {
        Filing::default()
    }

    /// How much of what it shows is stored in other records.
    fn bytes_elsewhere(&self) -> usize {
        0
    }
}

/// Where a record can be found besides by its id, and for how long.
#[derive(Default)]
pub struct Filing {
    /// Its place in its kind's list, if it is in one.
    pub listed_at: Option<Stamp>,
    /// When it next needs attention. Whatever is open is filed so, if need be under `Stamp::NEVER`.
    pub due: Option<Stamp>,
    /// An unusual outcome, which gets a list of its own once nothing is due.
    pub outcome: Option<&'static str>,
    pub label: Option<Shelf>,
    /// When its retention began.
    pub kept_from: Option<Stamp>,
}

impl Filing {
    pub fn listed_at(at: Stamp) -> Self {
        Self { listed_at: Some(at), ..Self::default() }
    }

    pub fn kept_from(at: Stamp) -> Self {
        Self { kept_from: Some(at), ..Self::default() }
    }

    pub fn due(at: Stamp) -> Self {
        Self { due: Some(at), ..Self::default() }
    }
}

/// Whether a write goes into the change feed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wake {
    Yes,
    No,
}

/// A record, and the write that it was read from.
#[derive(Debug, Clone)]
pub(crate) struct Stored<R> {
    pub record: R,
    pub tag: Tag,
}

/// The condition that a record is still as a read found it, or still missing.
pub(crate) fn as_read<R>(found: Option<&Stored<R>>) -> Condition {
    found.map_or(Condition::Absent, |found| Condition::Tagged(found.tag))
}

impl<R> Deref for Stored<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.record
    }
}

impl<R> DerefMut for Stored<R> {
    fn deref_mut(&mut self) -> &mut R {
        &mut self.record
    }
}

pub(crate) fn key_of(id: &Id) -> Key {
    Key { partition: id.to_string(), sort: RECORD_SORT.to_owned() }
}

pub(crate) fn decode<T: DeserializeOwned>(item: &Item) -> Result<T> {
    let name = &item.key.partition;
    if item.format > FORMAT {
        return Err(Error::Internal(format!(
            "{name} is stored in format {}; upgrade Waitpoint to read it",
            item.format
        )));
    }
    // The parser's own message could quote a payload or a secret.
    serde_json::from_str(&item.body)
        .map_err(|error| Error::Internal(format!("{name} is damaged at byte {}", error.column())))
}

/// When a record next needs attention, if it does.
pub(crate) fn due_at(item: &Item) -> Option<Stamp> {
    let place = item.indexed[Index::State as usize]
        .as_ref()
        .filter(|place| Shelf::is_due(&place.partition))?;
    Some(Position::parse(&place.sort)?.stamp())
}

/// A record's place in its kind's list.
pub(crate) fn listed_at(item: &Item) -> Option<Position> {
    Position::parse(&item.indexed[Index::List as usize].as_ref()?.sort)
}

pub(crate) fn stored<R: Record>(item: &Item) -> Result<Stored<R>> {
    Ok(Stored { record: decode(item)?, tag: item.tag })
}

impl Engine {
    /// An item that only points to a record, or marks a fact.
    pub(crate) fn pointer(
        &self,
        key: Key,
        body: &impl Serialize,
        kept_from: Option<Stamp>,
    ) -> Item {
        Item {
            key,
            tag: Tag(self.random()),
            format: FORMAT,
            body: serde_json::to_string(body).expect("stored types have only text keys"),
            expires: kept_from.map(|from| (from + self.settings.retention).seconds() + 1),
            wakes: false,
            indexed: [None, None, None],
        }
    }

    pub(crate) fn item<R: Record>(&self, record: &R, wake: Wake) -> Item {
        let (id, filing) = (record.id(), record.filing());
        let place = |shelf: Shelf, at| self.place(&shelf, &Position::new(at, id));
        let by_age = |shelf| filing.listed_at.map(|at| place(shelf, at));
        let state = match (filing.due, filing.outcome) {
            (Some(due), _) => Some(place(Shelf::Due(R::KIND), due)),
            (None, outcome) => outcome.and_then(|word| by_age(Shelf::Outcome(R::KIND, word))),
        };
        let indexed = [by_age(Shelf::All(R::KIND)), state, filing.label.and_then(by_age)];
        Item {
            wakes: wake == Wake::Yes,
            indexed,
            ..self.pointer(key_of(id), record, filing.kept_from)
        }
    }

    /// A write of a record, for a transaction.
    pub(crate) fn put<R: Record>(&self, record: &R, wake: Wake, condition: Condition) -> Write {
        Write::Put(self.item(record, wake), condition)
    }
}

/// Writes a `Record` impl's `KIND` and `id`, for a type with an `id` field.
macro_rules! identified {
    ($kind:expr) => {
        const KIND: $crate::Kind = $kind;

        fn id(&self) -> &$crate::Id {
            &self.id
        }
    };
}
pub(crate) use identified;
