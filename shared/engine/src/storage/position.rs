//! Places in time order, and spans between two of them.

use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;

use crate::Id;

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

    /// For text that the store holds as one.
    pub(super) fn of_sort(text: &str) -> Self {
        Self(text.to_owned())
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

/// The part of a sequence that is still to be read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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

    /// The first `limit` different positions, in this span's order.
    pub fn first(&self, mut positions: Vec<Position>, limit: usize) -> Vec<Position> {
        positions.sort_unstable();
        positions.dedup();
        if self.descending {
            positions.reverse();
        }
        positions.truncate(limit);
        positions
    }

    pub fn pass(&mut self, position: Position) {
        *(if self.descending { &mut self.before } else { &mut self.after }) = position;
    }

    /// Passes what a read of up to `limit` gave. `false` if that was all, so that nothing is left.
    pub fn goes_on_after(&mut self, read: &[Position], limit: usize) -> bool {
        let Some(last) = read.get(limit - 1) else { return false };
        self.pass(last.clone());
        true
    }
}
