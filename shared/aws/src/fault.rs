//! What went wrong with a call to AWS, in words that are safe to log.

use std::error::Error;

use anyhow::Chain;
use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};
use waitpoint_engine::ports::StoreError;

/// The SDK's own description holds the whole response, and with it any item that came back.
pub(crate) fn fault<E>(operation: &str, error: &SdkError<E>) -> StoreError
where
    E: Error + ProvideErrorMetadata + 'static,
{
    let cause = match (error.code(), error.raw_response()) {
        (Some(code), _) => cause(code, error.message()),
        (None, Some(response)) => format!("an unreadable answer with status {}", response.status()),
        (None, None) => Chain::new(error).map(ToString::to_string).collect::<Vec<_>>().join(": "),
    };
    StoreError(format!("{operation} failed: {cause}"))
}

/// A validation message can go on to quote the request, so it is cut where a quotation begins.
pub(crate) fn cause(code: &str, message: Option<&str>) -> String {
    match message.and_then(|message| message.split(['\'', '"', '{', '[']).next()) {
        Some(message) => format!("{code}: {}", message.trim_end()),
        None => code.to_owned(),
    }
}
