//! Publishes Waitpoint's messages to Kafka, NATS and AMQP brokers.
//!
//! A sink names only a destination. Addresses, TLS and credentials are the operator's [`Settings`].

mod amqp;
mod kafka;
mod link;
mod nats;
mod settings;
mod streaming;
mod tls;

use waitpoint_engine::ports::SendError::{self, Permanent, Retry};
use waitpoint_validation::action::{Route, Sink};

use link::Link;
pub use settings::Settings;

#[derive(Default)]
pub struct Brokers {
    amqp: Option<Link<amqp::Amqp>>,
    kafka: Option<Link<kafka::Kafka>>,
    nats: Option<Link<nats::Nats>>,
    jetstream: Option<Link<nats::Nats>>,
    streaming: Option<Link<streaming::Streaming>>,
}

#[derive(Clone, Copy)]
struct Message<'a> {
    id: &'a str,
    body: &'a str,
}

impl Brokers {
    /// Connects to nothing: each broker is dialled for its first message.
    pub fn new(settings: Settings) -> Self {
        // rskafka links a second provider, and with two the other clients will not choose by themselves.
        rustls::crypto::aws_lc_rs::default_provider().install_default().ok();
        Self {
            amqp: settings.amqp.map(Link::new),
            kafka: settings.kafka.map(Link::new),
            jetstream: settings.jsm.or_else(|| settings.nats.clone()).map(Link::new),
            nats: settings.nats.map(Link::new),
            streaming: settings.nats_stream.map(Link::new),
        }
    }

    /// Succeeds only once the broker has confirmed the message. `body` is JSON.
    pub async fn send(&self, sink: &Sink, id: &str, body: &str) -> Result<(), SendError> {
        let message = Message { id, body };
        match &sink.route {
            Route::Kafka { topic } => {
                let link = configured(&self.kafka, "kafka")?;
                link.run(|kafka| async move { kafka.produce(topic, message).await }).await
            }
            Route::Nats { subject } => {
                let link = configured(&self.nats, "nats")?;
                link.run(|nats| async move { nats.publish(subject, message).await }).await
            }
            Route::JetStream { subject } => {
                let link = configured(&self.jetstream, "jsm")?;
                link.run(|nats| async move { nats.store(subject, message).await }).await
            }
            Route::NatsStreaming { channel } => {
                let link = configured(&self.streaming, "nats_stream")?;
                link.run(|session| async move { session.publish(channel, message).await }).await
            }
            Route::AmqpQueue(queue) => {
                let link = configured(&self.amqp, "amqp")?;
                link.run(|amqp| async move { amqp.enqueue(queue, message).await }).await
            }
            Route::AmqpExchange(exchange) => {
                let link = configured(&self.amqp, "amqp")?;
                link.run(|amqp| async move { amqp.route(exchange, message).await }).await
            }
            Route::Conductor | Route::Sqs { .. } => {
                Err(Permanent(format!("{} is not a broker", sink.provider)))
            }
        }
    }
}

fn configured<'a, T>(link: &'a Option<T>, section: &str) -> Result<&'a T, SendError> {
    link.as_ref().ok_or_else(|| {
        Retry(format!(
            "no broker is set up for this sink: add \"{section}\" to WAITPOINT_BROKERS, \
            or on AWS to the secret that BrokersSecretArn names"
        ))
    })
}
