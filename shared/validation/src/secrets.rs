//! Keeps secrets out of answers, and lets a definition be saved again without them.
//!
//! In a definition, each secret is shown as a marker. Sending the marker back means "keep what
//! is stored". A marker is bound to its field and to its webhook's origin, so it cannot be moved
//! to somewhere that would reveal the secret.

use std::collections::HashMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::action::{Action, origin_of};
use crate::{FieldError, Invalid, json};

const MARKER: &str = "<kept:";

/// Actions as a wait, approval or run shows them: with their secrets left out.
pub fn shown(actions: &[Action]) -> Vec<Value> {
    let hide = |action| {
        let mut action = json::to_value(action);
        visit_action(&mut action, "", &mut |secret| {
            *secret.value = if secret.field == "url" { secret.origin.into() } else { Value::Null };
        });
        if let Some(fields) = action.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        action
    };
    actions.iter().map(hide).collect()
}

/// Replaces each secret of a definition by its marker. The salt keeps a weak secret from being guessed.
pub fn mark(definition: &mut Value, salt: u64) {
    visit(definition, "", &mut |secret| *secret.value = secret.marker(salt).into());
}

pub fn may_hold_markers(body: &[u8]) -> bool {
    body.windows(MARKER.len() - 1).any(|window| window == &MARKER.as_bytes()[1..])
}

/// Puts the stored secrets back in place of their markers.
pub fn restore(definition: &mut Value, mut stored: Value, salt: u64) -> Result<(), Invalid> {
    let mut kept = HashMap::new();
    visit(&mut stored, "", &mut |secret| {
        kept.insert(
            (secret.field, secret.origin.to_owned(), secret.marker(salt)),
            secret.value.take(),
        );
    });
    let mut errors = Vec::new();
    visit(definition, "", &mut |secret| {
        let Some(marker) = secret.value.as_str().filter(|text| text.contains(MARKER)) else {
            return;
        };
        match kept.get(&(secret.field, secret.origin.to_owned(), marker.to_owned())) {
            Some(value) => *secret.value = value.clone(),
            None => errors.push(FieldError {
                field: secret.path,
                message: "stands for a secret that is not stored here; give the secret itself"
                    .to_owned(),
            }),
        }
    });
    Invalid::check(errors)
}

struct Secret<'a> {
    path: String,
    field: &'static str,
    origin: &'a str,
    value: &'a mut Value,
}

impl Secret<'_> {
    fn marker(&self, salt: u64) -> String {
        let digest =
            Sha256::digest(format!("{salt} {} {} {}", self.field, self.origin, self.value));
        let marker = format!("{MARKER}{}>", BASE64_URL_SAFE_NO_PAD.encode(&digest[..9]));
        if self.field == "url" { format!("{}/{marker}", self.origin) } else { marker }
    }
}

fn visit(definition: &mut Value, path: &str, each: &mut impl FnMut(Secret)) {
    for (name, value) in definition.as_object_mut().into_iter().flatten() {
        if name == "config" {
            visit(value, "config.", each);
        }
        for (index, item) in value.as_array_mut().into_iter().flatten().enumerate() {
            let path = format!("{path}{name}[{index}]");
            match name.as_str() {
                "secrets" => each(Secret { path, field: "secrets", origin: "", value: item }),
                "notify" | "actions" => visit_action(item, &path, each),
                "steps" => visit(item, &format!("{path}."), each),
                _ => {}
            }
        }
    }
}

fn visit_action(action: &mut Value, path: &str, each: &mut impl FnMut(Secret)) {
    let origin = action["url"].as_str().map(origin_of).unwrap_or_default();
    for field in ["url", "secret", "headers", "taskToken", "callbackId"] {
        if let Some(value) = action.get_mut(field).filter(|value| !value.is_null()) {
            each(Secret { path: format!("{path}.{field}"), field, origin: &origin, value });
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn stored() -> Value {
        let action = json!({"type": "webhook", "url": "https://a.example/T0/B1", "headers": {"x-key": "k1"}});
        json!({"secrets": ["s3cret"], "steps": [{"actions": [action]}]})
    }

    #[test]
    fn markers_hide_secrets_and_bring_them_back() {
        let mut shown = stored();
        mark(&mut shown, 7);
        for secret in ["s3cret", "T0/B1", "x-key"] {
            assert!(!shown.to_string().contains(secret), "{shown}");
        }
        restore(&mut shown, stored(), 7).unwrap();
        assert_eq!(shown, stored());
    }

    #[test]
    fn a_marker_cannot_be_sent_to_another_host() {
        let mut shown = stored();
        mark(&mut shown, 7);
        shown["steps"][0]["actions"][0]["url"] = "https://b.example/".into();
        let refusal = restore(&mut shown, stored(), 7).unwrap_err();
        assert_eq!(refusal.errors()[0].field, "steps[0].actions[0].headers");
    }
}
