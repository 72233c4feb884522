//! What callers do with waits: register, read, list and cancel.

use std::time::Duration;

use waitpoint_validation::Stamp;
use waitpoint_validation::limits::TIMEOUT_SECONDS;
use waitpoint_validation::list::WaitQuery;
use waitpoint_validation::matching::Match;
use waitpoint_validation::wait::{NewWait, WaitStatus};

use super::{Prompt, Wait, Waiting};
use crate::access::Permission;

use crate::tracked::Shown;
use crate::{Caller, Engine, Error, Page, Result};

/// How many slices of a long window a cancel reads before it leaves the rest to the stream.
const CANCEL_SLICES: usize = 20;

impl Engine {
    pub async fn register(&self, caller: &Caller, mut request: NewWait) -> Result<Shown<Waiting>> {
        self.bind_source(&mut request).await?;
        request
            .matches()
            .try_for_each(|wanted| caller.require(Permission::UseCode(&wanted.event_code)))?;
        caller.vet_actions(&self.settings, "notify", &request.notify)?;
        let id = request.idempotency_key.as_ref().map(|key| Wait::id_from(&[&caller.id, key]));
        let code_bound = request.event_source.is_some() && !caller.may(Permission::UseEveryCode);
        let mut draft = self.draft(&caller.id, id, Waiting { code_bound, ..Waiting::new(request) });
        let refusal = self
            .deadline_of(&draft.body.request, draft.created_at)
            .map(|deadline| draft.deadline = deadline)
            .err();
        draft.body.self_listed = draft.can_list_itself(self.settings.retention);
        let (mut wait, is_new) = self.create(draft, refusal).await?;
        // Only an event that is being published at this moment can close any other new wait.
        let may_be_decided = !is_new
            || wait.body.request.lookback_seconds > 0
            || wait.body.request.event_source.is_some();
        // The wait is stored, and its record's wake-up settles it too; so a failure here is no failure.
        if may_be_decided && let Ok(settled) = self.settle(wait.clone(), Prompt::Look).await {
            wait = settled;
        }
        self.outlast(wait.created_at).await;
        Ok(Shown { duplicate: !is_new, ..self.show(wait.record).await? })
    }

    /// The deadline of a wait that begins at `start`. It also checks what only the engine can.
    pub(crate) fn deadline_of(&self, request: &NewWait, start: Stamp) -> Result<Option<Stamp>> {
        self.check_lookback("lookbackSeconds", request.lookback_seconds)?;
        let after = |seconds| start + Duration::from_secs(seconds);
        let deadline =
            request.timeout_seconds.map(after).or(request.deadline_at.map(|at| at.stamp()));
        if deadline.is_some_and(|deadline| deadline <= start || deadline > after(TIMEOUT_SECONDS)) {
            return Err(Error::invalid(
                "deadlineAt",
                format!("must be in the next 10 years; it is now {start}"),
            ));
        }
        Ok(deadline)
    }

    pub(crate) fn check_lookback(&self, field: &str, seconds: u64) -> Result<()> {
        let retention = self.settings.retention.as_secs();
        if seconds > retention {
            Err(Error::invalid(
                field,
                format!("is longer than events are kept: at most {retention}"),
            ))
        } else {
            Ok(())
        }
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
        let wait = self.watch(wait, patience, |overdue| self.settle(overdue, Prompt::Look)).await?;
        // Meanwhile it may have claimed an event of another code.
        caller.require(Permission::ReadWait(&wait))?;
        self.show(wait).await
    }

    pub async fn waits(&self, caller: &Caller, query: &WaitQuery) -> Result<Page<Shown<Waiting>>> {
        let key = query.business_key.as_ref().or(query.correlation_key.as_ref());
        let source = match key {
            Some(key) => self.with_key(key, Vec::new()).await?,
            None => self.by_status::<Waiting>(query.status).await?,
        };
        let fits = |wanted: &Match| {
            query.event_code.as_ref().is_none_or(|code| *code == wanted.event_code)
                && (query.business_key.is_none() || query.business_key == wanted.business_key)
                && (query.correlation_key.is_none()
                    || query.correlation_key == wanted.correlation_key)
        };
        let page = self.page(&source, &query.paging, |position, wait: &Wait| {
            (key.is_none() || wait.is_listed_at(position))
                && query.status.is_none_or(|status| status == wait.status)
                && wait.body.request.matches().any(fits)
                && caller.may(Permission::ReadWait(wait))
        });
        self.show_page(page.await?).await
    }

    pub async fn cancel_wait(&self, caller: &Caller, id: &str) -> Result<Shown<Waiting>> {
        let mut wait = self.find::<Wait>(id).await?;
        caller.require(Permission::ReadWait(&wait))?;
        caller.require(Permission::Cancel { owner: wait.owner() })?;
        for _ in 0..CANCEL_SLICES {
            wait = self.settle(wait, Prompt::Cancel).await?;
            if !wait.is_open() {
                self.confirm_cancelled(caller, &wait, WaitStatus::Cancelled).await?;
                return self.show(wait.record).await;
            }
        }
        Err(Error::Unavailable(
            "the wait will be cancelled once its long window of events has been checked".to_owned(),
        ))
    }
}
