//! The sequences that the indexes hold.

use super::Strand;
use crate::Kind;
use crate::id::digest;
use crate::ports::Index;

/// A sequence in an index.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Shelf {
    All(Kind),
    Due(Kind),
    Outcome(Kind, &'static str),
    /// The hash of a business or correlation key.
    Key(String),
    /// The hash of a name that the records have in common.
    Label(String),
}

impl Shelf {
    /// Records with this business or correlation key.
    pub fn key(key: &str) -> Self {
        Self::Key(digest(&["key", key]))
    }

    pub fn label(what: &str, text: &str) -> Self {
        Self::Label(digest(&[what, text]))
    }

    pub fn is_due(partition: &str) -> bool {
        partition.split('#').nth(1) == Some("due")
    }

    fn index(&self) -> Index {
        match self {
            Self::All(_) => Index::List,
            Self::Due(_) | Self::Outcome(..) => Index::State,
            Self::Key(_) | Self::Label(_) => Index::Key,
        }
    }

    /// Every shard costs a query in each list and each sweep, so only what can be busy has several.
    fn is_sharded(&self) -> bool {
        use Kind::{Approval, Delivery, Event, Execution, Hold, Run, Wait};
        match self {
            Self::All(kind) | Self::Due(kind) | Self::Outcome(kind, _) => {
                matches!(kind, Event | Wait | Approval | Delivery | Run | Hold | Execution)
            }
            Self::Label(_) => true,
            Self::Key(_) => false,
        }
    }

    pub fn strand(&self) -> Strand {
        let partition = match self {
            Self::All(kind) => kind.to_string(),
            Self::Due(kind) => format!("{kind}#due"),
            Self::Outcome(kind, word) => format!("{kind}#{word}"),
            Self::Key(hash) | Self::Label(hash) => hash.clone(),
        };
        Strand {
            index: Some(self.index()),
            partition,
            prefix: String::new(),
            sharded: self.is_sharded(),
        }
    }
}
