//! Destinations that are reached with the service's own AWS credentials.

mod events;
mod failure;
mod lambda;
mod secrets;
mod sqs;
mod states;

use std::collections::HashMap;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use waitpoint_engine::ports::SendError::{self, Permanent, Retry};

#[derive(Default)]
#[expect(clippy::large_enum_variant, reason = "a process has one")]
pub enum Aws {
    /// The SDK's usual chain, consulted when the first delivery needs it.
    #[default]
    FromEnvironment,
    Given(SdkConfig),
}

/// A service's clients, by region; `None` is the configured one.
type Clients<C> = Mutex<HashMap<Option<String>, C>>;

#[derive(Default)]
pub(crate) struct Services {
    config: OnceCell<SdkConfig>,
    events: Clients<aws_sdk_eventbridge::Client>,
    lambda: Clients<aws_sdk_lambda::Client>,
    secrets: Clients<aws_sdk_secretsmanager::Client>,
    sqs: Clients<aws_sdk_sqs::Client>,
    states: Clients<aws_sdk_sfn::Client>,
    queue_urls: Mutex<HashMap<String, String>>,
}

impl Services {
    pub fn new(aws: Aws) -> Self {
        match aws {
            Aws::FromEnvironment => Self::default(),
            Aws::Given(config) => Self { config: config.into(), ..Self::default() },
        }
    }

    async fn client<C: Clone>(
        &self,
        clients: &Clients<C>,
        region: Option<&str>,
        build: fn(&SdkConfig) -> C,
    ) -> Result<C, SendError> {
        if region.is_some_and(|region| !is_region(region)) {
            return Err(Permanent("the destination's region is not an AWS region".to_owned()));
        }
        let region = region.map(str::to_owned);
        if let Some(client) = clients.lock().get(&region) {
            return Ok(client.clone());
        }
        let load = || aws_config::load_defaults(BehaviorVersion::v2026_12_14());
        let base = self.config.get_or_init(load).await;
        let chosen = region.clone().map(Region::new).or_else(|| base.region().cloned());
        let chosen = chosen.ok_or_else(|| Retry("no AWS region is set: set AWS_REGION".into()))?;
        // The caller bounds each attempt, and a timeout chosen for the table would cut a long poll.
        let config = base
            .to_builder()
            .region(chosen)
            .retry_config(RetryConfig::disabled())
            .timeout_config(TimeoutConfig::disabled())
            .build();
        Ok(clients.lock().entry(region).or_insert_with(|| build(&config)).clone())
    }
}

fn region_of(arn: &str) -> Option<&str> {
    arn.strip_prefix("arn:")?.split(':').nth(2)
}

/// A region becomes part of a host's name, and some names under amazonaws.com are anybody's
/// (`lambda.s3-us-west-2.amazonaws.com` is a bucket).
fn is_region(text: &str) -> bool {
    text.rsplit_once('-').is_some_and(|(words, number)| {
        words.contains('-')
            && words.bytes().all(|next| next.is_ascii_lowercase() || next == b'-')
            && number.parse::<u8>().is_ok()
    })
}
