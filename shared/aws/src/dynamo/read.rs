//! Reads by key and by range.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use aws_sdk_dynamodb::types::AttributeValue::S;
use aws_sdk_dynamodb::types::KeysAndAttributes;
use waitpoint_engine::ports::{Index, Item, Key, Range, StoreError, read_pages};

use super::DynamoStore;
use super::item::{Row, TABLE_KEY, decode, index_names};
use crate::backoff::in_batches;
use crate::fault::fault;
use crate::turn::turn;

const KEYS_PER_BATCH: usize = 100;

impl DynamoStore {
    pub(super) async fn get_one(&self, key: &Key) -> Result<Option<Item>, StoreError> {
        let _turn = turn().await;
        let request = self.client.get_item().table_name(&self.table).consistent_read(true);
        let answer = request.set_key(Some(TABLE_KEY.row(key))).send().await;
        answer.map_err(|error| fault("GetItem", &error))?.item.map(decode).transpose()
    }

    pub(super) async fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        // DynamoDB refuses a batch that names a key twice.
        let distinct =
            BTreeSet::from_iter(keys).into_iter().map(|key| TABLE_KEY.row(key)).collect();
        let rows = Mutex::new(Vec::new());
        in_batches("BatchGetItem", distinct, KEYS_PER_BATCH, |batch| self.get_batch(batch, &rows))
            .await?;
        let mut found = HashMap::new();
        for row in rows.into_inner().expect("adding rows does not panic") {
            let item = decode(row)?;
            found.insert(item.key.clone(), item);
        }
        Ok(keys.iter().map(|key| found.get(key).cloned()).collect())
    }

    /// Adds what it finds to `rows`, and gives back the keys that were not looked up.
    async fn get_batch(
        &self,
        keys: Vec<Row>,
        rows: &Mutex<Vec<Row>>,
    ) -> Result<Vec<Row>, StoreError> {
        let keys = KeysAndAttributes::builder().set_keys(Some(keys)).consistent_read(true).build();
        let request =
            self.client.batch_get_item().request_items(&self.table, keys.expect("it has keys"));
        let answer = request.send().await.map_err(|error| fault("BatchGetItem", &error))?;
        let found = answer.responses.unwrap_or_default().into_values().flatten();
        rows.lock().expect("adding rows does not panic").extend(found);
        let unprocessed = answer.unprocessed_keys.unwrap_or_default();
        Ok(unprocessed.into_values().flat_map(|rest| rest.keys).collect())
    }

    pub(super) async fn read_range(
        &self,
        index: Option<Index>,
        range: &Range,
    ) -> Result<Vec<Row>, StoreError> {
        let Some((first, last)) = inclusive(range) else { return Ok(Vec::new()) };
        let _turn = turn().await;
        let (index_name, names) = index.map(index_names).unzip();
        let names = names.unwrap_or(TABLE_KEY);
        let request = (self.client.query().table_name(&self.table))
            .set_index_name(index_name.map(str::to_owned))
            .consistent_read(index.is_none())
            .key_condition_expression(format!(
                "{} = :partition AND {} BETWEEN :first AND :last",
                names.partition, names.sort
            ))
            .expression_attribute_values(":partition", S(range.partition.clone()))
            .expression_attribute_values(":first", S(first))
            .expression_attribute_values(":last", S(last))
            .scan_index_forward(!range.descending);
        let page = |after, wanted: usize| {
            let wanted = i32::try_from(wanted).unwrap_or(i32::MAX);
            let page = request.clone().limit(wanted).set_exclusive_start_key(after).send();
            async {
                let page = page.await.map_err(|error| fault("Query", &error))?;
                let end = page.last_evaluated_key.filter(|key| !key.is_empty());
                Ok((page.items.unwrap_or_default(), end))
            }
        };
        read_pages(range.limit, page).await
    }
}

/// BETWEEN includes its bounds, and refuses ones that are out of order. Keys are printable ASCII,
/// so each bound can be moved inward past itself and no other key; nothing is read to be dropped.
fn inclusive(range: &Range) -> Option<(String, String)> {
    let first = format!("{} ", range.after);
    let mut last = range.before.clone();
    if let Some(&end @ b' '..=b'~') = last.as_bytes().last() {
        last.pop();
        last.extend([char::from(end - 1), '\u{7f}']);
    }
    (first <= last).then_some((first, last))
}
