//! Kafka. A record counts once every in-sync replica has it.
//!
//! The engine does the retrying that makes up most of a Kafka client, which leaves two requests:
//! who leads a partition, and append this. The whole clients that exist bring librdkafka or a
//! second cryptography library with their TLS.

mod wire;

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Context;
use bytes::{Bytes, BytesMut};
use futures::future::select_ok;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{MetadataRequest, ProduceRequest, TopicName};
use kafka_protocol::protocol::Request;
use kafka_protocol::records::{self, Compression, Record, RecordBatchEncoder};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_rustls::TlsConnector;

use crate::Message;
use crate::link::{Connection, Fault};
use crate::settings::KafkaSettings;
use wire::Wire;

const ALL_REPLICAS: i16 = -1;
/// Under the link's limit, so that the broker's own reason is heard.
const REPLICATION_TIMEOUT_MS: i32 = 5000;
/// A broker answers a connection's requests one by one, so each record in flight has its own.
const IN_FLIGHT: usize = 32;
/// After this long, new partitions are noticed, and spare connections go before a NAT drops them.
const LIFETIME: Duration = Duration::from_secs(300);

pub(crate) struct Kafka {
    settings: KafkaSettings,
    tls: Option<TlsConnector>,
    /// The first of the configured servers to answer.
    seed: String,
    opened: Instant,
    idle: Mutex<HashMap<String, Vec<Wire>>>,
    in_flight: Semaphore,
    /// By topic: the partitions that have a leader, and its address.
    leaders: Mutex<HashMap<String, Vec<(i32, String)>>>,
}

impl Connection for Kafka {
    const BROKER: &'static str = "Kafka";
    type Settings = KafkaSettings;

    async fn open(settings: &KafkaSettings) -> anyhow::Result<Self> {
        let tls = settings.tls.as_ref().map(|tls| tls.client_config()).transpose()?;
        let tls = tls.map(|config| TlsConnector::from(Arc::new(config)));
        let dials = settings.servers.iter().map(|server| {
            let dial = Wire::open(server, tls.as_ref(), settings.login.as_ref());
            Box::pin(async move { dial.await.map(|wire| (server.clone(), wire)) })
        });
        let (seed, wire) = select_ok(dials).await?.0;
        Ok(Self {
            settings: settings.clone(),
            tls,
            idle: Mutex::new([(seed.clone(), vec![wire])].into()),
            seed,
            opened: Instant::now(),
            in_flight: Semaphore::new(IN_FLIGHT),
            leaders: Mutex::default(),
        })
    }

    fn is_open(&self) -> bool {
        self.opened.elapsed() < LIFETIME
    }
}

impl Kafka {
    pub async fn produce(&self, topic: &str, message: Message<'_>) -> Result<(), Fault> {
        let _turn = self.in_flight.acquire().await;
        let (partition, leader) = self.partition(topic, message.id).await?;
        let data = PartitionProduceData::default()
            .with_index(partition)
            .with_records(Some(batch(message)?));
        let data =
            TopicProduceData::default().with_name(name(topic)).with_partition_data(vec![data]);
        let request = ProduceRequest::default()
            .with_acks(ALL_REPLICAS)
            .with_timeout_ms(REPLICATION_TIMEOUT_MS)
            .with_topic_data(vec![data]);
        let answer = self.call(&leader, &request).await?;
        let outcome = answer.responses.first().and_then(|topic| topic.partition_responses.first());
        check(topic, outcome.context("its answer was empty")?.error_code).inspect_err(|_| {
            self.leaders.lock().remove(topic);
        })
    }

    async fn partition(&self, topic: &str, id: &str) -> Result<(i32, String), Fault> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(id) as usize;
        let choose = |leaders: &[(i32, String)]| leaders[hash % leaders.len()].clone();
        if let Some(leaders) = self.leaders.lock().get(topic) {
            return Ok(choose(leaders));
        }
        let leaders = self.find_leaders(topic).await?;
        Ok(choose(self.leaders.lock().entry(topic.to_owned()).or_insert(leaders)))
    }

    /// Never empty. Asking creates a missing topic, if the cluster is set to do that.
    async fn find_leaders(&self, topic: &str) -> Result<Vec<(i32, String)>, Fault> {
        let wanted = MetadataRequestTopic::default().with_name(Some(name(topic)));
        let request = MetadataRequest::default().with_topics(Some(vec![wanted]));
        let cluster = self.call(&self.seed, &request).await?;
        let found = cluster.topics.first().context("its answer was empty")?;
        check(topic, found.error_code)?;
        let leaders = found.partitions.iter().filter_map(|partition| {
            let leader = cluster.brokers.iter().find(|node| node.node_id == partition.leader_id)?;
            Some((partition.partition_index, format!("{}:{}", leader.host.as_str(), leader.port)))
        });
        let mut leaders: Vec<_> = leaders.collect();
        leaders.sort();
        if leaders.is_empty() {
            return Err(Fault::Refused(format!("no partition of {topic} has a leader")));
        }
        Ok(leaders)
    }

    /// A connection goes back to the pool only after a whole exchange.
    async fn call<R: Request>(&self, server: &str, request: &R) -> anyhow::Result<R::Response> {
        let idle = self.idle.lock().get_mut(server).and_then(Vec::pop);
        let mut wire = match idle {
            Some(wire) => wire,
            None => Wire::open(server, self.tls.as_ref(), self.settings.login.as_ref()).await?,
        };
        let answer = wire.call(request).await?;
        self.idle.lock().entry(server.to_owned()).or_default().push(wire);
        Ok(answer)
    }
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self::Lost(error.to_string())
    }
}

fn name(topic: &str) -> TopicName {
    TopicName(topic.to_owned().into())
}

fn check(topic: &str, code: i16) -> Result<(), Fault> {
    use ResponseError::{InvalidRecord, InvalidTopicException, MessageTooLarge};
    let Some(error) = ResponseError::try_from_code(code) else { return Ok(()) };
    let reason = format!("{error} for the topic {topic}");
    let hopeless = matches!(error, InvalidRecord | InvalidTopicException | MessageTooLarge);
    Err(if hopeless { Fault::Rejected(reason) } else { Fault::Refused(reason) })
}

fn batch(message: Message) -> anyhow::Result<Bytes> {
    let record = Record {
        key: Some(message.id.to_owned().into()),
        value: Some(message.body.to_owned().into()),
        headers: Default::default(),
        timestamp: SystemTime::UNIX_EPOCH.elapsed()?.as_millis().try_into()?,
        timestamp_type: records::TimestampType::Creation,
        offset: 0,
        sequence: records::NO_SEQUENCE,
        producer_id: records::NO_PRODUCER_ID,
        producer_epoch: records::NO_PRODUCER_EPOCH,
        partition_leader_epoch: records::NO_PARTITION_LEADER_EPOCH,
        transactional: false,
        control: false,
        delete_horizon: false,
    };
    let options = records::RecordEncodeOptions { version: 2, compression: Compression::None };
    let mut bytes = BytesMut::new();
    RecordBatchEncoder::encode(&mut bytes, [&record], &options)?;
    Ok(bytes.freeze())
}
