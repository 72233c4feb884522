//! `waitpoint accounts keys`.

use anyhow::Result;
use serde_json::json;
use waitpoint_validation::Json;

use super::Session;
use crate::client::{Fields, Limit, Request};
use crate::exit::Exit;
use crate::output::{self, Cell, Column, Format, printable};

const COLUMNS: &[Column] =
    &[Column("KEY ID", Cell::Whole("/keyId")), Column("ISSUED", Cell::Age("/createdAt"))];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a key, and show it this once
    Issue { account: String },
    /// List the ids of an account's keys
    List { account: String },
    /// Stop a key from working
    Revoke { account: String, key_id: String },
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Issue { account } => {
                let request = Request::post(&["accounts", &account, "keys"], Fields::default());
                let issued = session.client.send(&request).await?;
                let id = issued.text("keyId");
                let sentence = format!(
                    "Issued the key {id} to {account}. Copy it now: it is not shown again."
                );
                session.format.done(&issued, &sentence)?;
                if session.format == Format::Human {
                    output::line(&printable(issued.text("key")))?;
                }
                Ok(Exit::Success)
            }
            Self::List { account } => {
                session
                    .list(
                        Request::get(&["accounts", &account, "keys"]),
                        Limit::NONE,
                        COLUMNS,
                        "keys",
                    )
                    .await
            }
            Self::Revoke { account, key_id } => {
                session
                    .client
                    .send(&Request::delete(&["accounts", &account, "keys", &key_id]))
                    .await?;
                let answer = Json::of(&json!({"keyId": key_id, "revoked": true}));
                session
                    .format
                    .done(&answer.into(), &format!("Revoked the key {key_id} of {account}"))
            }
        }
    }
}
