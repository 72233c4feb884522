//! A sink: a message broker and a destination in it, written `provider:destination`.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use super::destination::is_plain;
use crate::{Choice, choice};

choice! {
    pub enum Provider {
        Sqs = "sqs",
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sink {
    pub provider: Provider,
    /// For SQS: a queue's name, URL or ARN.
    pub destination: String,
}

impl Sink {
    /// The name of the SQS queue, however it was written.
    pub fn queue_name(&self) -> Option<&str> {
        self.destination.rsplit(['/', ':']).next().filter(|_| self.provider == Provider::Sqs)
    }
}

impl FromStr for Sink {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts =
            text.split_once(':').and_then(|(name, rest)| Some((Provider::from_word(name)?, rest)));
        let (provider, destination) =
            parts.ok_or("must be provider:destination, such as sqs:orders")?;
        let sink = Self { provider, destination: destination.to_owned() };
        let named = sink.queue_name().is_some_and(|name| name.len() <= 80 && is_plain(name, "-_."));
        if !named || !is_plain(destination, "-_./:") {
            return Err("must name an SQS queue by its name, URL or ARN".to_owned());
        }
        Ok(sink)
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
