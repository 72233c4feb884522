//! What an ADMIN does with deliveries: read, list and retry them.

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use waitpoint_validation::action::DeliveryStatus;
use waitpoint_validation::list::{BulkRetry, DeliveryQuery};
use waitpoint_validation::{Choice, Stamp};

use super::{Cause, Delivery};
use crate::access::Permission;
use crate::background::Chore;
use crate::operations::Deed;
use crate::storage::{Shelf, Span, Stored, Wake};
use crate::{Caller, Engine, Error, Kind, Page, Result};

const REVIVED_PER_SLICE: usize = 50;
/// A bulk retry does this much before it answers, and leaves the rest to a job.
const SLICES_BEFORE_ANSWERING: usize = 20;

/// The part of a bulk retry that is still to be done.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Revival {
    status: DeliveryStatus,
    created: (Stamp, Stamp),
    asked_at: Stamp,
    span: Span,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Retried {
    pub retried: usize,
    /// More are being retried in the background.
    pub continuing: bool,
}

impl Delivery {
    /// Starts a new round of retries. A person has looked at it, so it also starts a new chain.
    fn revive(&mut self, now: Stamp) {
        (self.status, self.moves_at, self.round) =
            (DeliveryStatus::Pending, now, (now, self.attempts));
        self.leased_until = None;
        self.letter.cause = Cause::root(&self.id);
    }
}

impl Engine {
    pub async fn delivery(&self, caller: &Caller, id: &str) -> Result<Delivery> {
        caller.require(Permission::Administer)?;
        Ok(self.find::<Delivery>(id).await?.record)
    }

    pub async fn deliveries(
        &self,
        caller: &Caller,
        query: &DeliveryQuery,
    ) -> Result<Page<Delivery>> {
        caller.require(Permission::Administer)?;
        let source = match query.status {
            Some(DeliveryStatus::Pending) => self.open_records::<Delivery>().await?,
            Some(DeliveryStatus::Dead) => self.shelved(&shelf_of(DeliveryStatus::Dead)),
            _ => self.shelved(&Shelf::All(Kind::Delivery)),
        };
        self.page(&source, &query.paging, |_, delivery: &Delivery| {
            query.status.is_none_or(|status| status == delivery.status)
        })
        .await
    }

    pub async fn retry_delivery(&self, caller: &Caller, id: &str) -> Result<Delivery> {
        caller.require(Permission::Administer)?;
        loop {
            let mut delivery = self.find::<Delivery>(id).await?;
            if delivery.status == DeliveryStatus::Delivered {
                return Err(Error::Closed("the delivery has already been DELIVERED".to_owned()));
            }
            delivery.revive(self.now());
            let note = self.audit_write(caller, Deed::Retried, &delivery.id, None);
            if self.replace_with(&mut delivery, Wake::Yes, vec![note]).await? {
                return Ok(delivery.record);
            }
        }
    }

    pub async fn retry_deliveries(&self, caller: &Caller, request: &BulkRetry) -> Result<Retried> {
        caller.require(Permission::Administer)?;
        let created = (
            request.since.map_or(Stamp(0), |at| at.stamp()),
            request.until.map_or(Stamp::NEVER, |at| at.stamp()),
        );
        // Dead deliveries are shelved by age, and pending ones by when they are due.
        let span = if request.status == DeliveryStatus::Dead {
            Span::oldest_first(created.0, created.1)
        } else {
            Span::all()
        };
        let mut rest = Revival { status: request.status, created, asked_at: self.now(), span };
        let note = self.audit_write(
            caller,
            Deed::Retried,
            "deliveries",
            Some(format!("all {}", request.status)),
        );
        self.commit(vec![note]).await?;
        let mut retried = 0;
        for _ in 0..SLICES_BEFORE_ANSWERING {
            let (revived, more) = self.revive_slice(rest).await?;
            retried += revived;
            let Some(more) = more else { return Ok(Retried { retried, continuing: false }) };
            rest = more;
        }
        self.start_job(&format!("retry {}", self.random()), Chore::Revive(rest)).await?;
        Ok(Retried { retried, continuing: true })
    }

    pub(crate) async fn revive_slice(&self, mut rest: Revival) -> Result<(usize, Option<Revival>)> {
        let positions = self
            .positions(&[shelf_of(rest.status).strand()], &rest.span, REVIVED_PER_SLICE)
            .await?;

        let chosen = |delivery: &Stored<Delivery>| {
            let (since, until) = rest.created;
            delivery.status == rest.status
                && (since..=until).contains(&delivery.created_at)
                && delivery.round.0 < rest.asked_at
        };
        let revive = |mut delivery: Stored<Delivery>| async move {
            delivery.revive(self.now());
            self.replace(&mut delivery, Wake::Yes).await
        };
        let found = self.load_at(&positions).await?.into_iter().filter_map(|(_, found)| found);
        let reviving: Vec<_> = found.filter(chosen).map(revive).collect();
        let revived = try_join_all(reviving).await?.into_iter().filter(|done| *done).count();
        Ok((revived, rest.span.goes_on_after(&positions, REVIVED_PER_SLICE).then_some(rest)))
    }
}

fn shelf_of(status: DeliveryStatus) -> Shelf {
    match status {
        DeliveryStatus::Pending => Shelf::Due(Kind::Delivery),
        ended => Shelf::Outcome(Kind::Delivery, ended.word()),
    }
}
