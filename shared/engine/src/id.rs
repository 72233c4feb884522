//! Ids. Each begins with its record's kind, and is that record's partition key.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use waitpoint_validation::{Choice, Stamp, choice};

use crate::{Error, Result};

choice! {
    pub enum Kind {
        Event = "evt",
        Wait = "wait",
        Approval = "apr",
        Delivery = "dlv",
        Run = "run",
        Hold = "held",
        Account = "account",
        Hook = "hook",
        FileResource = "resource",
        Probe = "probe",
        Task = "task",
        Workflow = "workflow",
        EventSource = "source",
        TimeoutHandler = "handler",
        ConductorWorkflow = "cworkflow",
        EventHandler = "chandler",
        Execution = "exec",
        Inbox = "inbox",
        Step = "step",
        Plan = "plan",
        Part = "part",
        Schedule = "schedule",
        Audit = "audit",
        Job = "job",
        SetAside = "aside",
        Pulse = "pulse",
        Marker = "mark",
    }
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Event => "event",
            Self::Approval => "approval",
            Self::Delivery => "delivery",
            Self::FileResource => "file resource",
            Self::EventSource => "event source",
            Self::TimeoutHandler => "timeout handler",
            Self::ConductorWorkflow => "Conductor workflow",
            Self::EventHandler => "event handler",
            Self::Step => "task",
            other => other.word(),
        }
    }

    pub(crate) fn not_found(self, name: &str) -> Error {
        let name: String = name.chars().take(140).collect();
        Error::NotFound(format!(
            "there is no {} {name:?}; check its spelling, and that it has not expired",
            self.noun()
        ))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Id(String);

impl Id {
    /// Its stamp keeps records of one age together in the embedded store.
    pub(crate) fn fresh(kind: Kind, stamp: Stamp, nonce: u64) -> Self {
        Self(format!("{kind}_{:014x}{nonce:016x}", stamp.0))
    }

    /// The same parts always give the same id, which is what makes a repeat find the first record.
    pub(crate) fn derived(kind: Kind, parts: &[&str]) -> Self {
        Self::named(kind, &digest(parts))
    }

    pub(crate) fn named(kind: Kind, name: &str) -> Self {
        Self(format!("{kind}_{name}"))
    }

    /// Reads an id from outside. Text that no id could be gives `None`.
    pub fn parse(text: &str) -> Option<Self> {
        let plain = text.len() <= 160
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._:@-".contains(&byte));
        Some(Self(text.to_owned())).filter(|id| plain && id.kind().is_some())
    }

    pub(crate) fn of_kind(kind: Kind, text: &str) -> Result<Self> {
        let id = Self::parse(text).ok_or_else(|| kind.not_found(text))?;
        match id.kind() {
            Some(own) if own == kind => Ok(id),
            Some(
                other @ (Kind::Event | Kind::Wait | Kind::Approval | Kind::Run | Kind::Delivery),
            ) => {
                let (wanted, other) = (kind.noun(), other.noun());
                let article = if other.starts_with(['a', 'e']) { "an" } else { "a" };
                Err(Error::NotFound(format!(
                    "there is no {wanted} {id}; that is {article} {other}'s id"
                )))
            }
            _ => Err(kind.not_found(text)),
        }
    }

    pub fn kind(&self) -> Option<Kind> {
        Kind::from_word(self.0.split_once('_')?.0)
    }

    /// What follows the kind.
    pub(crate) fn name(&self) -> &str {
        self.0.split_once('_').map_or("", |(_, name)| name)
    }
}

impl Deref for Id {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// 128 bits in hex. Each part's length is hashed too, so that no two lists give the same input.
pub(crate) fn digest(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    hex::encode(&hasher.finalize()[..16])
}
