//! The pure decisions: who counts, and what one more vote does.

use waitpoint_validation::account::Account;
use waitpoint_validation::approval::{ApprovalStatus, Verdict};
use waitpoint_validation::{FieldError, Invalid, Name};

use super::{Approval, Decision};
use crate::{Error, Result};

impl Approval {
    pub fn excludes(&self, account: &Name) -> bool {
        let request = &self.body.request;
        // These names come from other systems, in many of which letter case means nothing.
        let is_behind_it =
            request.on_behalf_of.iter().any(|name| name.eq_ignore_ascii_case(account));
        request.exclude_requester && (*account == self.created_by || is_behind_it)
    }

    /// The listed accounts that are not barred as requesters.
    pub fn eligible(&self) -> impl Iterator<Item = &Name> {
        self.body.request.allowed_operator_ids.iter().filter(|account| !self.excludes(account))
    }

    /// Refuses an approval that could never be given. `accounts` are those that it lists, in order.
    pub(super) fn check_approvers(&self, accounts: &[Option<&Account>]) -> Result<(), Invalid> {
        let request = &self.body.request;
        let fault = |(index, (name, account)): (usize, (&Name, &Option<&Account>))| {
            let reason = match account {
                None => "which is not an account",
                Some(account) if !account.enabled => "which is disabled",
                Some(account) if !account.can_approve => "which does not have canApprove",
                Some(_) => return None,
            };
            Some(FieldError {
                field: format!("allowedOperatorIds[{index}]"),
                message: format!("names {name}, {reason}"),
            })
        };
        Invalid::check(
            request
                .allowed_operator_ids
                .iter()
                .zip(accounts)
                .enumerate()
                .filter_map(fault)
                .collect(),
        )?;
        let (able, needed) = (self.eligible().count(), request.required_approvals);
        if able >= needed {
            return Ok(());
        }
        let barred: Vec<&str> = request
            .allowed_operator_ids
            .iter()
            .filter(|name| self.excludes(name))
            .map(|name| &**name)
            .collect();
        let why = if barred.is_empty() {
            String::new()
        } else {
            format!(", since excludeRequester bars {}", barred.join(", "))
        };
        Err(Invalid::field(
            "requiredApprovals",
            format!("is {needed}, but only {able} of allowedOperatorIds can decide{why}"),
        ))
    }

    /// Counts a vote. Says whether that changed anything: the same vote again does not.
    pub(super) fn count(&mut self, vote: Decision) -> Result<bool> {
        match self.body.decision_of(&vote.operator_id) {
            Some(earlier) if earlier.decision == vote.decision => return Ok(false),
            _ if !self.is_open() => return Err(self.already_closed()),
            Some(Decision { operator_id, decision, .. }) => {
                let status = self.status;
                return Err(Error::Conflict(format!(
                    "{operator_id} has already voted {decision}, and a vote stands; the approval is {status}"
                )));
            }
            None => {}
        }
        let at = vote.decided_at;
        self.body.decisions.push(vote);
        let votes = |verdict| {
            self.body.decisions.iter().filter(|decision| decision.decision == verdict).count()
        };
        let (request, rejections) = (&self.body.request, votes(Verdict::Reject));
        if votes(Verdict::Approve) >= request.required_approvals {
            self.close(ApprovalStatus::Approved, at);
        } else if rejections >= request.required_rejections
            || self.eligible().count() - rejections < request.required_approvals
        {
            self.close(ApprovalStatus::Rejected, at);
        }
        Ok(true)
    }
}
