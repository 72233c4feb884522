//! Storing an event: stamp, write the log entries, then put the event. That put is the commit.

use futures::future::{join, try_join};
use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;
use waitpoint_validation::event::NewEvent;
use waitpoint_validation::json::{first_difference, to_value};

use super::fan_out::Offer;
use super::listeners::Audience;
use super::{Event, Loan, Origin, Published, Repeat};
use crate::ports::{Condition, Item, Outcome};
use crate::storage::{Channel, Filing, Record, Wake, decode, identified};

use crate::{Engine, Error, Id, Kind, Result};

/// Says that an inbound event has led to a publication with one code and pair of keys.
#[derive(Serialize, Deserialize)]
struct Descendant {
    id: Id,
    event: Id,
    at: Stamp,
}

impl Record for Descendant {
    identified!(Kind::Marker);

    fn filing(&self) -> Filing {
        Filing::kept_from(self.at)
    }
}

fn subject(event: &NewEvent) -> [&str; 3] {
    [
        &event.event_code,
        event.business_key.as_deref().unwrap_or(""),
        event.correlation_key.as_deref().unwrap_or(""),
    ]
}

impl Engine {
    /// Also gives a few waits for a new event, which were read beside its writes.
    pub(super) async fn store_event(
        &self,
        origin: Origin<'_>,
        request: NewEvent,
        batch_began: Option<Stamp>,
    ) -> Result<(Published, Vec<Offer>)> {
        let (received_at, nonce) = (self.now(), self.random());
        let id = match (&request.idempotency_key, origin.once) {
            (Some(key), _) => Id::derived(Kind::Event, &[&request.event_code, key]),
            (None, Some(once)) => Id::derived(Kind::Event, &[once]),
            (None, None) => Id::fresh(Kind::Event, received_at, nonce),
        };
        let mut event = Event {
            id,
            intakes: Vec::new(),
            nonce,
            received_at,
            published_by: origin.by.clone(),
            cause: origin.cause,
            loan: Loan::of(&request, received_at, self.settings.retention),
            request,
        };
        let mut descendant = None;
        if let Some(inbound) = origin.inbound {
            let [code, business, correlation] = subject(&event.request);
            let id = Id::derived(Kind::Marker, &[&inbound.id, code, business, correlation]);
            if let Some(published) = self.earlier_publication(&event, inbound, &id).await? {
                return Ok((published, Vec::new()));
            }
            descendant = Some(Descendant { id, event: event.id.clone(), at: received_at });
        }

        let (channels, position) = (Channel::of_event(&event.request), event.position());
        let entry = |channel| self.pointer(self.log_key(channel, &position), &0, Some(received_at));
        let entries: Vec<_> = channels.iter().map(entry).collect();
        let mut written: Vec<_> = entries.iter().map(|entry| entry.key.clone()).collect();
        let ((), Audience { intakes, subscribers }) =
            try_join(self.put_all(entries), self.audience(&event.request, &channels, batch_began))
                .await?;
        event.intakes = intakes;
        let queued = self.intake_entries(&event);
        written.extend(queued.iter().map(|entry| entry.key.clone()));
        self.put_all(queued).await?;

        let (committed, offers) =
            join(self.commit_event(&event, descendant), self.offers(&event, &subscribers)).await;
        let Some(refusal) = committed.transpose() else {
            // The stream reaches the waits that could not be read.
            return Ok((Published { event, repeat: None }, offers.unwrap_or_default()));
        };
        // After a transient error the event may be stored all the same, and then needs its entries.
        if !refusal.as_ref().is_err_and(Error::is_transient) {
            // Left behind, they would only be litter that readers step over until it expires.
            self.delete_all(written).await.ok();
        }
        Ok((refusal?, Vec::new()))
    }

    /// `None` if this attempt's event is now stored; otherwise the event that stood in its way.
    async fn commit_event(
        &self,
        event: &Event,
        mut descendant: Option<Descendant>,
    ) -> Result<Option<Published>> {
        loop {
            let mut writes = vec![self.put(event, Wake::Yes, Condition::Absent)];
            writes.extend(
                descendant.iter().map(|marker| self.put(marker, Wake::No, Condition::Absent)),
            );
            match self.commit(writes).await? {
                Outcome::Refused { position: 0, current: Some(current) } => {
                    return repeated(event, decode(&current)?);
                }
                Outcome::Refused { current: Some(marker), .. } => {
                    if let Some(published) = self.suppressed_by(event, &marker).await? {
                        return Ok(Some(published));
                    }
                    descendant = None;
                }
                _ => return Ok(None),
            }
        }
    }

    async fn earlier_publication(
        &self,
        event: &Event,
        inbound: Event,
        marker: &Id,
    ) -> Result<Option<Published>> {
        match &self.live_items(&[event.id.clone(), marker.clone()]).await?[..] {
            [Some(first), _] => repeated(event, decode(first)?),
            _ if event.request.suppress_same_inbound
                && subject(&inbound.request) == subject(&event.request) =>
            {
                Ok(Some(Published { event: inbound, repeat: Some(Repeat::Suppressed) }))
            }
            [None, Some(marker)] => self.suppressed_by(event, marker).await,
            _ => Ok(None),
        }
    }

    async fn suppressed_by(&self, event: &Event, marker: &Item) -> Result<Option<Published>> {
        let earlier = decode::<Descendant>(marker)?.event;
        if !event.request.suppress_same_inbound || earlier == event.id {
            return Ok(None);
        }
        // A transaction's items can become readable one by one.
        let missing = || {
            Error::Unavailable(
                "an earlier publication from this inbound event is being stored".to_owned(),
            )
        };
        let earlier = self.load::<Event>(&earlier).await?.ok_or_else(missing)?;
        Ok(Some(Published { event: earlier.record, repeat: Some(Repeat::Suppressed) }))
    }
}

/// Judges the record that already has an event's id. `None` if it is this very attempt's.
fn repeated(event: &Event, first: Event) -> Result<Option<Published>> {
    let caused = event.cause.is_some();
    if first.nonce == event.nonce {
        return Ok(None);
    }
    // The engine fills in the inbound event for a task or an action, whose key says "once, whatever caused it".
    let content = |event: &Event| {
        let mut content = to_value(&event.request);
        content["inboundEventId"] =
            if caused { None } else { event.request.inbound_event_id.clone() }.into();
        content
    };
    match first_difference(&content(&first), &content(event)) {
        Some(field) => {
            Err(Error::IdempotencyConflict { id: first.id.to_string(), field: field.to_owned() })
        }
        None => Ok(Some(Published { event: first, repeat: Some(Repeat::Duplicate) })),
    }
}
