//! Where the brokers' settings come from.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use tokio::sync::Mutex;
use waitpoint_brokers::{Brokers, Settings};
use waitpoint_engine::ports::SendError::{self, Retry};
use waitpoint_validation::Request;

use crate::aws::Services;

/// How long a rotated password takes to be used.
const SECRET_LIFETIME: Duration = Duration::from_secs(60);

/// It holds passwords, and so has no `Debug`.
#[derive(Clone, Default)]
pub enum BrokerSettings {
    #[default]
    None,
    /// A JSON document, or the path of a file that holds one.
    Document(String),
    /// The ARN of a secret that holds the document. It is read when a message needs it,
    /// so a fault in it holds up no other kind of delivery.
    Secret(String),
}

pub(crate) enum Source {
    Fixed(Arc<Brokers>),
    Secret { arn: String, latest: Mutex<Option<Reading>> },
}

pub(crate) struct Reading {
    at: SystemTime,
    text: String,
    brokers: Arc<Brokers>,
}

impl Source {
    pub fn new(settings: BrokerSettings) -> anyhow::Result<Self> {
        let text = match settings {
            BrokerSettings::None => return Ok(Self::Fixed(Arc::default())),
            BrokerSettings::Secret(arn) => return Ok(Self::Secret { arn, latest: None.into() }),
            BrokerSettings::Document(text) if text.trim_start().starts_with('{') => text,
            BrokerSettings::Document(path) => std::fs::read_to_string(path).context(
                "WAITPOINT_BROKERS must be a JSON object, or the path of a file with one",
            )?,
        };
        let settings =
            Settings::parse(text.as_bytes()).context("WAITPOINT_BROKERS is not valid")?;
        Ok(Self::Fixed(Brokers::new(settings).into()))
    }

    pub async fn brokers(&self, aws: &Services) -> Result<Arc<Brokers>, SendError> {
        let (arn, mut latest) = match self {
            Self::Fixed(brokers) => return Ok(brokers.clone()),
            Self::Secret { arn, latest } => (arn, latest.lock().await),
        };
        let now = SystemTime::now();
        if let Some(reading) = latest.as_ref().filter(|last| now < last.at + SECRET_LIFETIME) {
            return Ok(reading.brokers.clone());
        }
        let text = aws.secret(arn).await?;
        let brokers = match latest.as_ref() {
            Some(last) if last.text == text => last.brokers.clone(),
            _ => {
                let invalid = |error| Retry(format!("the brokers' secret is not valid: {error}"));
                Brokers::new(Settings::parse(text.as_bytes()).map_err(invalid)?).into()
            }
        };
        Ok(latest.insert(Reading { at: now, text, brokers }).brokers.clone())
    }
}
