//! Running event handlers' JavaScript conditions.

use async_trait::async_trait;
use serde_json::Value;
use waitpoint_validation::Json;

use crate::Result;

/// The outer error is the host's. The inner is the script's own fault, worded to follow
/// "the condition", such as "threw TypeError: …".
#[async_trait]
pub trait Scripts: Send + Sync {
    /// Finds the faults that need no payload to show.
    async fn check(&self, source: &str) -> Result<Result<(), String>>;

    /// The script's value with the payload as `$`, if that is a boolean or a number; else null.
    async fn evaluate(&self, source: &str, payload: &Json) -> Result<Result<Value, String>>;
}
