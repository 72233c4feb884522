use std::process::Command;

use serde_json::json;

use crate::support::{User, id};

#[test]
fn several_codes_and_a_skip_share_the_keys() {
    let (user, _server) = User::with_server();
    for event in ["paid -b 1", "packed -b 1", "cancelled -b 2"] {
        user.json(&format!("publish {event}"));
    }
    let wait = "wait paid packed --combine all --skip-on cancelled --lookback 1h -b";
    assert_eq!(user.json(&format!("{wait} 1"))["events"][1]["eventCode"], "packed");
    assert_eq!(user.exits(4, &format!("{wait} 2"))["status"], "SKIPPED");
    let request = r#"{"sources":[{"eventCode":"paid","businessKey":"1"}],"lookbackSeconds":1}"#;
    assert_eq!(
        user.json(&format!("wait --request {request} --lookback 1h"))["lookbackSeconds"],
        3600
    );
}

#[test]
fn each_bad_field_is_given_its_flag() {
    let (user, _server) = User::with_server();
    let complaint =
        user.complaint(r#"wait a b! --timeout 0s --filter {"parameter":1} --notify {}"#);
    for named in [
        "CODE (sources[1].eventCode)",
        "--timeout (",
        "--filter (sources[0].filter",
        "--notify (notify[0]",
    ] {
        assert!(complaint.contains(named), "{complaint}");
    }
}

#[test]
fn a_signal_cancels_a_wait_unless_it_can_be_rejoined() {
    let (user, _server) = User::with_server();
    for (arguments, status) in [("a", "CANCELLED"), ("b --idempotency-key k", "WAITING")] {
        let mut waiting = user.start(&format!("wait {arguments}"));
        let wait = user.first("waits --status waiting");
        let kill = format!("kill -TERM {}", waiting.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(waiting.0.wait().unwrap().code(), Some(143));
        assert_eq!(user.json(&format!("waits show {}", id(&wait)))["status"], status);
    }
    let wait = user.json("wait b --idempotency-key k --detach");
    assert_eq!(user.json(&format!("cancel {}", id(&wait)))["status"], "CANCELLED");
    user.exits(5, "wait b --idempotency-key k");
}

#[test]
fn saving_an_account_keeps_the_settings_that_are_not_given() {
    let (user, _server) = User::with_server();
    user.json("accounts save shop --role operator --allow-event-codes order.*,refund.*");
    let saved = user.json("accounts save shop --display-name Shop --allow-tasks=");
    assert_eq!(
        saved["allow"],
        json!({"eventCodes": ["order.*", "refund.*"], "tasks": [], "targets": []})
    );
    assert_eq!(user.json("accounts")[0]["displayName"], "Shop");
    user.json("accounts delete shop");
    assert!(user.complaint("accounts show shop").contains("shop"));
}

#[test]
fn a_key_is_issued_used_and_revoked() {
    let (user, _server) = User::with_server();
    user.json("accounts save shop --role operator");
    let issued = user.json("accounts keys issue shop");
    let [key, key_id] = ["key", "keyId"].map(|field| issued[field].as_str().unwrap());
    assert_eq!(user.json(&format!("publish a --key {key}"))["publishedBy"], "shop");
    assert_eq!(user.json("accounts keys list shop")[0]["keyId"], key_id);
    user.json(&format!("accounts keys revoke shop {key_id}"));
    assert!(user.complaint(&format!("publish a --key {key}")).contains("came from --key"));
}

#[test]
fn dead_deliveries_are_listed_and_retried() {
    let (user, _server) = User::with_server();
    let hopeless = r#"{"type":"publish","eventCode":"b","businessKey":"${event.payload.absent}"}"#;
    user.json(&format!("wait a --detach --notify {hopeless}"));
    user.json("publish a");
    let dead = user.first("deliveries --status dead");
    assert_eq!(user.json(&format!("deliveries retry {}", id(&dead)))["status"], "PENDING");
    user.first("deliveries --status dead");
    assert_eq!(user.json("deliveries retry --all --until 1h")["retried"], 0);
    assert_eq!(user.json("deliveries retry --all --since 1h")["retried"], 1);
}

#[test]
fn a_list_says_when_its_limit_left_some_out() {
    let (user, _server) = User::with_server();
    let published =
        ["1E3", "2"].map(|payload| user.run(&format!("publish a --payload {payload}")).stdout);
    let [first, second] =
        published.map(|event| String::from_utf8(event).unwrap().trim().to_owned());
    assert!(first.contains(r#""payload":1E3"#));
    let (cut, whole) = (user.run("events -n 1"), user.run("events list -n 2"));
    assert_eq!(String::from_utf8(whole.stdout).unwrap(), format!("[{second},{first}]\n"));
    assert!(whole.stderr.is_empty() && String::from_utf8(cut.stderr).unwrap().contains("--all"));
}

#[test]
fn a_stuck_key_is_traced_to_its_cause() {
    let (user, _server) = User::with_server();
    let (event, wait) = (user.json("publish paid -b a&b"), user.json("wait paid -b a&b --detach"));
    let timeline = user.json("timeline a&b");
    assert_eq!([id(&timeline[0]["record"]), id(&timeline[1]["record"])], [id(&wait), id(&event)]);
    assert_eq!(
        user.json(&format!("explain {}", id(&wait)))["nearMisses"][0]["reason"],
        "BEFORE_WINDOW"
    );
    user.json(&format!("cancel {}", id(&wait)));
    assert_eq!(user.json("audit")[0]["target"], id(&wait));
    assert_eq!(user.json("status")["deadDeliveries"], 0);
}
