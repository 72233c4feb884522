//! Timers as delayed SQS messages. A message's body is the id of the record that is due.

use std::sync::Arc;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_sqs::types::SendMessageBatchRequestEntry;
use futures::future::join3;
use waitpoint_engine::ports::{Clock, Lane, Queue, StoreError, Timer};
use waitpoint_validation::Stamp;

use crate::backoff::in_batches;
use crate::fault::{cause, fault};

const OPERATION: &str = "SendMessageBatch";
const MESSAGES_PER_BATCH: usize = 10;
const LONGEST_DELAY_SECONDS: u128 = 900;

pub struct QueueUrls {
    pub timers: String,
    /// Without it, waits work and setting a delivery's timer is an error.
    pub deliveries: Option<String>,
    /// Likewise, for file probes.
    pub probes: Option<String>,
}

pub struct SqsQueue {
    client: aws_sdk_sqs::Client,
    urls: QueueUrls,
    clock: Arc<dyn Clock>,
}

impl SqsQueue {
    pub fn new(sdk: &SdkConfig, urls: QueueUrls, clock: Arc<dyn Clock>) -> Self {
        Self { client: aws_sdk_sqs::Client::new(sdk), urls, clock }
    }

    async fn send_all(&self, url: &str, timers: Vec<Timer>) -> Result<(), StoreError> {
        in_batches(OPERATION, timers, MESSAGES_PER_BATCH, |batch| self.send(url, batch)).await
    }

    async fn send_if_set(
        &self,
        setting: &str,
        url: &Option<String>,
        timers: Vec<Timer>,
    ) -> Result<(), StoreError> {
        match url {
            Some(url) => self.send_all(url, timers).await,
            None if timers.is_empty() => Ok(()),
            None => Err(StoreError(format!("{setting} is not set"))),
        }
    }

    /// Gives back the timers that SQS could not take this time.
    async fn send(&self, url: &str, timers: Vec<Timer>) -> Result<Vec<Timer>, StoreError> {
        let now = self.clock.now();
        let entries = timers.iter().enumerate().map(|(at, timer)| entry(at, timer, now)).collect();
        let request = self.client.send_message_batch().queue_url(url).set_entries(Some(entries));
        let failed = request.send().await.map_err(|error| fault(OPERATION, &error))?.failed;
        if let Some(refused) = failed.iter().find(|failure| failure.sender_fault) {
            let cause = cause(&refused.code, refused.message());
            return Err(StoreError(format!("{OPERATION} failed: {cause}")));
        }
        let has_failed = |at: &usize| failed.iter().any(|failure| failure.id == at.to_string());
        Ok((0..timers.len()).filter(has_failed).map(|at| timers[at].clone()).collect())
    }
}

#[async_trait]
impl Queue for SqsQueue {
    async fn schedule(&self, timers: Vec<Timer>) -> Result<(), StoreError> {
        let (mut own, mut deliveries, mut probes) = (Vec::new(), Vec::new(), Vec::new());
        for timer in timers {
            match timer.lane() {
                Lane::Engine => own.push(timer),
                Lane::Delivery { .. } => deliveries.push(timer),
                Lane::Probe => probes.push(timer),
            }
        }
        // No queue's failure cuts another's messages short.
        let (own, deliveries, probes) = join3(
            self.send_all(&self.urls.timers, own),
            self.send_if_set("WAITPOINT_DELIVERY_QUEUE_URL", &self.urls.deliveries, deliveries),
            self.send_if_set("WAITPOINT_PROBE_QUEUE_URL", &self.urls.probes, probes),
        )
        .await;
        own.and(deliveries).and(probes)
    }
}

fn entry(position: usize, timer: &Timer, now: Stamp) -> SendMessageBatchRequestEntry {
    let delay = timer.at.since(now).as_micros().div_ceil(1_000_000).min(LONGEST_DELAY_SECONDS);
    // On a standard queue a group orders nothing; SQS keeps a busy one from delaying the others.
    let group = match timer.lane() {
        Lane::Delivery { destination } => Some(destination.to_owned()),
        Lane::Engine | Lane::Probe => None,
    };
    SendMessageBatchRequestEntry::builder()
        .id(position.to_string())
        .message_body(&*timer.id)
        .delay_seconds(delay as i32)
        .set_message_group_id(group)
        .build()
        .expect("the entry has its id and body")
}
