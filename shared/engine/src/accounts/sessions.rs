//! Console sessions. One stands in for a key, and is worth no more than that key is now.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use waitpoint_validation::Name;
use waitpoint_validation::account::Account;

use super::{ADMIN, hash_key};
use crate::id::digest;
use crate::ports::Item;
use crate::storage::{decode, key_of};
use crate::{Caller, Engine, Error, Id, Kind, Result};

pub const SESSION_LIFE: Duration = Duration::from_secs(12 * 3600);

#[derive(Serialize, Deserialize)]
struct Session {
    account: Name,
    via: String,
    /// Ties it to its key. The token salts it, since an admin key may be a guessable one.
    seal: String,
}

/// Anybody can send any token. Other markers begin with a name, which never holds a space.
fn id_of(token: &str) -> Id {
    Id::derived(Kind::Marker, &["console session", token])
}

fn seal(token: &str, key_sha256: &str) -> String {
    digest(&[token, key_sha256])
}

impl Engine {
    /// Gives the session's token, which is stored only as a hash.
    pub async fn open_session(&self, key: &str) -> Result<String> {
        let Caller { id: account, via, .. } = self.authenticate(key).await?;
        let token = self.secret_text();
        let session = Session { account, via, seal: seal(&token, &hex::encode(hash_key(key))) };
        let expires = Some((self.now() + SESSION_LIFE).seconds());
        let item = Item { expires, ..self.pointer(key_of(&id_of(&token)), &session, None) };
        self.put_all(vec![item]).await?;
        Ok(token)
    }

    pub async fn resume_session(&self, token: &str) -> Result<Caller> {
        let ended = || Error::Unauthenticated("the session has ended; sign in again".to_owned());
        let session: Session = decode(&self.live_item(&id_of(token)).await?.ok_or_else(ended)?)?;
        let account = self.defined::<Account>(&session.account).await?.ok_or_else(ended)?;
        let admin_key = self.settings.admin_key_sha256.filter(|_| *account.name == *ADMIN);
        let mut keys =
            account.state.iter().map(|key| key.sha256.clone()).chain(admin_key.map(hex::encode));
        if !account.spec.enabled || !keys.any(|key| seal(token, &key) == session.seal) {
            return Err(ended());
        }
        Ok(account.into_caller(session.via))
    }

    pub async fn close_session(&self, token: &str) -> Result<()> {
        self.delete_all(vec![key_of(&id_of(token))]).await
    }
}
