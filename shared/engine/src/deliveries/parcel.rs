//! Turns a message into exactly what an outward action sends. Pure.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};
use waitpoint_validation::action::{Target, Webhook, signing_key};
use waitpoint_validation::template::{Renderer, as_text};
use waitpoint_validation::{Json, Stamp};

use super::{Message, mail};
use crate::Id;
use crate::hooks::standard_signature;
use crate::id::digest;
use crate::ports::{Content, Failure};

/// Step Functions' limit on a failure's cause.
const CAUSE_BYTES: usize = 32_768;
const URL_ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

impl Message {
    fn envelope(&self) -> String {
        #[derive(Serialize)]
        struct Envelope<'a> {
            r#type: &'a str,
            timestamp: String,
            data: &'a Json,
        }
        Json::of(&Envelope { r#type: &self.kind, timestamp: self.at.to_string(), data: &self.data })
            .text()
            .to_owned()
    }

    /// The template filled in, or the whole message if there is none.
    fn body(&self, field: &str, template: Option<&Json>) -> Result<String, String> {
        let Some(template) = template else { return Ok(self.envelope()) };
        let filled = Renderer::new(&self.data.to_value()).json(template);
        filled.map(|json| json.text().to_owned()).map_err(|reason| format!("{field} {reason}"))
    }

    /// What a paused execution is told: the data, or the name of an error that it can catch.
    fn result(&self) -> Result<String, Failure> {
        let error = match self.kind.rsplit('.').next() {
            Some("timed_out") => "TimedOut",
            Some("rejected") => "Rejected",
            Some("cancelled") => "Cancelled",
            Some("failed") => "Failed",
            _ => return Ok(self.data.text().to_owned()),
        };
        let mut cause = self.data.text().to_owned();
        if cause.len() > CAUSE_BYTES {
            let data = self.data.to_value();
            cause = json!({"id": data["id"], "status": data["status"]}).to_string();
        }
        Err(Failure { error: format!("Waitpoint.{error}"), cause })
    }

    /// Messages about one business key keep their order in a FIFO queue; others need not wait for them.
    fn group(&self, id: &Id) -> String {
        let data = self.data.to_value();
        let key = [&data["businessKey"], &data["event"]["businessKey"]]
            .into_iter()
            .find_map(Value::as_str);
        key.map_or_else(|| id.to_string(), |key| digest(&[key]))
    }
}

pub(super) fn content(
    id: &Id,
    target: &Target,
    message: &Message,
    now: Stamp,
) -> Result<Content, String> {
    Ok(match target.clone() {
        Target::Webhook(webhook) => request(id, &webhook, message, now)?,
        Target::Sink { sink } => {
            Content::Sink { sink, group: message.group(id), body: message.envelope() }
        }
        Target::StepFunctions { task_token } => {
            Content::TaskResult { task_token, result: message.result() }
        }
        Target::LambdaCallback { callback_id } => {
            Content::CallbackResult { callback_id, result: message.result() }
        }
        Target::EventBridge { bus } => {
            // PutEvents has no place for an id, so the detail carries it.
            let detail = format!(r#"{{"id":"{id}",{}"#, &message.envelope()[1..]);
            Content::BusEvent { bus, detail_type: message.kind.clone(), detail }
        }
        Target::Lambda { function_arn, input } => {
            Content::Invocation { function_arn, payload: message.body("input", input.as_ref())? }
        }
        Target::StartExecution { state_machine_arn, input } => {
            Content::Execution { state_machine_arn, input: message.body("input", input.as_ref())? }
        }
        Target::Email { to } => {
            let (subject, text) = mail::compose(&message.kind, &message.data.to_value());
            Content::Mail { to, subject, text }
        }
        Target::Publish(_) | Target::RunTask { .. } => {
            return Err(format!("{} is not sent anywhere", target.kind()));
        }
    })
}

fn request(id: &Id, webhook: &Webhook, message: &Message, now: Stamp) -> Result<Content, String> {
    let templated =
        webhook.url.contains("${") || webhook.headers.values().any(|value| value.contains("${"));
    let data = if templated { message.data.to_value() } else { Value::Null };
    let mut renderer = Renderer::new(&data);
    let url = renderer.text(&webhook.url, url_part).map_err(|reason| format!("url {reason}"))?;
    let body = message.body("body", webhook.body.as_ref())?;
    let timestamp = now.seconds().to_string();
    let mut headers = Vec::new();
    if !webhook.headers.keys().any(|name| name.eq_ignore_ascii_case("content-type")) {
        headers.push(("content-type".to_owned(), "application/json".to_owned()));
    }
    for (name, value) in &webhook.headers {
        let one_line = |_: &str, value: &Value| Ok(as_text(value).replace(char::is_control, " "));
        headers.push((
            name.clone(),
            renderer.text(value, one_line).map_err(|reason| format!("a header {reason}"))?,
        ));
    }
    if let Some(secret) = &webhook.secret {
        let signature = standard_signature(&signing_key(secret)?, id, &timestamp, body.as_bytes());
        headers.push((
            "webhook-signature".to_owned(),
            format!("v1,{}", BASE64_STANDARD.encode(signature)),
        ));
    }
    headers.extend([
        ("webhook-id".to_owned(), id.to_string()),
        ("webhook-timestamp".to_owned(), timestamp),
    ]);
    Ok(Content::Webhook { url, headers, body })
}

/// A value stays one segment or one parameter. No escape keeps `..` from climbing the path.
fn url_part(_: &str, value: &Value) -> Result<String, String> {
    match as_text(value).as_str() {
        _ if value.is_null() => Err("has an expression that gave nothing".to_owned()),
        "." | ".." => Err("has an expression that gave only dots".to_owned()),
        text => Ok(utf8_percent_encode(text, URL_ESCAPED).to_string()),
    }
}
