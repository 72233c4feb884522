//! The senders against servers on loopback that record what they are sent.

mod aws;
mod mail;
mod server;
mod webhook;

use waitpoint_engine::Id;
use waitpoint_engine::ports::{Content, Parcel, SendError, Sender};
use waitpoint_senders::Senders;

const ID: &str = "dlv_0123456789abcdef";

async fn send(senders: &Senders, content: Content) -> Result<(), SendError> {
    senders.send(Parcel { id: Id::parse(ID).unwrap(), content }).await
}

#[track_caller]
fn retried(result: Result<(), SendError>) -> String {
    match result {
        Err(SendError::Retry(reason)) => reason,
        other => panic!("expected a retry, not {other:?}"),
    }
}

#[track_caller]
fn dead(result: Result<(), SendError>) -> String {
    match result {
        Err(SendError::Permanent(reason)) => reason,
        other => panic!("expected a permanent failure, not {other:?}"),
    }
}
