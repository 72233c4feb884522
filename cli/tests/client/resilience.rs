use serde_json::json;

use crate::support::{HANG_UP, Scripted, User};

const OPEN: &str = r#"{"id":"w","status":"WAITING"}"#;
const RESUMED: &str = r#"{"id":"w","status":"RESUMED"}"#;

#[test]
fn wait_repeats_one_create_and_outlasts_failed_polls() {
    let server = Scripted::new(&[
        (HANG_UP, ""),
        (503, ""),
        (429, ""),
        (200, OPEN),
        (502, "<html>"),
        (HANG_UP, ""),
        (200, OPEN),
        (200, RESUMED),
    ]);
    let closed = User::new().json(&format!("wait a --key k --url {}", server.url));
    assert_eq!(closed["status"], "RESUMED");
    let requests = server.requests();
    assert!(
        requests[0].contains("idempotencyKey")
            && requests[..4].iter().all(|sent| *sent == requests[0])
    );
    assert!(requests[4..].iter().all(|sent| sent.starts_with("GET /v1/waits/w?waitSeconds=")));
}

#[test]
fn a_publish_that_may_have_been_stored_is_not_repeated() {
    let server = Scripted::new(&[(429, ""), (HANG_UP, ""), (201, "{}")]);
    let complaint = User::new().complaint(&format!("publish a --key k --url {}", server.url));
    assert!(complaint.contains("may have taken effect"), "{complaint}");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_list_goes_on_through_short_and_empty_pages() {
    let server = Scripted::new(&[
        (200, r#"{"items":[{"id":1}],"nextCursor":"a&b"}"#),
        (200, r#"{"items":[],"nextCursor":"c"}"#),
        (200, r#"{"items":[{"id":2}],"nextCursor":null}"#),
    ]);
    assert_eq!(
        User::new().json(&format!("waits --key k --url {}", server.url)),
        json!([{"id": 1}, {"id": 2}])
    );
    assert!(server.requests()[1].contains("cursor=a%26b"));
}

#[test]
fn follow_prints_once_an_event_that_appears_behind_a_newer_one() {
    let server = Scripted::new(&[
        (
            200,
            r#"{"items":[{"id":"b","receivedAt":"2027-01-02T09:00:02.000000Z"}],"nextCursor":null}"#,
        ),
        (503, ""),
        (
            200,
            r#"{"items":[{"id":"c","receivedAt":"2027-01-02T09:00:03.000000Z"},
                {"id":"b","receivedAt":"2027-01-02T09:00:02.000000Z"},
                {"id":"a","receivedAt":"2027-01-02T09:00:01.000000Z"}],"nextCursor":null}"#,
        ),
    ]);
    let mut following = User::new().start(&format!("events --follow --key k --url {}", server.url));
    let ids: String = following.lines().take(3).map(|line| line[7..8].to_owned()).collect();
    assert_eq!(ids, "bac");
}

#[test]
fn an_error_from_the_server_cannot_drive_the_terminal() {
    let server = Scripted::new(&[(409, r#"{"detail":"\u001b[2J\u009b\nerror: forged"}"#)]);
    let complaint = User::new().complaint(&format!("approve a --key k --url {}", server.url));
    assert_eq!(complaint, "error: \\u001b[2J\\u009b\\nerror: forged\n");
}
