//! Actions that stay inside Waitpoint. The delivery's id names what each makes, so it takes effect once.

use serde_json::{Value, json};
use waitpoint_validation::action::Sink;
use waitpoint_validation::conductor::MESSAGE_CODE;
use waitpoint_validation::event::NewEvent;
use waitpoint_validation::task::NewRun;
use waitpoint_validation::template::Renderer;
use waitpoint_validation::{Json, Request};

use super::{Author, Delivery, Message};
use crate::access::{Permission, is_left_to_data};
use crate::accounts::is_definition;
use crate::events::{Event, Origin};
use crate::tasks::Start;
use crate::{Engine, Error, Result};

impl Engine {
    pub(super) async fn publish_for(
        &self,
        delivery: &Delivery,
        message: &Message,
        template: &Value,
    ) -> Result<()> {
        let data = message.data.to_value();
        let mut request = NewEvent::from_json(&Json::of(&Renderer::new(&data).request(template)?))?;
        let author = self.act_for(&delivery.letter.author).await?;
        author.require(Permission::UseCode(&request.event_code))?;
        if let Author::Definition(requester) = &delivery.letter.author
            && is_left_to_data(&template["eventCode"])
        {
            self.vet_choosers(&request.event_code, requester, &data["event"]).await?;
        }
        let inbound = match &request.inbound_event_id {
            Some(named) => self.inbound_event(&author, Some(named)).await?,
            None => Event::from_view(&data["event"]),
        };
        request.inbound_event_id = inbound.as_ref().map(|event| event.id.to_string());
        let origin = Origin {
            by: &author.id,
            cause: Some(delivery.letter.cause.clone()),
            once: Some(&delivery.id),
            inbound,
        };
        self.publish_from(origin, request).await.map(drop)
    }

    /// A code that data chose must be open to those who gave the data, unless it is the event's own.
    async fn vet_choosers(&self, code: &str, requester: &str, event: &Value) -> Result<()> {
        if event["eventCode"] == code {
            return Ok(());
        }
        for chooser in [requester, event["publishedBy"].as_str().unwrap_or(requester)] {
            if !is_definition(chooser) {
                self.act_as(chooser, "action").await?.require(Permission::UseCode(code))?;
            }
        }
        Ok(())
    }

    /// A `conductor` sink has no broker behind it: its message becomes an event.
    pub(super) async fn publish_message(
        &self,
        delivery: &Delivery,
        sink: &Sink,
        body: &str,
    ) -> Result<()> {
        let letter = &delivery.letter;
        // No request may name the reserved code, so it is set once the rest has been checked.
        let mut fields = json!({"eventCode": "reserved", "businessKey": sink, "correlationKey": letter.source, "idempotencyKey": delivery.id});
        fields["payload"] = Json::parse(body.as_bytes())?.to_value();
        let mut request = NewEvent::from_json(&Json::of(&fields))?;
        request.event_code = MESSAGE_CODE.parse().map_err(Error::Internal)?;
        let by = self.act_for(&letter.author).await?.id;
        let origin =
            Origin { by: &by, cause: Some(letter.cause.clone()), once: None, inbound: None };
        self.publish_from(origin, request).await.map(drop)
    }

    pub(super) async fn run_for(
        &self,
        delivery: &Delivery,
        message: &Message,
        task: &str,
        input: Option<&Json>,
    ) -> Result<()> {
        let data = message.data.to_value();
        let author = self.act_for(&delivery.letter.author).await?;
        let (mut request, inbound) =
            (NewRun::filled_in(input, &data)?, Event::from_view(&data["event"]));
        request.inbound_event_id = inbound.as_ref().map(|event| event.id.to_string());
        let start =
            Start { request, inbound, cause: Some(delivery.letter.cause.clone()), firing: None };
        let owner = matches!(delivery.letter.author, Author::Account(_)).then_some(&author);
        self.start_once(&author.id, owner, &delivery.id, task, start).await.map(drop)
    }
}
