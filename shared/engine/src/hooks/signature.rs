//! Each sender's signature scheme. Pure.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;
use waitpoint_validation::Stamp;
use waitpoint_validation::action::signing_key;
use waitpoint_validation::hook::{Hook, Scheme};

use super::Incoming;

const TOLERANCE_SECONDS: u64 = 300;

pub(crate) fn hmac_sha256(key: &[u8], parts: &[&[u8]]) -> [u8; 32] {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    parts.iter().for_each(|part| mac.update(part));
    mac.finalize().into_bytes().into()
}

pub(crate) fn standard_signature(key: &[u8], id: &str, timestamp: &str, body: &[u8]) -> [u8; 32] {
    hmac_sha256(key, &[id.as_bytes(), b".", timestamp.as_bytes(), b".", body])
}

/// Passes if any of the signatures sent was made with any of the secrets, so both sides can rotate.
pub(super) fn verify(hook: &Hook, request: &Incoming, now: Stamp) -> Result<(), &'static str> {
    let (body, secrets) = (request.body, hook.secrets.iter());
    let header =
        |name| request.header(name).ok_or("a header of the hook's signature scheme is missing");
    let (timestamp, sent, expected): (_, Vec<_>, Vec<_>) = match hook.scheme {
        Scheme::Stripe => {
            let parts = header("stripe-signature")?.split(',').map(str::trim);
            let timestamp =
                parts.clone().find_map(|part| part.strip_prefix("t=")).unwrap_or_default();
            let sent = parts.filter_map(|part| hex::decode(part.strip_prefix("v1=")?).ok());
            let sign = |secret: &String| {
                hmac_sha256(secret.as_bytes(), &[timestamp.as_bytes(), b".", body])
            };
            (Some(timestamp), sent.collect(), secrets.map(sign).collect())
        }
        // GitHub signs no time.
        Scheme::Github => {
            let sent = header("x-hub-signature-256")?
                .strip_prefix("sha256=")
                .and_then(|digits| hex::decode(digits).ok());
            (
                None,
                sent.into_iter().collect(),
                secrets.map(|secret| hmac_sha256(secret.as_bytes(), &[body])).collect(),
            )
        }
        Scheme::StandardWebhooks => {
            let (id, timestamp) = (header("webhook-id")?, header("webhook-timestamp")?);
            let sent = header("webhook-signature")?
                .split(' ')
                .filter_map(|part| BASE64_STANDARD.decode(part.strip_prefix("v1,")?).ok());
            let keys = secrets.filter_map(|secret| signing_key(secret).ok());
            (
                Some(timestamp),
                sent.collect(),
                keys.map(|key| standard_signature(&key, id, timestamp, body)).collect(),
            )
        }
    };
    if !sent.iter().any(|sent| expected.iter().any(|expected| expected[..].ct_eq(sent).into())) {
        return Err("the signature does not match the body and the hook's secrets");
    }
    let is_recent = |text: &str| {
        text.parse().is_ok_and(|seconds: u64| seconds.abs_diff(now.seconds()) <= TOLERANCE_SECONDS)
    };
    if timestamp.is_none_or(is_recent) {
        Ok(())
    } else {
        Err("the signature's time is more than 5 minutes from now")
    }
}
