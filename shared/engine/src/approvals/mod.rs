//! Approvals: waits that people's decisions close.

mod announce;
mod links;
mod quorum;
mod requests;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use waitpoint_validation::action::Action;
use waitpoint_validation::approval::{ApprovalStatus, NewApproval, Verdict};
use waitpoint_validation::json::to_value;
use waitpoint_validation::text::unmasked;
use waitpoint_validation::{Name, Stamp};

use crate::storage::Shelf;
use crate::tracked::{Body, Tracked, distinct};
use crate::{Id, Kind};

pub type Approval = Tracked<Asking>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Asking {
    pub request: NewApproval,
    pub decisions: Vec<Decision>,
    /// The task whose run asked for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) task: Option<Name>,
    /// Some approver has `notify` actions that are still to be started.
    unannounced: bool,
    announcements: Vec<Id>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision<Time = Stamp> {
    pub operator_id: Name,
    pub decision: Verdict,
    pub comment: Option<String>,
    pub decided_at: Time,
    pub via: String,
}

impl Asking {
    pub fn lists(&self, account: &Name) -> bool {
        self.request.allowed_operator_ids.contains(account)
    }

    pub fn decision_of(&self, account: &Name) -> Option<&Decision> {
        self.decisions.iter().find(|decision| decision.operator_id == *account)
    }

    /// What a page calls it.
    pub fn title(&self) -> String {
        unmasked(self.request.summary.as_deref().unwrap_or("Approval request"))
    }

    fn public_request(&self) -> NewApproval {
        let mut request = self.request.clone();
        request.notify.clear();
        request
    }
}

fn approver_shelf(account: &str) -> Shelf {
    Shelf::label("approver", account)
}

impl Body for Asking {
    const KIND: Kind = Kind::Approval;
    type Status = ApprovalStatus;

    fn notify(&self) -> &[Action] {
        &self.request.notify
    }

    fn request(&self) -> Value {
        to_value(&self.public_request())
    }

    fn labels(&self) -> Vec<Shelf> {
        let keys =
            [&self.request.business_key, &self.request.correlation_key].into_iter().flatten();
        let approvers =
            self.request.allowed_operator_ids.iter().map(|account| approver_shelf(account));
        distinct(keys.map(|key| Shelf::key(key)).chain(approvers))
    }

    fn view(approval: &Approval) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct View<'a> {
            #[serde(flatten)]
            request: NewApproval,
            requested_by: &'a str,
            #[serde(skip_serializing_if = "Option::is_none")]
            run_id: Option<&'a Id>,
            decisions: Vec<Decision<String>>,
        }
        let shown = |Decision { operator_id, decision, comment, decided_at, via }: Decision| {
            Decision { operator_id, decision, comment, decided_at: decided_at.to_string(), via }
        };
        let decisions = approval.body.decisions.iter().cloned().map(shown).collect();
        View {
            request: approval.body.public_request(),
            requested_by: &approval.created_by,
            run_id: approval.parent.as_ref(),
            decisions,
        }
    }

    fn attention(approval: &Approval) -> Option<Stamp> {
        if approval.body.unannounced { Some(approval.created_at) } else { approval.deadline }
    }

    fn earlier_deliveries(&self) -> Vec<Id> {
        self.announcements.clone()
    }
}
