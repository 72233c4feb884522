//! What callers do with waits: register, read, list and cancel.

use std::time::Duration;

use waitpoint_validation::Stamp;
use waitpoint_validation::limits::TIMEOUT_SECONDS;
use waitpoint_validation::list::WaitQuery;
use waitpoint_validation::matching::Match;
use waitpoint_validation::wait::{NewWait, WaitStatus};

use super::findings::Findings;
use super::{Prompt, Wait, Waiting};
use crate::access::Permission;
use crate::storage::sequence::Shelf;
use crate::tracked::Shown;
use crate::{Caller, Engine, Error, Page, Result};

/// How many slices of a long window a cancel reads before it leaves the rest to the stream.
const CANCEL_SLICES: usize = 20;

impl Engine {
    pub async fn register(&self, caller: &Caller, request: NewWait) -> Result<Shown<Waiting>> {
        request
            .matches()
            .try_for_each(|wanted| caller.require(Permission::UseCode(&wanted.event_code)))?;
        caller.vet_actions(&self.settings, "notify", &request.notify)?;
        let key = request.idempotency_key.clone();
        let once = key.as_deref().map(|key| [&*caller.id, key]);
        let body = Waiting { request, found: Findings::default(), scan: None };
        let mut draft = self.draft(&caller.id, once.as_ref().map(|parts| &parts[..]), body);
        let refusal = self.set_deadline(&mut draft).err();
        let (mut wait, is_new) = self.create(draft, refusal).await?;
        // The wait is stored, and its record's wake-up settles it too; so a failure here is no failure.
        if let Ok(settled) = self.settle(wait.clone(), Prompt::Look).await {
            wait = settled;
        }
        self.outlast(wait.created_at).await;
        Ok(Shown { duplicate: !is_new, ..self.show(wait.record).await? })
    }

    fn set_deadline(&self, wait: &mut Wait) -> Result<()> {
        let request = &wait.body.request;
        let retention = self.settings.retention.as_secs();
        if request.lookback_seconds > retention {
            return Err(Error::invalid(
                "lookbackSeconds",
                format!("is longer than events are kept: at most {retention}"),
            ));
        }
        let after = |seconds| wait.created_at + Duration::from_secs(seconds);
        let deadline: Option<Stamp> =
            request.timeout_seconds.map(after).or(request.deadline_at.map(|at| at.stamp()));
        if deadline.is_some_and(|deadline| {
            deadline <= wait.created_at || deadline > after(TIMEOUT_SECONDS)
        }) {
            let now = wait.created_at;
            return Err(Error::invalid(
                "deadlineAt",
                format!("must be in the next 10 years; it is now {now}"),
            ));
        }
        wait.deadline = deadline;
        Ok(())
    }

    /// Answers as soon as the wait closes, or with the open wait once `patience` has run out.
    pub async fn wait(
        &self,
        caller: &Caller,
        id: &str,
        patience: Duration,
    ) -> Result<Shown<Waiting>> {
        let wait = self.find::<Wait>(id).await?;
        caller.require(Permission::ReadWait(&wait))?;
        self.show(self.watch(wait, patience, |overdue| self.settle(overdue, Prompt::Look)).await?)
            .await
    }

    pub async fn waits(&self, caller: &Caller, query: &WaitQuery) -> Result<Page<Shown<Waiting>>> {
        let source = match query.business_key.as_ref().or(query.correlation_key.as_ref()) {
            Some(key) => self.shelved(&Shelf::key(key)),
            None => self.by_status::<Waiting>(query.status).await?,
        };
        let fits = |wanted: &Match| {
            query.event_code.as_ref().is_none_or(|code| *code == wanted.event_code)
                && (query.business_key.is_none() || query.business_key == wanted.business_key)
                && (query.correlation_key.is_none()
                    || query.correlation_key == wanted.correlation_key)
        };
        let page = self.page(&source, &query.paging, |_, wait: &Wait| {
            query.status.is_none_or(|status| status == wait.status)
                && wait.body.request.matches().any(fits)
                && caller.may(Permission::ReadWait(wait))
        });
        self.show_page(page.await?).await
    }

    pub async fn cancel_wait(&self, caller: &Caller, id: &str) -> Result<Shown<Waiting>> {
        let mut wait = self.find::<Wait>(id).await?;
        caller.require(Permission::ReadWait(&wait))?;
        caller.require(Permission::Cancel { created_by: &wait.created_by })?;
        for _ in 0..CANCEL_SLICES {
            wait = self.settle(wait, Prompt::Cancel).await?;
            match wait.status {
                WaitStatus::Waiting => {}
                WaitStatus::Cancelled => return self.show(wait.record).await,
                _ => return Err(wait.already_closed()),
            }
        }
        Err(Error::Unavailable(
            "the wait will be cancelled once its long window of events has been checked".to_owned(),
        ))
    }
}
