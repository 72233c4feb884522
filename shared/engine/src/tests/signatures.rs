//! Which requests a hook takes as its sender's.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use waitpoint_validation::hook::Hook;

use super::*;
use crate::hooks::Incoming;

const BODY: &str = r#"{"id":"d1"}"#;

fn secret(key: &str) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(key))
}

fn headers(scheme: &str, key: &str, at: u64) -> Vec<(&'static str, String)> {
    let sign = |key: &str, text: String| {
        let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).unwrap();
        mac.chain_update(text).finalize().into_bytes()
    };
    let in_hex = |text| hex::encode(sign(&secret(key), text));
    match scheme {
        "stripe" => vec![(
            "stripe-signature",
            format!("t={at},v1=00,v1={}", in_hex(format!("{at}.{BODY}"))),
        )],
        "github" => vec![("x-hub-signature-256", format!("sha256={}", in_hex(BODY.to_owned())))],
        _ => {
            let signature = BASE64_STANDARD.encode(sign(key, format!("d1.{at}.{BODY}")));
            vec![
                ("webhook-id", "d1".to_owned()),
                ("webhook-timestamp", at.to_string()),
                ("webhook-signature", format!("v1,AAAA v1,{signature}")),
            ]
        }
    }
}

#[test]
fn a_request_needs_either_secret_and_a_time_within_five_minutes() {
    for scheme in ["stripe", "github", "standardWebhooks"] {
        let (rig, untimed) = (Rig::new(), scheme == "github");
        let secrets = [secret("old"), secret("new") + "\r\n"];
        rig.save::<Hook>(
            "in",
            &json!({"scheme": scheme, "secrets": secrets, "event": {"eventCode": "a"}}),
        );
        for (key, offset, taken) in [
            ("old", -300, true),
            ("new", 300, true),
            ("other", 0, false),
            ("new", -301, untimed),
            ("new", 301, untimed),
        ] {
            rig.state().stopped = true;
            let sent = headers(scheme, key, rig.engine.now().seconds().strict_add_signed(offset));
            let headers = sent.iter().map(|(name, value)| (*name, value.as_str())).collect();
            let answer = block_on(
                rig.engine.receive_hook("in", &Incoming { headers, body: BODY.as_bytes() }),
            );
            assert_eq!(answer.is_ok(), taken, "{scheme} {key} {offset}: {answer:?}");
        }
    }
}
