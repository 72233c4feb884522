//! The functions' handlers on the embedded store, fed the samples in events/ and variations of them.

mod api;
mod background;
mod file_probe;
mod publish;
mod world;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../events");

fn sample(name: &str) -> String {
    fs::read_to_string(Path::new(SAMPLES).join(name)).unwrap()
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// An SQS batch whose messages have the ids m0, m1 and so on.
fn sqs_batch(queue: &str, bodies: &[&str]) -> String {
    let message = |(at, body)| json!({"messageId": format!("m{at}"), "body": body, "eventSource": "aws:sqs", "eventSourceARN": queue});
    json!({"Records": bodies.iter().enumerate().map(message).collect::<Value>()}).to_string()
}

fn failures(answer: &Value) -> Vec<&str> {
    let failures = answer["batchItemFailures"].as_array().unwrap();
    failures.iter().map(|failure| failure["itemIdentifier"].as_str().unwrap()).collect()
}

#[test]
fn every_sample_has_a_test() {
    let tests = [
        include_str!("api.rs"),
        include_str!("background.rs"),
        include_str!("file_probe.rs"),
        include_str!("publish.rs"),
    ];
    for function in fs::read_dir(SAMPLES).unwrap() {
        for file in fs::read_dir(function.unwrap().path()).unwrap() {
            let name = format!("{:?}", file.unwrap().path().strip_prefix(SAMPLES).unwrap());
            assert!(tests.iter().any(|source| source.contains(&name)), "no test reads {name}");
        }
    }
}
