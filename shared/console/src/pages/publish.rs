//! The form that publishes an event by hand.

use maud::html;
use serde_json::Value;
use waitpoint_engine::Kind;
use waitpoint_validation::event::NewEvent;
use waitpoint_validation::json::to_value;
use waitpoint_validation::{Json, Request};

use crate::editors::fields::EVENT;
use crate::form::Form;
use crate::links;
use crate::visit::{Notice, Outcome, Screen, Visit};

pub async fn show(visit: &Visit<'_>) -> Outcome {
    let mut start = Value::Null;
    if let Some(id) = visit.parameter("like") {
        let mut like = visit.engine.event(&visit.caller, &id).await?.request;
        // With these, the copy would count as a repeat of the event itself.
        (like.idempotency_key, like.inbound_event_id, like.occurred_at) = (None, None, None);
        start = to_value(&like);
    }
    page(visit, &Form::of(EVENT, start)).await
}

pub async fn submit(visit: &Visit<'_>) -> Outcome {
    let mut form = Form::posted(EVENT, visit)?;
    if !form.rearrange(visit).await {
        let publish = async {
            let request = NewEvent::from_json(&Json::of(&form.document()?))?;
            visit.engine.publish(&visit.caller, request).await
        };
        match publish.await {
            Ok(published) => {
                let notice = published.repeat.map_or(Notice::Published, |_| Notice::Repeated);
                return notice.show_at(&links::one(Kind::Event, &published.event.id));
            }
            Err(error) => form.refuse(visit, error),
        }
    }
    page(visit, &form).await
}

async fn page(visit: &Visit<'_>, form: &Form) -> Outcome {
    let fields = form.render(visit, &[], &[("save", "Publish")]).await?;
    let content = html! {
        p.lead { "It is a real event: it resumes every wait, and starts every workflow, that it matches." }
        (fields)
    };
    Screen::new("Publish an event", content).status(form.status()).show()
}
