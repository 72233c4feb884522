//! What callers do with events: publish one, or a batch.

use serde::Serialize;
use waitpoint_validation::Name;
use waitpoint_validation::event::NewEvent;

use super::{Event, EventView};
use crate::access::Permission;
use crate::deliveries::Cause;
use crate::{Caller, Engine, Error, Result};

/// Why a publication stored nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    Duplicate,
    Suppressed,
}

#[derive(Debug, Clone)]
pub struct Published {
    pub event: Event,
    pub repeat: Option<Repeat>,
}

impl Published {
    pub fn view(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct View<'a> {
            #[serde(flatten)]
            event: EventView<'a>,
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            duplicate: bool,
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            suppressed: bool,
        }
        let is = |repeat| self.repeat == Some(repeat);
        View {
            event: self.event.view(),
            duplicate: is(Repeat::Duplicate),
            suppressed: is(Repeat::Suppressed),
        }
    }
}

/// Where a publication comes from.
pub(crate) struct Origin<'a> {
    pub by: &'a Name,
    pub cause: Option<Cause>,
    /// Stands in for an idempotency key, so that work which is run again publishes once.
    pub once: Option<&'a str>,
    /// The event that the request's `inboundEventId` names.
    pub inbound: Option<Event>,
}

impl Engine {
    pub async fn publish(&self, caller: &Caller, request: NewEvent) -> Result<Published> {
        let origin = self.origin_of(caller, &request).await?;
        self.publish_from(origin, request).await
    }

    /// Of two events the earlier in the list wins a wait. Settling knows that only if each is stamped
    /// after the one before it is stored, so nothing here may overlap.
    pub async fn publish_all(
        &self,
        caller: &Caller,
        requests: Vec<Result<NewEvent>>,
    ) -> Vec<Result<Published>> {
        let (began, mut results) = (self.now(), Vec::with_capacity(requests.len()));
        for request in requests {
            let store = async {
                let request = request?;
                let origin = self.origin_of(caller, &request).await?;
                Ok(self.store_event(origin, request, Some(began)).await?.0)
            };
            results.push(store.await);
        }
        if let Some(latest) =
            results.iter().flatten().map(|published: &Published| published.event.received_at).max()
        {
            self.outlast(latest).await;
        }
        results
    }

    pub(crate) async fn publish_from(
        &self,
        origin: Origin<'_>,
        request: NewEvent,
    ) -> Result<Published> {
        let (published, offers) = self.store_event(origin, request, None).await?;
        self.outlast(published.event.received_at).await;
        // The stream does this too, and is the guarantee; so a failure here costs only time.
        if let Err(error) = self.offer(&published.event, offers).await {
            tracing::warn!(event = %published.event.id, %error, "left an event's waits to the stream");
        }
        Ok(published)
    }

    async fn origin_of<'a>(&self, caller: &'a Caller, request: &NewEvent) -> Result<Origin<'a>> {
        caller.require(Permission::UseCode(&request.event_code))?;
        let inbound = self.inbound_event(caller, request.inbound_event_id.as_deref()).await?;
        Ok(Origin { by: &caller.id, cause: None, once: None, inbound })
    }

    pub(crate) async fn inbound_event(
        &self,
        caller: &Caller,
        id: Option<&str>,
    ) -> Result<Option<Event>> {
        let Some(id) = id else { return Ok(None) };
        match self.event(caller, id).await {
            Err(Error::NotFound(_)) => {
                Err(Error::invalid("inboundEventId", "names no event; it may have expired"))
            }
            found => found.map(Some),
        }
    }
}
