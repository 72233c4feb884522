//! The audit trail: who changed, decided, cancelled or retried what, with which key, and when.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use waitpoint_validation::list::Paging;
use waitpoint_validation::{Choice, Name, Stamp, choice};

use crate::access::Permission;
use crate::ports::{Condition, Write};
use crate::storage::{Filing, Record, Shelf, Wake, identified};
use crate::tracked::{Body, Tracked};
use crate::{Caller, Engine, Id, Kind, Page, Result};

/// Questions about who did something come long after the thing itself has expired.
const KEPT_LONGER: Duration = Duration::from_secs(365 * 86_400);

choice! {
    pub enum Deed {
        Saved = "SAVED",
        Deleted = "DELETED",
        Published = "PUBLISHED",
        IssuedKey = "KEY_ISSUED",
        RevokedKey = "KEY_REVOKED",
        Decided = "DECIDED",
        Updated = "TASK_UPDATED",
        Cancelled = "CANCELLED",
        Retried = "RETRIED",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AuditEntry {
    id: Id,
    pub at: Stamp,
    pub account: Name,
    pub via: String,
    pub deed: Deed,
    subject: String,
    pub detail: Option<String>,
}

impl Record for AuditEntry {
    identified!(Kind::Audit);

    fn filing(&self) -> Filing {
        Filing {
            listed_at: Some(self.at),
            kept_from: Some(self.at + KEPT_LONGER),
            ..Filing::default()
        }
    }
}

impl AuditEntry {
    /// What kind of thing it was done to, and that thing's name or id.
    pub fn subject(&self) -> (&'static str, &str) {
        let (kind, name) = self.subject.split_once('_').unwrap_or_default();
        match Kind::from_word(kind) {
            Some(kind @ (Kind::Wait | Kind::Approval | Kind::Run | Kind::Delivery)) => {
                (kind.noun(), &self.subject)
            }
            Some(kind) => (kind.noun(), name),
            None => (Kind::Delivery.noun(), &self.subject),
        }
    }

    pub fn view(&self) -> Value {
        let (kind, target) = self.subject();
        json!({
            "id": self.id,
            "at": self.at.to_string(),
            "account": self.account,
            "via": self.via,
            "action": self.deed,
            "kind": kind,
            "target": target,
            "detail": self.detail,
        })
    }
}

impl Engine {
    fn audit_entry(
        &self,
        caller: &Caller,
        deed: Deed,
        subject: &str,
        detail: Option<String>,
    ) -> AuditEntry {
        let (at, account, via) = (self.now(), caller.id.clone(), caller.via.clone());
        AuditEntry {
            id: Id::fresh(Kind::Audit, at, self.random()),
            at,
            account,
            via,
            deed,
            subject: subject.to_owned(),
            detail,
        }
    }

    /// An entry, to be committed in one transaction with the change that it tells of.
    pub(crate) fn audit_write(
        &self,
        caller: &Caller,
        deed: Deed,
        subject: &str,
        detail: Option<String>,
    ) -> Write {
        self.put(&self.audit_entry(caller, deed, subject, detail), Wake::No, Condition::Always)
    }

    /// Ends a cancel request: it fails if the record closed another way. The stream may be what
    /// finishes a cancel, so its entry is written afterwards, once, and before the answer.
    pub(crate) async fn confirm_cancelled<B: Body>(
        &self,
        caller: &Caller,
        closed: &Tracked<B>,
        cancelled: B::Status,
    ) -> Result<()> {
        if closed.status != cancelled {
            return Err(closed.already_closed());
        }
        let id = Id::derived(Kind::Audit, &[closed.position().as_str()]);
        self.insert(
            AuditEntry { id, ..self.audit_entry(caller, Deed::Cancelled, &closed.id, None) },
            Wake::No,
        )
        .await
        .map(drop)
    }

    pub async fn audit(&self, caller: &Caller, paging: &Paging) -> Result<Page<AuditEntry>> {
        caller.require(Permission::Administer)?;
        self.page(&self.shelved(&Shelf::All(Kind::Audit)), paging, |_, _| true).await
    }
}
