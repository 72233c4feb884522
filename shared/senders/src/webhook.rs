//! Webhooks. An error names the origin at most: the rest of a URL is often a secret.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::{Client, Response, StatusCode, redirect};
use tokio::time::timeout;
use url::Url;
use waitpoint_engine::ports::SendError::{self, Permanent, Retry};
use waitpoint_validation::address::{AllowedHost, Reach, reach};

use crate::resolver::{Dns, NOT_PUBLIC, Resolver};
use crate::root_cause;

/// Shared between a host's addresses, so that a dead one leaves time for the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Under the 60 seconds after which load balancers commonly drop an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);
/// A body is read only to keep the connection, which is worth no more than this.
const DRAIN_BYTES: usize = 4096;
const DRAIN_TIME: Duration = Duration::from_millis(250);

pub(crate) struct Webhooks {
    allowed: Vec<AllowedHost>,
    dns: Dns,
    /// By whether it is guarded, then by whether it speaks TLS. Each has a pool of its own, so no
    /// guarded request travels on a connection that the guard never saw.
    clients: [[OnceLock<Client>; 2]; 2],
}

impl Webhooks {
    pub fn new(allowed: Vec<AllowedHost>, dns: Dns) -> Self {
        Self { allowed, dns, clients: Default::default() }
    }

    pub async fn post(
        &self,
        url: &str,
        headers: Vec<(String, String)>,
        body: String,
    ) -> Result<(), SendError> {
        let url = Url::parse(url).map_err(|error| Permanent(format!("bad URL: {error}")))?;
        let origin = url.origin().ascii_serialization();
        let public_only = match reach(&url, &self.allowed) {
            Reach::Allowed => false,
            Reach::PublicOnly => true,
            Reach::Refused => return Err(Retry(format!("could not reach {origin}: {NOT_PUBLIC}"))),
        };
        let failed = |error: reqwest::Error| {
            Retry(format!("could not reach {origin}: {}", root_cause(&error.without_url())))
        };
        let client = self.client(public_only, url.scheme() == "https").map_err(failed)?;
        // As text a value could only be ASCII, and one filled in from a payload may not be.
        let request = headers.into_iter().fold(client.post(url), |request, (name, value)| {
            request.header(name, value.into_bytes())
        });
        let request = request.body(body).build();
        let request = request.map_err(|_| Permanent("the URL or a header is not valid".into()))?;
        let response = client.execute(request).await.map_err(failed)?;
        let status = response.status();
        let _ = timeout(DRAIN_TIME, drain(response)).await;
        verdict(&origin, status)
    }

    fn client(&self, public_only: bool, tls: bool) -> reqwest::Result<&Client> {
        let slot = &self.clients[usize::from(public_only)][usize::from(tls)];
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        let builder = Client::builder()
            .user_agent(concat!("Waitpoint/", env!("CARGO_PKG_VERSION")))
            .dns_resolver(Arc::new(Resolver { dns: self.dns.clone(), public_only }))
            .redirect(redirect::Policy::none())
            // A proxy would resolve the name itself, behind the guard's back.
            .no_proxy()
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT);
        // Reading the system's roots takes milliseconds, and fails on a machine that has none.
        let client = if tls { builder } else { builder.tls_certs_only([]) }.build()?;
        Ok(slot.get_or_init(|| client))
    }
}

async fn drain(mut response: Response) {
    let mut read = 0;
    while read <= DRAIN_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        read += chunk.len();
    }
}

fn verdict(origin: &str, status: StatusCode) -> Result<(), SendError> {
    match status.as_u16() {
        200..300 => Ok(()),
        300..400 => Err(Retry(format!("{origin} answered {status}; redirects are not followed"))),
        410 => Err(Permanent(format!("{origin} answered {status}"))),
        _ => Err(Retry(format!("{origin} answered {status}"))),
    }
}
