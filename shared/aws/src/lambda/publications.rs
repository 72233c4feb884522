//! Requests to publish, as they come without HTTP: bare, from EventBridge, or through SNS and SQS.

use serde_json::json;
use waitpoint_validation::event::{Batch, NewEvent};
use waitpoint_validation::limits::{KEY_CHARS, LARGE_BODY_BYTES, SOURCE_CHARS};
use waitpoint_validation::{Field, Fields, Invalid, Request, cloud_event};

use super::invocation::top_level;

pub(crate) enum Publication {
    One(Box<NewEvent>),
    Batch(Vec<Result<NewEvent, Invalid>>),
}

impl Publication {
    pub(crate) fn parse(body: &[u8]) -> Result<Self, Invalid> {
        let fields = top_level(body);
        let event = if fields.contains_key("detail-type") {
            Fields::parse(body, bus_event)??
        } else if fields.contains_key("events") && !fields.contains_key("specversion") {
            return Batch::parse(body).map(|Batch(events)| Self::Batch(events));
        } else {
            cloud_event::publication(|_| None, body)?
        };
        Ok(Self::One(Box::new(event)))
    }
}

/// The events in an SQS message, all valid. Each has an idempotency key, because the message may
/// come again; the innermost id is used, since SNS and EventBridge can repeat themselves too.
pub(crate) fn in_message(message_id: &str, body: &str) -> Result<Vec<NewEvent>, Invalid> {
    let fields = top_level(body.as_bytes());
    let (id, body) = if fields.contains_key("TopicArn") && fields.contains_key("Message") {
        Fields::parse(body.as_bytes(), notification)?
    } else {
        (message_id.to_owned(), body.to_owned())
    };
    let keyed = |mut event: NewEvent, key: String| {
        if key.chars().count() > KEY_CHARS {
            return Err(Invalid::field("messageId", "is too long to be an idempotency key"));
        }
        event.idempotency_key.get_or_insert(key);
        Ok(event)
    };
    match Publication::parse(body.as_bytes())? {
        Publication::One(event) => Ok(vec![keyed(*event, id)?]),
        Publication::Batch(events) => (events.into_iter().enumerate())
            .map(|(at, event)| {
                let event = event.map_err(|it| it.renamed(|field| format!("events[{at}].{field}")));
                keyed(event?, format!("{id}:{at}"))
            })
            .collect(),
    }
}

/// The id and the message in an SNS envelope.
fn notification(fields: &mut Fields) -> (String, String) {
    fields.ignore_rest();
    let id = fields.get("MessageId").required().key();
    let message = fields.get("Message").required().text(LARGE_BODY_BYTES);
    (id.unwrap_or_default(), message.unwrap_or_default())
}

fn bus_event(fields: &mut Fields) -> Result<NewEvent, Invalid> {
    fields.ignore_rest();
    let (id, detail) = (fields.get("id").required().key(), fields.get("detail").required());
    let own = detail.object(|detail| {
        if detail.has("eventCode") {
            return Some(NewEvent::read(detail));
        }
        detail.ignore_rest();
        None
    });
    let mut event = own.flatten().map_or_else(|| foreign_event(fields, &detail), Ok)?;
    event.idempotency_key = event.idempotency_key.or(id);
    Ok(event)
}

/// An event whose sender knows nothing of Waitpoint.
fn foreign_event(fields: &mut Fields, detail: &Field) -> Result<NewEvent, Invalid> {
    let detail_type = fields.get("detail-type").required().key().unwrap_or_default();
    let source = fields.get("source").required().key().unwrap_or_default();
    let request = json!({
        "eventCode": detail_type.chars().map(in_code).collect::<String>(),
        "sourceType": "eventbridge",
        // EventBridge allows a longer source than an event has room for.
        "sourceName": source.chars().take(SOURCE_CHARS).collect::<String>(),
    });
    let mut event = NewEvent::parse(request.to_string().as_bytes())
        .map_err(|invalid| invalid.renamed(|_| "detail-type".to_owned()))?;
    event.occurred_at = fields.get("time").parsed();
    event.payload = detail.payload();
    Ok(event)
}

fn in_code(character: char) -> char {
    match character {
        'A'..='Z' | 'a'..='z' | '0'..='9' | '.' | '_' | ':' | '-' => character,
        ' ' | '/' => '.',
        _ => '-',
    }
}
