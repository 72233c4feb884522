//! A batch of the table's stream, and Lambda's notice that it has given up on one.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue;
use futures::{StreamExt, stream};
use serde::Deserialize;
use waitpoint_engine::ports::{Change, Item};
use waitpoint_engine::{Engine, Id, Kind, Result};
use waitpoint_validation::{Json, LocalTime, Stamp};

use super::batch_answer;
use crate::Invocation;
use crate::dynamo::item::{TABLE_KEY, TAG, UNKNOWN_TAG, WAKES, decode, decode_tag};

/// Each item's work makes several calls at once, and a function has 1,024 file descriptors.
const ITEMS_AT_ONCE: usize = 16;

#[derive(Deserialize)]
struct Batch {
    #[serde(rename = "Records")]
    records: Vec<Envelope>,
}

#[derive(Deserialize)]
struct Envelope {
    dynamodb: Record,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    sequence_number: String,
    #[serde(default)]
    new_image: HashMap<String, Attribute>,
}

#[derive(Deserialize)]
struct Attribute {
    #[serde(rename = "S")]
    text: Option<String>,
    #[serde(rename = "N")]
    number: Option<String>,
}

impl Record {
    /// The mapping's filter only saves invocations; what wakes the engine is decided here.
    fn change(&self) -> Option<Change> {
        let text = |name| self.new_image.get(name)?.text.as_deref();
        text(WAKES)?;
        let tag = text(TAG).and_then(decode_tag).unwrap_or(UNKNOWN_TAG);
        Some(Change { partition: text(TABLE_KEY.partition)?.to_owned(), tag })
    }
}

/// A write that wakes the engine.
pub struct Waking {
    sequence: String,
    pub change: Change,
    /// An event as it was written. The engine reads anything else from the table, and an event too
    /// if its image is damaged.
    written: Option<Item>,
}

impl Waking {
    fn of(Envelope { dynamodb: record }: Envelope) -> Option<Self> {
        let change = record.change()?;
        let attribute = |(name, Attribute { text, number })| {
            Some((name, text.map(AttributeValue::S).or(number.map(AttributeValue::N))?))
        };
        let is_event =
            Id::parse(&change.partition).is_some_and(|id| id.kind() == Some(Kind::Event));
        let row = is_event.then(|| record.new_image.into_iter().filter_map(attribute).collect());
        let written = row.and_then(|row| decode(row).ok());
        Some(Self { sequence: record.sequence_number, change, written })
    }
}

/// In the order of the batch.
pub fn wakings(invocation: &Invocation) -> Result<Vec<Waking>> {
    let Batch { records } = invocation.read("a DynamoDB stream batch")?;
    Ok(records.into_iter().filter_map(Waking::of).collect())
}

pub(crate) async fn follow(engine: &Engine, invocation: &Invocation) -> Result<Json> {
    let (wakings, received_at) = (wakings(invocation)?, engine.now());
    let first_failure = async |wakings: Vec<&Waking>| {
        for Waking { sequence, change, written } in wakings {
            let handle = engine.on_batched_change(change, written.as_ref(), Some(received_at));
            if let Err(error) = invocation.in_time(handle).await {
                let cause = error.to_string();
                tracing::error!(id = change.partition, sequence, cause, "a stream record failed");
                return Some(sequence.clone());
            }
        }
        None
    };
    let items = stream::iter(by_item(&wakings)).map(first_failure);
    let failures: Vec<_> = items.buffer_unordered(ITEMS_AT_ONCE).collect().await;
    // Lambda starts again from this one. The numbers have up to 40 digits, so they stay text.
    let lowest = failures.iter().flatten().map(String::as_str).min_by_key(|number| {
        let digits = number.trim_start_matches('0');
        (digits.len(), digits)
    });
    Ok(batch_answer(lowest))
}

/// Each item's changes without repeats. The oldest come first, so that a batch which runs out of
/// time has still moved the stream on.
fn by_item(wakings: &[Waking]) -> Vec<Vec<&Waking>> {
    let (mut items, mut places) = (Vec::<Vec<&Waking>>::new(), HashMap::new());
    for waking in wakings {
        let place = *places.entry(&waking.change.partition).or_insert_with(|| {
            items.push(Vec::new());
            items.len() - 1
        });
        if items[place].iter().all(|earlier| earlier.change != waking.change) {
            items[place].push(waking);
        }
    }
    items
}

/// When the first dropped record was written, if `body` is the mapping's on-failure notice.
pub(crate) fn dropped_since(body: &str) -> Option<Stamp> {
    #[derive(Deserialize)]
    struct Notice {
        #[serde(rename = "DDBStreamBatchInfo")]
        batch: Dropped,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Dropped {
        approximate_arrival_of_first_record: LocalTime,
    }
    let Notice { batch } = serde_json::from_str(body).ok()?;
    Some(batch.approximate_arrival_of_first_record.stamp())
}
