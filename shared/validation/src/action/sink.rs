//! A sink: a message broker and a destination in it, written `provider:destination`.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use super::destination::is_plain;
use crate::{Choice, choice};

/// AMQP's limit on a name or a routing key, and ours on a NATS subject.
const NAME_BYTES: usize = 255;
const QUEUE_NAME_BYTES: usize = 80;
const TOPIC_BYTES: usize = 249;

choice! {
    pub enum Provider {
        Conductor = "conductor",
        Sqs = "sqs",
        Kafka = "kafka",
        Nats = "nats",
        Jsm = "jsm",
        NatsStream = "nats_stream",
        AmqpQueue = "amqp_queue",
        AmqpExchange = "amqp_exchange",
    }
}

impl Provider {
    /// Reads its word, or another spelling that Conductor's documentation uses.
    pub fn named(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "nats-stream" => Some(Self::NatsStream),
            "amqp" | "ampq" => Some(Self::AmqpQueue),
            word => Self::from_word(word),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sink {
    pub provider: Provider,
    /// Everything after the first colon, as it was written.
    pub destination: String,
    pub route: Route,
}

/// What a destination means to its provider.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Route {
    Conductor,
    Sqs { queue: String },
    Kafka { topic: String },
    Nats { subject: String },
    JetStream { subject: String },
    NatsStreaming { channel: String },
    AmqpQueue(Box<AmqpRoute>),
    AmqpExchange(Box<AmqpRoute>),
}

/// `durable`, `auto_delete`, `exchange_type` and `max_priority` apply when it has to be created.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct AmqpRoute {
    pub name: String,
    pub exchange_type: String,
    pub routing_key: String,
    pub durable: bool,
    pub auto_delete: bool,
    pub persistent: bool,
    pub max_priority: Option<u8>,
}

impl Sink {
    /// The name of the SQS queue, however it was written.
    pub fn queue_name(&self) -> Option<&str> {
        match &self.route {
            Route::Sqs { queue } => Some(queue),
            _ => None,
        }
    }
}

impl FromStr for Sink {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts =
            text.split_once(':').and_then(|(name, rest)| Some((Provider::named(name)?, rest)));
        let (provider, destination) = parts.ok_or_else(|| {
            let known: Vec<_> = Provider::ALL.iter().map(|provider| provider.word()).collect();
            let known = known.join(", ");
            format!("must be provider:destination, such as sqs:orders; the providers are {known}")
        })?;
        if destination.trim().is_empty() {
            return Err(format!("must name a destination after {provider}:"));
        }
        if destination.contains(char::is_control) {
            return Err("may not hold a line break or another control character".to_owned());
        }
        let route = match provider {
            Provider::Conductor => Route::Conductor,
            Provider::Sqs => Route::Sqs { queue: queue(destination)? },
            Provider::Kafka => Route::Kafka { topic: topic(destination)? },
            Provider::Nats => Route::Nats { subject: subject(destination)? },
            Provider::Jsm => Route::JetStream { subject: subject(destination)? },
            Provider::NatsStream => Route::NatsStreaming { channel: subject(destination)? },
            Provider::AmqpQueue => Route::AmqpQueue(amqp(destination)?.into()),
            Provider::AmqpExchange => Route::AmqpExchange(amqp(destination)?.into()),
        };
        Ok(Self { provider, destination: destination.to_owned(), route })
    }
}

fn queue(text: &str) -> Result<String, String> {
    let name = match text.split(['/', ':']).collect::<Vec<_>>()[..] {
        [name] | ["arn", _, "sqs", _, _, name] | ["https" | "http", "", "", _, .., name] => name,
        _ => "",
    };
    let plain = is_plain(name.strip_suffix(".fifo").unwrap_or(name), "-_");
    if plain && name.len() <= QUEUE_NAME_BYTES && is_plain(text, "-_./:") {
        return Ok(name.to_owned());
    }
    Err("must name an SQS queue by its name, URL or ARN".to_owned())
}

fn topic(text: &str) -> Result<String, String> {
    if is_plain(text, "-_.") && text.len() <= TOPIC_BYTES && !matches!(text, "." | "..") {
        return Ok(text.to_owned());
    }
    Err(format!("must name a Kafka topic: at most {TOPIC_BYTES} of A-Z a-z 0-9 . _ -"))
}

/// `subject[:queueGroup]`. The group concerns only subscribers.
fn subject(text: &str) -> Result<String, String> {
    let subject = text.split_once(':').map_or(text, |(subject, _)| subject);
    // A message to $JS.API.STREAM.DELETE.x is a command, run with the service's credentials.
    if ["$", "_INBOX.", "_STAN."].iter().any(|reserved| subject.starts_with(reserved)) {
        return Err("may not name one of NATS's own subjects ($…, _INBOX.…, _STAN.…)".to_owned());
    }
    let literal = subject.split('.').all(|token| !matches!(token, "" | "*" | ">"));
    if literal && subject.len() <= NAME_BYTES && !subject.contains(char::is_whitespace) {
        return Ok(subject.to_owned());
    }
    Err(format!(
        "must name a NATS subject such as orders.paid: at most {NAME_BYTES} bytes, \
        without spaces, wildcards or empty parts"
    ))
}

/// `name[?key=value&…]`. As in Conductor, nothing is URL-decoded and other keys are ignored.
fn amqp(text: &str) -> Result<AmqpRoute, String> {
    let (name, query) = text.split_once('?').unwrap_or((text, ""));
    if name.is_empty() || name.len() > NAME_BYTES || name.contains("://") {
        return Err(format!(
            "must name a queue or an exchange, in at most {NAME_BYTES} bytes; \
            the broker's address is the operator's to set"
        ));
    }
    let mut route = AmqpRoute {
        name: name.to_owned(),
        exchange_type: "topic".to_owned(),
        routing_key: String::new(),
        durable: true,
        auto_delete: false,
        persistent: true,
        max_priority: None,
    };
    for (key, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
        route.set(key.trim(), value.trim()).map_err(|rule| format!("needs {key} to be {rule}"))?;
    }
    Ok(route)
}

impl AmqpRoute {
    fn set(&mut self, key: &str, value: &str) -> Result<(), &'static str> {
        let flag = || value.to_ascii_lowercase().parse().map_err(|_| "true or false");
        match key.to_ascii_lowercase().as_str() {
            _ if value.is_empty() => {}
            _ if value.len() > NAME_BYTES => return Err("at most 255 bytes"),
            "exchangetype" => {
                let built_in = matches!(value, "direct" | "fanout" | "topic" | "headers");
                if !built_in && !value.starts_with("x-") {
                    return Err("direct, fanout, topic, headers or a plugin's x-… type");
                }
                self.exchange_type = value.to_owned();
            }
            "routingkey" => self.routing_key = value.to_owned(),
            "durable" => self.durable = flag()?,
            "autodelete" => self.auto_delete = flag()?,
            "deliverymode" if matches!(value, "1" | "2") => self.persistent = value == "2",
            "deliverymode" => return Err("1 or 2"),
            "maxpriority" => self.max_priority = Some(value.parse().map_err(|_| "0 to 255")?),
            _ => {}
        }
        Ok(())
    }
}

impl fmt::Display for Sink {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.provider, self.destination)
    }
}

impl Serialize for Sink {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sink(text: &str) -> Sink {
        text.parse().unwrap()
    }

    #[test]
    fn every_spelling_of_a_provider_is_shown_as_one() {
        for (written, shown) in [
            ("amqp:a", "amqp_queue:a"),
            ("ampq:a?durable=false", "amqp_queue:a?durable=false"),
            ("nats-stream:a:group", "nats_stream:a:group"),
            ("Conductor:my flow:step", "conductor:my flow:step"),
        ] {
            assert_eq!(sink(written).to_string(), shown);
            assert_eq!(sink(written), sink(shown));
        }
    }

    #[test]
    fn a_queue_has_one_name_however_it_is_written() {
        for prefix in ["", "arn:aws:sqs:eu-west-1:1:", "https://sqs.test/1/", "http://sqs:81/1/"] {
            assert_eq!(sink(&format!("sqs:{prefix}a.fifo")).queue_name(), Some("a.fifo"));
        }
        assert_eq!(sink("amqp:orders").queue_name(), None);
    }

    #[test]
    fn a_queue_group_is_no_part_of_the_subject() {
        assert_eq!(sink("jsm:a.b:workers").route, Route::JetStream { subject: "a.b".into() });
    }

    #[test]
    fn amqp_parameters_are_read_as_conductor_reads_them() {
        let text = "amqp_exchange:shop?EXCHANGETYPE=direct & routingKey = a%20b&durable=False\
            &autoDelete=true&deliveryMode=1&maxPriority=9&bindQueueName=q&colour=red&bare";
        let expected = AmqpRoute {
            name: "shop".into(),
            exchange_type: "direct".into(),
            routing_key: "a%20b".into(),
            durable: false,
            auto_delete: true,
            persistent: false,
            max_priority: Some(9),
        };
        assert_eq!(sink(text).route, Route::AmqpExchange(expected.into()));
    }

    #[test]
    fn a_bad_destination_is_refused_with_its_rule() {
        for (text, rule) in [
            ("orders", "provider:destination"),
            ("redis:orders", "amqp_exchange"),
            ("conductor:", "a destination"),
            ("conductor:a\nb", "line break"),
            ("sqs:a.b", "SQS queue"),
            ("sqs:arn:aws:sns:eu-west-1:1:a", "SQS queue"),
            ("sqs:https://user@sqs.test/1/a", "SQS queue"),
            ("kafka:a b", "Kafka topic"),
            ("kafka:broker:9092/a", "Kafka topic"),
            ("nats:a b", "NATS subject"),
            ("nats:a.*", "NATS subject"),
            ("nats:a..b", "NATS subject"),
            ("jsm:$JS.API.STREAM.DELETE.a", "NATS's own"),
            ("amqp:?durable=true", "a queue or an exchange"),
            ("amqp:amqp://broker/a", "operator"),
            ("amqp:a?deliveryMode=3", "deliveryMode to be 1 or 2"),
            ("amqp:a?durable=yes", "true or false"),
            ("amqp_exchange:a?exchangeType=round", "fanout"),
        ] {
            let error = text.parse::<Sink>().unwrap_err();
            assert!(error.contains(rule), "{text}: {error}");
        }
    }
}
