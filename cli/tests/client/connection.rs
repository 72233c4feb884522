use std::fs;

use crate::support::{Scripted, User};

const EMPTY_LIST: (u16, &str) = (200, r#"{"items":[],"nextCursor":null}"#);

fn user_of(server: &Scripted) -> User {
    let user = User::new();
    fs::write(user.data.path().join("url"), format!("{}\n", server.url)).unwrap();
    fs::write(user.data.path().join("admin.key"), "local-key\n").unwrap();
    user
}

#[test]
fn the_local_key_goes_only_to_the_local_server() {
    let (local, other) = (Scripted::new(&[EMPTY_LIST]), Scripted::new(&[EMPTY_LIST]));
    let user = user_of(&local);
    assert!(user.complaint(&format!("events --url {}", other.url)).contains("WAITPOINT_KEY"));
    assert_eq!(other.requests(), [""; 0]);
    user.json(&format!("events --url {}/", local.url));
    assert!(local.requests()[0].contains("Bearer local-key"));
}

#[test]
fn loopback_needs_no_proxy() {
    let (local, proxy) = (Scripted::new(&[EMPTY_LIST]), Scripted::new(&[EMPTY_LIST]));
    let output = user_of(&local).command("events").env("http_proxy", &proxy.url).output().unwrap();
    assert!(output.status.success());
    assert_eq!((local.requests().len(), proxy.requests().len()), (1, 0));
}

#[test]
fn a_server_that_was_never_reached_is_not_waited_for() {
    let (user, server) = User::with_server();
    drop(server);
    assert!(user.complaint("wait a").contains("waitpoint serve"));
}

#[test]
fn another_program_on_the_port_is_told_apart() {
    let other = Scripted::new(&[(200, "<html>"), (404, "<html>")]);
    let user = user_of(&other);
    assert!(user.complaint("wait a").contains("WAITPOINT_URL"));
    assert!(user.complaint("cancel a").contains("WAITPOINT_URL"));
}

#[test]
fn the_demo_ignores_the_users_settings() {
    let user = User::new();
    let output = user.command("demo").env("WAITPOINT_RETENTION", "nonsense").output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("RESUMED"));
    assert_eq!(fs::read_dir(user.data.path()).unwrap().count(), 0);
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = User::new().command("completions bash").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(141), &b""[..]));
}
