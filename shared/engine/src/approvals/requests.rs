//! What callers do with approvals: ask, decide, read, list and cancel.

use std::time::Duration;

use waitpoint_validation::Name;
use waitpoint_validation::account::{Account, Role};
use waitpoint_validation::approval::{ApprovalStatus, NewApproval, Vote};
use waitpoint_validation::list::ApprovalQuery;

use super::{Approval, Asking, Decision, approver_shelf};
use crate::access::Permission;
use crate::definitions::Definition;
use crate::operations::Deed;
use crate::storage::{Stored, Wake};
use crate::tracked::Shown;
use crate::{Caller, Engine, Error, Page, Result};

impl Engine {
    pub async fn ask(&self, caller: &Caller, request: NewApproval) -> Result<Shown<Asking>> {
        caller.require(Permission::Operate)?;
        caller.vet_actions(&self.settings, "notify", &request.notify)?;
        let id = request.idempotency_key.as_ref().map(|key| Approval::id_from(&[&caller.id, key]));
        let (draft, refusal) =
            self.draft_approval(request, |body| self.draft(&caller.id, id, body)).await?;
        let (approval, is_new) = self.create(draft, refusal).await?;
        Ok(Shown { duplicate: !is_new, ..self.show(approval.record).await? })
    }

    /// A new approval, and the reason why it could never be given, if there is one.
    pub(crate) async fn draft_approval(
        &self,
        request: NewApproval,
        draft: impl FnOnce(Asking) -> Approval,
    ) -> Result<(Approval, Option<Error>)> {
        let accounts = self.accounts_named(&request.allowed_operator_ids).await?;
        let accounts: Vec<_> =
            accounts.iter().map(|account| account.as_ref().map(|account| &account.spec)).collect();
        let unannounced = accounts.iter().flatten().any(|account| !account.notify.is_empty());
        let timeout = request.timeout_seconds.map(Duration::from_secs);
        let mut draft = draft(Asking {
            request,
            task: None,
            decisions: Vec::new(),
            unannounced,
            announcements: Vec::new(),
        });
        draft.deadline = timeout.map(|timeout| draft.created_at + timeout);
        let refusal = draft.check_approvers(&accounts).err().map(Error::from);
        Ok((draft, refusal))
    }

    pub(super) async fn accounts_named(
        &self,
        names: &[Name],
    ) -> Result<Vec<Option<Definition<Account>>>> {
        futures::future::try_join_all(
            names.iter().map(|name| self.defined(name)).collect::<Vec<_>>(),
        )
        .await
    }

    pub async fn decide_approval(
        &self,
        caller: &Caller,
        id: &str,
        vote: &Vote,
    ) -> Result<Shown<Asking>> {
        loop {
            let mut approval = self.find::<Approval>(id).await?;
            // The account is read here, since a session or the built-in admin's key may be older news.
            self.act_as(&caller.id, &caller.via).await?.require(Permission::Decide(&approval))?;
            let decided_at = self.now();
            // This clock is past the deadline, but the approval times out only once every clock is.
            if let Some(deadline) =
                approval.deadline.filter(|deadline| approval.is_open() && decided_at > *deadline)
            {
                self.outlast(deadline).await;
                self.expire_approval(approval).await?;
                continue;
            }
            let (operator_id, via) = (caller.id.clone(), caller.via.clone());
            let counted = approval.count(Decision {
                operator_id,
                decision: vote.decision,
                comment: vote.comment.clone(),
                decided_at,
                via,
            })?;
            let note = self.audit_write(
                caller,
                Deed::Decided,
                &approval.id,
                Some(vote.decision.to_string()),
            );
            if !counted || self.replace_with(&mut approval, Wake::Yes, vec![note]).await? {
                return self.show(approval.record).await;
            }
        }
    }

    pub async fn approval(
        &self,
        caller: &Caller,
        id: &str,
        patience: Duration,
    ) -> Result<Shown<Asking>> {
        let approval = self.find::<Approval>(id).await?;
        caller.require(Permission::ReadApproval(&approval))?;
        self.show(self.watch(approval, patience, |overdue| self.expire_approval(overdue)).await?)
            .await
    }

    pub async fn approvals(
        &self,
        caller: &Caller,
        query: &ApprovalQuery,
    ) -> Result<Page<Shown<Asking>>> {
        let own = (caller.account.role == Role::Approver).then_some(&caller.id);
        let label = query.approver.as_ref().or(own).map(|approver| approver_shelf(approver));
        let source = self.by_status_or::<Asking>(query.status, label).await?;
        let page = self.page(&source, &query.paging, |_, approval: &Approval| {
            query.status.is_none_or(|status| status == approval.status)
                && query.approver.as_ref().is_none_or(|approver| approval.body.lists(approver))
                && caller.may(Permission::ReadApproval(approval))
        });
        self.show_page(page.await?).await
    }

    pub async fn cancel_approval(&self, caller: &Caller, id: &str) -> Result<Shown<Asking>> {
        let approval = self.find::<Approval>(id).await?;
        caller.require(Permission::Cancel { owner: approval.owner() })?;
        let approval = self.end_approval(approval, Some(ApprovalStatus::Cancelled)).await?;
        self.confirm_cancelled(caller, &approval, ApprovalStatus::Cancelled).await?;
        self.show(approval.record).await
    }

    pub(super) async fn expire_approval(
        &self,
        approval: Stored<Approval>,
    ) -> Result<Stored<Approval>> {
        self.end_approval(approval, None).await
    }

    /// Times an open approval out if it is overdue, and otherwise closes it as `status`, if given.
    pub(crate) async fn end_approval(
        &self,
        mut approval: Stored<Approval>,
        status: Option<ApprovalStatus>,
    ) -> Result<Stored<Approval>> {
        while approval.is_open() {
            let now = self.now();
            let overdue = approval.is_overdue(self, now);
            let Some(status) = overdue.then_some(ApprovalStatus::TimedOut).or(status) else {
                break;
            };
            approval.close(status, now);
            if !self.replace(&mut approval, Wake::Yes).await? {
                approval = self.find(&approval.id).await?;
            }
        }
        Ok(approval)
    }
}
