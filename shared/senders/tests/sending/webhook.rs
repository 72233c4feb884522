use std::net::Ipv4Addr;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use waitpoint_engine::ports::Content;
use waitpoint_senders::{Config, Dns, Senders};

use crate::server::Server;
use crate::{dead, retried, send};

/// `hooks.test` resolves to 127.0.0.1, and `mapped.test` to the same address in IPv6's spelling.
fn allowing(hosts: &[&str]) -> Senders {
    let loopback = Ipv4Addr::LOCALHOST;
    let table = [
        ("hooks.test".to_owned(), vec![loopback.into()]),
        ("mapped.test".to_owned(), vec![loopback.to_ipv6_mapped().into()]),
    ];
    let allowed_hosts = hosts.iter().map(|host| host.parse().unwrap()).collect();
    let dns = Dns::Table(Arc::new(table.into()));
    Senders::new(Config { allowed_hosts, dns, ..Config::default() }).unwrap()
}

fn post(host: &str, port: u16) -> Content {
    Content::Webhook {
        url: format!("http://secret:secret@{host}:{port}/secret?secret"),
        headers: vec![("x-key".into(), "secret".into()), ("x-name".into(), "Zoë".into())],
        body: r#"{"n":1}"#.into(),
    }
}

#[tokio::test]
async fn requests_arrive_as_written_and_share_a_connection() {
    let (server, senders) = (Server::start().await, allowing(&["127.0.0.1"]));
    for status in [200, 202, 204] {
        server.answer(status, &[], if status == 204 { "" } else { "thanks" });
        assert_eq!(send(&senders, post("127.0.0.1", server.port)).await, Ok(()));
        let [request] = server.take();
        assert_eq!(
            (request.method().as_str(), request.uri().to_string()),
            ("POST", "/secret?secret".into())
        );
        assert_eq!(request.headers()["x-name"].as_bytes(), "Zoë".as_bytes());
        assert_eq!(request.body(), r#"{"n":1}"#);
    }
    assert_eq!(server.connections(), 1);
}

#[tokio::test]
async fn a_private_address_is_never_connected_to_however_it_is_named() {
    let (server, senders) = (Server::start().await, allowing(&[]));
    for host in ["hooks.test", "mapped.test", "localhost", "127.0.0.1", "0x7f.1", "[::ffff:7f00:1]"]
    {
        let reason = retried(send(&senders, post(host, server.port)).await);
        assert!(reason.contains("--allow-host") && !reason.contains("secret"), "{reason}");
    }
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn an_allowed_port_opens_no_other_port_and_no_other_name() {
    let (allowed, other) = (Server::start().await, Server::start().await);
    let senders = allowing(&[&format!("hooks.test:{}", allowed.port)]);
    assert_eq!(send(&senders, post("hooks.test", allowed.port)).await, Ok(()));
    retried(send(&senders, post("hooks.test", other.port)).await);
    retried(send(&senders, post("mapped.test", allowed.port)).await);
    retried(send(&senders, post("127.0.0.1", allowed.port)).await);
    allowed.take::<1>();
    assert_eq!(other.connections(), 0);
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (server, elsewhere) = (Server::start().await, Server::start().await);
    for status in [301, 302, 307, 308] {
        server.answer(status, &[("location", &elsewhere.url())], "");
        let reason = retried(send(&allowing(&["127.0.0.1"]), post("127.0.0.1", server.port)).await);
        assert!(reason.contains("redirects are not followed"), "{reason}");
    }
    assert_eq!(elsewhere.connections(), 0);
}

#[tokio::test]
async fn only_410_is_final_and_no_reason_quotes_the_request_or_the_answer() {
    let (server, senders) = (Server::start().await, allowing(&["127.0.0.1"]));
    for status in [400, 401, 404, 410, 429, 500, 503] {
        server.answer(status, &[("x-why", "secret")], "secret");
        let result = send(&senders, post("127.0.0.1", server.port)).await;
        let reason = if status == 410 { dead(result) } else { retried(result) };
        assert!(reason.contains(&format!("answered {status}")) && !reason.contains("secret"));
    }
}

#[tokio::test]
async fn an_endless_answer_is_dropped_and_a_broken_one_is_retried() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let server = tokio::spawn(async move {
        for head in ["HTTP/1.1 200 OK\r\n\r\n", "secret\r\n\r\n"] {
            let (mut stream, _) = listener.accept().await.unwrap();
            assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
            stream.write_all(head.as_bytes()).await.unwrap();
            while stream.write_all(&[b'x'; 1024]).await.is_ok() {}
        }
    });
    let senders = allowing(&["127.0.0.1"]);
    assert_eq!(send(&senders, post("127.0.0.1", port)).await, Ok(()));
    let reason = retried(send(&senders, post("127.0.0.1", port)).await);
    assert!(reason.contains("could not reach") && !reason.contains("secret"), "{reason}");
    server.await.unwrap();
}
