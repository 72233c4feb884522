//! When to send a request again.

use std::time::{Duration, Instant};

use reqwest::Method;
use reqwest::header::{HeaderMap, RETRY_AFTER};

use super::{Client, Failure, Record, Request};
use crate::output;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(60);
const QUICK_RETRIES: u32 = 3;

/// For how long a command outlasts a server that is away.
#[derive(Clone, Copy)]
pub enum Patience {
    Endless,
    Until(Instant),
}

impl Patience {
    fn is_spent(self) -> bool {
        matches!(self, Self::Until(end) if Instant::now() >= end)
    }
}

pub fn asked_pause(headers: &HeaderMap) -> Option<Duration> {
    let seconds = headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds).min(LONGEST_ASKED_PAUSE))
}

/// The jitter keeps a restarted server from meeting all its clients at once.
async fn pause(failure: &Failure, retries: u32) {
    let own = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(retries)).min(LONGEST_PAUSE);
    let own = own.mul_f64(rand::random_range(0.5..1.0));
    tokio::time::sleep(own.max(failure.retry_after.unwrap_or_default())).await;
}

impl Client {
    /// Sends a request, and a few times more if it is certain that this does nothing twice.
    pub async fn send(&self, request: &Request) -> Result<Record, Failure> {
        let harmless = |failure: &Failure| {
            failure.is_throttled()
                || request.method == Method::GET && failure.may_pass() && self.reached.get()
        };
        for retries in 0..QUICK_RETRIES {
            match self.send_once(request).await {
                Err(failure) if harmless(&failure) => pause(&failure, retries).await,
                answer => return answer,
            }
        }
        self.send_once(request).await
    }

    /// Sends a request that may be repeated safely, through restarts and overload.
    pub async fn insist(&self, request: &Request, patience: Patience) -> Result<Record, Failure> {
        let mut retries = 0;
        loop {
            match self.send_once(request).await {
                Err(failure)
                    if failure.may_pass() && self.reached.get() && !patience.is_spent() =>
                {
                    if retries == QUICK_RETRIES {
                        output::note(&format!("{}; still trying", failure.reason));
                    }
                    pause(&failure, retries).await;
                    retries += 1;
                }
                answer => return answer,
            }
        }
    }
}
