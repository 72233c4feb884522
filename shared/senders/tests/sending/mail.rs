use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use waitpoint_engine::ports::{Content, SendError};
use waitpoint_senders::{Config, Mail, Senders};

use crate::{ID, dead, retried, send};

fn letter() -> Content {
    let (subject, text) = ("Approve it".into(), "Please\n.\nsoon".into());
    Content::Mail { to: vec!["ana@example.com".into()], subject, text }
}

/// Sends to a server without TLS that gives this answer to a recipient. Returns what it heard too.
async fn exchange(login: &str, to_recipient: &str) -> (Result<(), SendError>, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let smtp_url = format!("smtp://{login}{}", listener.local_addr().unwrap());
    let mail = Some(Mail { smtp_url, from: "Waitpoint <waits@example.org>".into() });
    let senders = Senders::new(Config { mail, ..Config::default() }).unwrap();
    let mut heard = String::new();
    let server = async {
        let (reader, mut writer) = listener.accept().await.unwrap().0.into_split();
        let (mut lines, mut in_text) = (BufReader::new(reader).lines(), false);
        writer.write_all(b"220 ready\r\n").await.unwrap();
        while let Ok(Some(line)) = lines.next_line().await {
            heard += &format!("{line}\n");
            let answer = match line.split(' ').next().unwrap() {
                "." => "250 taken",
                _ if in_text => continue,
                "EHLO" => "250-hello\r\n250 AUTH PLAIN",
                "RCPT" => to_recipient,
                "DATA" => "354 go on",
                _ => "250 fine",
            };
            in_text = line == "DATA";
            writer.write_all(format!("{answer}\r\n").as_bytes()).await.unwrap();
        }
        std::future::pending().await
    };
    let result = tokio::select! {
        result = send(&senders, letter()) => result,
        never = server => never,
    };
    (result, heard)
}

#[tokio::test]
async fn a_mail_carries_its_delivery_id() {
    let (result, heard) = exchange("", "250 fine").await;
    assert_eq!(result, Ok(()));
    assert!(heard.contains(&format!("Message-ID: <{ID}@example.org>\n")), "{heard}");
    assert!(heard.contains("RCPT TO:<ana@example.com>\n") && heard.contains("Please\n..\nsoon"));
}

#[tokio::test]
async fn only_a_5xx_is_final() {
    assert!(dead(exchange("", "550 no such user").await.0).contains("no such user"));
    assert!(retried(exchange("", "451 try later").await.0).contains("try later"));
}

#[tokio::test]
async fn a_password_is_not_sent_to_a_server_without_tls() {
    let (result, heard) = exchange("user:secret@", "250 fine").await;
    assert!(retried(result).contains("STARTTLS"));
    assert!(!heard.contains("AUTH") && !heard.contains("MAIL"), "{heard}");
}

#[tokio::test]
async fn without_a_server_the_reason_says_what_to_set() {
    let reason = retried(send(&Senders::new(Config::default()).unwrap(), letter()).await);
    assert!(reason.contains("WAITPOINT_SMTP_URL") && reason.contains("WAITPOINT_MAIL_FROM"));
}
