//! AMQP 0-9-1 (RabbitMQ). A message counts once it has reached a queue and been confirmed.
//!
//! A queue or exchange is declared only when a message finds it missing, so one that exists
//! is used whatever its options are, and needs no permission to configure it.

use lapin::options::{BasicPublishOptions, ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::protocol::{AMQPErrorKind, AMQPSoftError};
use lapin::tcp::{OwnedIdentity, OwnedTLSConfig};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{BasicProperties, Channel, Confirmation, ConnectionProperties};
use lapin::{DefaultConnectionBuilder, ErrorKind, ExchangeKind};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use waitpoint_validation::Choice;
use waitpoint_validation::action::AmqpRoute;

use crate::Message;
use crate::link::{Connection, Fault};
use crate::settings::{AmqpSettings, QueueType};

/// Under the 128 channels that RabbitMQ advises as a connection's limit.
const CHANNELS: usize = 100;

pub(crate) struct Amqp {
    connection: lapin::Connection,
    queue_type: Option<QueueType>,
    /// A channel carries one message at a time. A returned message has no delivery tag to tell it
    /// from its neighbours, and an error closes the channel on all of them.
    idle: Mutex<Vec<Channel>>,
    in_flight: Semaphore,
}

enum Outcome {
    Queued,
    Unrouted,
    NoExchange,
}

impl Connection for Amqp {
    const BROKER: &'static str = "the AMQP broker";
    type Settings = AmqpSettings;

    async fn open(AmqpSettings { url, tls, queue_type }: &AmqpSettings) -> anyhow::Result<Self> {
        let identity = tls.identity.clone();
        let identity =
            identity.map(|(pem, key)| OwnedIdentity::PKCS8 { pem: pem.into(), key: key.into() });
        let builder = DefaultConnectionBuilder::new()?
            .with_uri(url.clone())
            .with_tls_config(OwnedTLSConfig { identity, cert_chain: tls.ca.clone() })
            .with_properties(
                ConnectionProperties::default().with_connection_name("waitpoint".into()),
            );
        Ok(Self {
            connection: builder.connect().await?,
            queue_type: *queue_type,
            idle: Mutex::default(),
            in_flight: Semaphore::new(CHANNELS),
        })
    }

    fn is_open(&self) -> bool {
        self.connection.status().connected()
    }
}

impl Amqp {
    pub async fn enqueue(&self, queue: &AmqpRoute, message: Message<'_>) -> Result<(), Fault> {
        let _turn = self.in_flight.acquire().await;
        let publish = || self.publish("", &queue.name, properties(queue, message), message);
        let mut outcome = publish().await?;
        if let Outcome::Unrouted = outcome {
            self.declare_queue(queue).await?;
            outcome = publish().await?;
        }
        outcome.or_refuse(|| format!("there is no queue {}", queue.name))
    }

    pub async fn route(&self, exchange: &AmqpRoute, message: Message<'_>) -> Result<(), Fault> {
        let _turn = self.in_flight.acquire().await;
        let AmqpRoute { name, routing_key: key, .. } = exchange;
        let publish = || self.publish(name, key, properties(exchange, message), message);
        let mut outcome = publish().await?;
        if let Outcome::NoExchange = outcome {
            self.declare_exchange(exchange).await?;
            outcome = publish().await?;
        }
        outcome.or_refuse(|| format!("no queue is bound to {name} for the routing key {key:?}"))
    }

    async fn publish(
        &self,
        exchange: &str,
        key: &str,
        properties: BasicProperties,
        message: Message<'_>,
    ) -> Result<Outcome, Fault> {
        let channel = self.channel().await?;
        let options = BasicPublishOptions { mandatory: true, immediate: false };
        let body = message.body.as_bytes();
        let sent = channel.basic_publish(exchange.into(), key.into(), options, body, properties);
        let confirmation = match async { sent.await?.await }.await {
            Err(error) if is_not_found(&error) => return Ok(Outcome::NoExchange),
            other => other?,
        };
        self.idle.lock().push(channel);
        match confirmation {
            Confirmation::Ack(None) => Ok(Outcome::Queued),
            Confirmation::Ack(Some(_)) => Ok(Outcome::Unrouted),
            _ => Err(Fault::Refused("it refused the message; its queue may be full".to_owned())),
        }
    }

    async fn declare_queue(&self, queue: &AmqpRoute) -> lapin::Result<()> {
        let &AmqpRoute { durable, auto_delete, .. } = queue;
        let mut arguments = FieldTable::default();
        // A consumer that declares the queue as Conductor does must find the same arguments.
        let kind = self.queue_type.unwrap_or(QueueType::Classic).word();
        arguments.insert("x-queue-type".into(), AMQPValue::LongString(kind.into()));
        if let Some(priority) = queue.max_priority {
            arguments.insert("x-max-priority".into(), AMQPValue::LongInt(priority.into()));
        }
        let options = QueueDeclareOptions { durable, auto_delete, ..Default::default() };
        let channel = self.channel().await?;
        channel.queue_declare(queue.name.as_str().into(), options, arguments).await?;
        self.idle.lock().push(channel);
        Ok(())
    }

    async fn declare_exchange(&self, exchange: &AmqpRoute) -> lapin::Result<()> {
        let &AmqpRoute { durable, auto_delete, .. } = exchange;
        let options = ExchangeDeclareOptions { durable, auto_delete, ..Default::default() };
        let kind = ExchangeKind::Custom(exchange.exchange_type.clone());
        let (channel, name) = (self.channel().await?, exchange.name.as_str().into());
        channel.exchange_declare(name, kind, options, FieldTable::default()).await?;
        self.idle.lock().push(channel);
        Ok(())
    }

    async fn channel(&self) -> lapin::Result<Channel> {
        let idle = self.idle.lock().pop();
        if let Some(channel) = idle.filter(|channel| channel.status().connected()) {
            return Ok(channel);
        }
        let channel = self.connection.create_channel().await?;
        channel.confirm_select(Default::default()).await?;
        Ok(channel)
    }
}

impl Outcome {
    fn or_refuse(self, reason: impl FnOnce() -> String) -> Result<(), Fault> {
        if matches!(self, Self::Queued) { Ok(()) } else { Err(Fault::Refused(reason())) }
    }
}

impl From<lapin::Error> for Fault {
    /// A soft error closes only its channel.
    fn from(error: lapin::Error) -> Self {
        let reason = error.to_string();
        if error.is_amqp_soft_error() { Self::Refused(reason) } else { Self::Lost(reason) }
    }
}

fn is_not_found(error: &lapin::Error) -> bool {
    let not_found = AMQPErrorKind::Soft(AMQPSoftError::NOTFOUND);
    matches!(error.kind(), ErrorKind::ProtocolError(error) if *error.kind() == not_found)
}

fn properties(route: &AmqpRoute, message: Message) -> BasicProperties {
    BasicProperties::default()
        .with_message_id(message.id.into())
        .with_correlation_id(message.id.into())
        .with_content_type("application/json".into())
        .with_content_encoding("UTF-8".into())
        .with_delivery_mode(if route.persistent { 2 } else { 1 })
}
