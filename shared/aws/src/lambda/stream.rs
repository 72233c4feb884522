//! A batch of the table's stream, and Lambda's notice that it has given up on one.

use std::collections::HashMap;

use futures::{StreamExt, stream};
use serde::Deserialize;
use waitpoint_engine::ports::Change;
use waitpoint_engine::{Engine, Result};
use waitpoint_validation::{Json, LocalTime, Stamp};

use super::batch_answer;
use crate::Invocation;
use crate::dynamo::item::{TABLE_KEY, TAG, UNKNOWN_TAG, WAKES, decode_tag};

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

/// The waking writes in a batch, in its order, each with its sequence number.
pub fn stream_changes(invocation: &Invocation) -> Result<Vec<(String, Change)>> {
    let Batch { records } = invocation.read("a DynamoDB stream batch")?;
    let numbered = |Envelope { dynamodb: record }| {
        let change = record.change()?;
        Some((record.sequence_number, change))
    };
    Ok(records.into_iter().filter_map(numbered).collect())
}

pub(crate) async fn follow(engine: &Engine, invocation: &Invocation) -> Result<Json> {
    let changes = stream_changes(invocation)?;
    let first_failure = async |changes: Vec<&(String, Change)>| {
        for (sequence, change) in changes {
            if let Err(error) = invocation.in_time(engine.on_change(change)).await {
                let cause = error.to_string();
                tracing::error!(id = change.partition, sequence, cause, "a stream record failed");
                return Some(sequence.clone());
            }
        }
        None
    };
    let items = stream::iter(by_item(&changes)).map(first_failure);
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
fn by_item(changes: &[(String, Change)]) -> Vec<Vec<&(String, Change)>> {
    let (mut items, mut places) = (Vec::<Vec<&(String, Change)>>::new(), HashMap::new());
    for numbered @ (_, change) in changes {
        let place = *places.entry(&change.partition).or_insert_with(|| {
            items.push(Vec::new());
            items.len() - 1
        });
        if items[place].iter().all(|(_, earlier)| earlier != change) {
            items[place].push(numbered);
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
