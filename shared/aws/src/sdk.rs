//! The SDK's configuration, put together by hand for a short cold start: the SDK's own loader
//! links STS and looks for profile files, and its own HTTP client parses every root on the system.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_dynamodb::config::SharedCredentialsProvider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore};
use base64::prelude::{BASE64_STANDARD, Engine};
use waitpoint_host::settings;

const ATTEMPTS: u32 = 4;
const FIRST_BACKOFF: Duration = Duration::from_millis(25);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(3);
/// Over the 5 seconds after which a retry recovers a transaction that is stuck in progress.
const OPERATION_TIMEOUT: Duration = Duration::from_secs(10);

/// The roots of Amazon Trust Services, to which AWS's endpoints chain.
const AMAZON_ROOT_NAMES: [&[u8]; 2] = [b"Amazon Root CA", b"Starfield Services Root"];
/// A root's issuer comes right after its serial number, and so within this many bytes.
const ISSUER_WITHIN_BYTES: usize = 256;

/// Where AWS is, and who calls it.
pub struct Connection {
    pub region: String,
    pub endpoint_url: Option<String>,
    pub credentials: SharedCredentialsProvider,
    /// A PEM file of roots to trust in place of Amazon's.
    pub ca_bundle: Option<PathBuf>,
}

impl Connection {
    pub fn from_env() -> Result<Self> {
        Ok(Self {
            region: settings::required("AWS_REGION")?,
            endpoint_url: settings::text("AWS_ENDPOINT_URL")?,
            credentials: SharedCredentialsProvider::new(
                EnvironmentVariableCredentialsProvider::new(),
            ),
            ca_bundle: settings::variable("AWS_CA_BUNDLE", str::parse)?,
        })
    }

    /// Every client that is made from this shares one HTTP client.
    pub fn sdk_config(self) -> Result<SdkConfig> {
        let roots = match &self.ca_bundle {
            Some(path) => std::fs::read_to_string(path)
                .with_context(|| format!("cannot read AWS_CA_BUNDLE, {}", path.display()))?,
            None => amazon_roots(),
        };
        ensure!(roots.contains("BEGIN CERTIFICATE"), "AWS_CA_BUNDLE holds no PEM certificate");
        let trust = TrustStore::empty().with_pem_certificate(roots);
        let http = aws_smithy_http_client::Builder::new()
            .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
            .tls_context(TlsContext::builder().with_trust_store(trust).build()?)
            .build_https();
        let timeouts = TimeoutConfig::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .operation_attempt_timeout(ATTEMPT_TIMEOUT)
            .operation_timeout(OPERATION_TIMEOUT);
        let retries =
            RetryConfig::standard().with_max_attempts(ATTEMPTS).with_initial_backoff(FIRST_BACKOFF);
        let mut config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::v2026_12_14())
            .region(Region::new(self.region))
            .credentials_provider(self.credentials)
            .http_client(http)
            .retry_config(retries)
            .timeout_config(timeouts.build());
        config.set_endpoint_url(self.endpoint_url);
        Ok(config.build())
    }
}

/// Picked out of Mozilla's list, as PEM, which is the only form that the SDK takes.
fn amazon_roots() -> String {
    let is_amazons = |der: &[u8]| {
        let head = &der[..der.len().min(ISSUER_WITHIN_BYTES)];
        AMAZON_ROOT_NAMES.iter().any(|name| head.windows(name.len()).any(|bytes| bytes == *name))
    };
    let pem = |der| {
        let encoded = BASE64_STANDARD.encode(der);
        format!("-----BEGIN CERTIFICATE-----\n{encoded}\n-----END CERTIFICATE-----\n")
    };
    webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().filter(|der| is_amazons(der)).map(pem).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn amazons_five_roots_are_found() {
        assert_eq!(super::amazon_roots().matches("BEGIN").count(), 5);
    }
}
