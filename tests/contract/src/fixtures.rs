//! Items, ranges and connections that the suites share.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_dynamodb::config::{Credentials, SharedCredentialsProvider};
use serde_json::value::RawValue;
use waitpoint_aws::{Connection, Invocation};
use waitpoint_engine::FORMAT;
use waitpoint_engine::ports::{Clock, Item, Key, Range, Tag};
use waitpoint_validation::Stamp;

pub const TABLE: &str = "waitpoint-contract";

pub fn key(partition: &str, sort: &str) -> Key {
    Key { partition: partition.to_owned(), sort: sort.to_owned() }
}

pub fn item(partition: &str, sort: &str, tag: u64) -> Item {
    Item {
        key: key(partition, sort),
        tag: Tag(tag),
        format: FORMAT,
        body: format!("body {tag}"),
        expires: None,
        wakes: false,
        indexed: Default::default(),
    }
}

pub fn range(partition: &str, after: &str, before: &str, limit: usize) -> Range {
    let [partition, after, before] = [partition, after, before].map(str::to_owned);
    Range { partition, after, before, descending: false, limit }
}

pub fn sort_keys(items: Vec<Item>) -> Vec<String> {
    items.into_iter().map(|item| item.key.sort).collect()
}

/// The functions' own configuration, pointed at a server on loopback.
pub fn sdk_config(url: &str) -> SdkConfig {
    let credentials = Credentials::new("test", "test", None, None, "test");
    let connection = Connection {
        region: "us-east-1".to_owned(),
        endpoint_url: Some(url.to_owned()),
        credentials: SharedCredentialsProvider::new(credentials),
        ca_bundle: None,
    };
    connection.sdk_config().unwrap()
}

pub fn invocation(payload: &str) -> Invocation {
    invocation_with(payload, Duration::from_secs(60))
}

pub fn invocation_with(payload: &str, time_left: Duration) -> Invocation {
    let payload = RawValue::from_string(payload.to_owned()).unwrap();
    Invocation::new(payload, "request-1".to_owned(), SystemTime::now() + time_left)
}

/// It starts when the samples in events/ were sent, and jumps where another would sleep.
pub struct TestClock(AtomicU64);

impl TestClock {
    pub const START: Stamp = Stamp(1_798_882_200_000_000);

    pub fn new() -> Self {
        Self(AtomicU64::new(Self::START.0))
    }

    pub fn advance(&self, seconds: u64) {
        self.0.fetch_add(seconds * 1_000_000, Ordering::SeqCst);
    }
}

#[async_trait]
impl Clock for TestClock {
    fn now(&self) -> Stamp {
        Stamp(self.0.fetch_add(1, Ordering::SeqCst))
    }

    async fn sleep_until(&self, at: Stamp) {
        self.0.fetch_max(at.0, Ordering::SeqCst);
    }
}
