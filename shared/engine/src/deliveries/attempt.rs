//! One attempt at a delivery, and what its result means for the next.

use std::time::Duration;

use waitpoint_validation::action::{DeliveryStatus, Provider, Target};
use waitpoint_validation::{Json, Stamp};

use super::{Author, Delivery, parcel};
use crate::ports::{Content, Parcel, SEND_TIMEOUT, SendError};
use crate::runs::Run;
use crate::storage::{Stored, Wake};
use crate::{Engine, Error, Result};

const RETRY_PERIOD: Duration = Duration::from_secs(3 * 86_400);
const SLOWEST_RETRY: Duration = Duration::from_secs(3600);
const LEASE: Duration = SEND_TIMEOUT.saturating_add(Duration::from_secs(15));
const ERROR_CHARS: usize = 500;

impl Delivery {
    /// `chance` spreads the retries of deliveries that failed together.
    fn record(&mut self, result: Result<(), SendError>, now: Stamp, chance: u64) {
        let (began, earlier) = self.round;
        self.attempts += 1;
        (self.moves_at, self.leased_until) = (now, None);
        let (status, error) = match result {
            Ok(()) => (DeliveryStatus::Delivered, None),
            Err(SendError::Retry(error)) if now < began + RETRY_PERIOD => {
                let delay = SLOWEST_RETRY
                    .min(Duration::from_secs(1 << (self.attempts - earlier - 1).min(12)));
                self.moves_at =
                    (now + delay + delay * (chance % 100) as u32 / 1000).min(began + RETRY_PERIOD);
                (DeliveryStatus::Pending, Some(error))
            }
            Err(SendError::Retry(error) | SendError::Permanent(error)) => {
                (DeliveryStatus::Dead, Some(error))
            }
        };
        self.status = status;
        self.last_error = error.map(|error| error.chars().take(ERROR_CHARS).collect());
    }
}

impl From<Error> for SendError {
    fn from(error: Error) -> Self {
        if !error.is_transient() {
            return Self::Permanent(error.to_string());
        }
        // The cause may name tables and files, and whoever reads the record sees its deliveries.
        tracing::error!(%error, "a delivery could not be attempted");
        Self::Retry("Waitpoint could not attempt it; its log has the cause".to_owned())
    }
}

impl Engine {
    pub(crate) async fn attempt(&self, mut delivery: Stored<Delivery>) -> Result<()> {
        // Several timers may exist for one delivery. The lease keeps them from all sending it.
        if self.settings.shared_store {
            let now = self.now();
            if delivery.leased_until.is_some_and(|until| now < until) {
                return Ok(());
            }
            delivery.leased_until = Some(now + LEASE);
            if !self.replace(&mut delivery, Wake::No).await? {
                return Ok(());
            }
        }
        let result = self.send(&delivery).await;
        loop {
            delivery.record(result.clone(), self.now(), self.random());
            let wakes = delivery.status == DeliveryStatus::Pending || delivery.step.is_some();
            if self.replace(&mut delivery, if wakes { Wake::Yes } else { Wake::No }).await? {
                break;
            }
            delivery = self.find(&delivery.id).await?;
            // Somebody asked for a retry meanwhile. Only a success makes that needless.
            if result.is_err() || delivery.status == DeliveryStatus::Delivered {
                return Ok(());
            }
        }
        if delivery.status == DeliveryStatus::Dead {
            tracing::warn!(delivery = %delivery.id, error = delivery.last_error, "a delivery is dead");
        }
        Ok(())
    }

    /// A step's message is not retried once the step has ended, unless a person has asked for that.
    async fn is_abandoned(&self, delivery: &Delivery) -> Result<bool> {
        let Some(step) = delivery.step.filter(|_| delivery.attempts > 0 && delivery.round.1 == 0)
        else {
            return Ok(false);
        };
        let run = self.load::<Run>(delivery.source()).await?;
        Ok(run.is_none_or(|run| run.body.steps[step].ended_at.is_some()))
    }

    async fn send(&self, delivery: &Delivery) -> Result<(), SendError> {
        let letter = &delivery.letter;
        if delivery.attempts == 0
            && let Some(reason) = self.loop_limit(&letter.cause).await?
        {
            return Err(SendError::Permanent(reason));
        }
        if self.is_abandoned(delivery).await? {
            return Err(SendError::Permanent("its task ended before it could be sent".to_owned()));
        }
        self.check_author(delivery).await?;
        let mut message = letter.message.clone();
        if let Author::Approver(approver) = &letter.author {
            let mut data = message.data.to_value();
            data["link"] = self.approval_link(&letter.source, approver).await?.into();
            message.data = Json::of(&data);
        }
        if let Some(step) = message.lacks_steps {
            message.data = self.full_step_data(&letter.source, step).await?;
        }
        let content = match &delivery.action.target {
            Target::Publish(event) => {
                return Ok(self.publish_for(delivery, &message, &event.clone().into()).await?);
            }
            Target::RunTask { task, input } => {
                return Ok(self.run_for(delivery, &message, task, input.as_ref()).await?);
            }
            Target::Sink { sink } if delivery.step.is_some() => Content::Sink {
                sink: sink.clone(),
                group: letter.source.to_string(),
                body: message.data.text().to_owned(),
            },
            outward => parcel::content(&delivery.id, outward, &message, self.now())
                .map_err(SendError::Permanent)?,
        };
        if let Content::Sink { sink, body, .. } = &content
            && sink.provider == Provider::Conductor
        {
            return Ok(self.publish_message(delivery, sink, body).await?);
        }
        // The outside world must never hear of an outcome that a crash could still undo.
        self.sync().await?;
        self.sender()?.send(Parcel { id: delivery.id.clone(), content }).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_services_own_fault_is_retried_and_not_shown() {
        let error = SendError::from(Error::Unavailable("table prod-7 is full".to_owned()));
        assert!(matches!(error, SendError::Retry(shown) if !shown.contains("prod-7")));
    }
}
