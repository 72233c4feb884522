//! Keys. Only their hashes are stored, inside the account, so that one read checks a request.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use waitpoint_validation::Stamp;
use waitpoint_validation::account::Account;
use waitpoint_validation::limits::KEYS_PER_ACCOUNT;

use super::AWS;
use crate::access::Permission;
use crate::definitions::Definition;
use crate::operations::Deed;
use crate::{Caller, Engine, Error, Result};

const KEY_PREFIX: &str = "wpk_";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyInfo {
    pub key_id: String,
    pub created_at: Stamp,
    pub(super) sha256: String,
}

impl KeyInfo {
    pub fn view(&self) -> Value {
        json!({"keyId": self.key_id, "createdAt": self.created_at.to_string()})
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct IssuedKey {
    pub key_id: String,
    pub key: String,
}

/// A plain hash is enough: a key is 256 random bits, not a password.
pub fn hash_key(key: &str) -> [u8; 32] {
    Sha256::digest(key).into()
}

/// A key is `wpk_<secret>_<account in base64>`.
fn account_of(key: &str) -> Option<String> {
    let (_, encoded) = key.strip_prefix(KEY_PREFIX)?.split_once('_')?;
    String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()
}

impl Engine {
    pub async fn authenticate(&self, key: &str) -> Result<Caller> {
        let hash = hash_key(key);
        // A deployment that hashed an unset variable must not be open to whoever sends no key.
        let admin = self.settings.admin_key_sha256.filter(|_| !key.is_empty());
        if admin.is_some_and(|admin| admin.ct_eq(&hash).into()) {
            return Ok(Caller::admin());
        }
        let refused = || {
            Error::Unauthenticated(
                "the key is unknown or revoked, or its account is disabled".to_owned(),
            )
        };
        let account = self
            .defined_lately::<Account>(&account_of(key).ok_or_else(refused)?)
            .await?
            .ok_or_else(refused)?;
        let hash = hex::encode(hash);
        let known = account
            .state
            .iter()
            .find(|known| known.sha256.as_bytes().ct_eq(hash.as_bytes()).into());
        let via = known
            .filter(|_| account.spec.enabled)
            .map(|known| format!("key:{}", known.key_id))
            .ok_or_else(refused)?;
        Ok(account.into_caller(via))
    }

    pub async fn issue_key(&self, caller: &Caller, account: &str) -> Result<IssuedKey> {
        caller.require(Permission::Administer)?;
        if account == AWS {
            return Err(Error::Conflict(
                "the account aws stands for direct invocations, and has no keys".to_owned(),
            ));
        }
        let key = format!(
            "{KEY_PREFIX}{}_{}",
            self.secret_text(),
            BASE64_URL_SAFE_NO_PAD.encode(account)
        );
        let info = KeyInfo {
            key_id: format!("{:016x}", self.random()),
            created_at: self.now(),
            sha256: hex::encode(hash_key(&key)),
        };
        let add = |account: &mut Definition<Account>| {
            account.state.retain(|known| known.key_id != info.key_id);
            if account.state.len() >= KEYS_PER_ACCOUNT {
                return Err(Error::Conflict(format!(
                    "the account has {KEYS_PER_ACCOUNT} keys; revoke one first"
                )));
            }
            account.state.insert(0, info.clone());
            Ok(())
        };
        let note = self.audit_write(
            caller,
            Deed::IssuedKey,
            &Definition::<Account>::id_of(account),
            Some(info.key_id.clone()),
        );
        self.change_state(account, note, add).await?;
        Ok(IssuedKey { key_id: info.key_id, key })
    }

    /// Newest first.
    pub async fn keys(&self, caller: &Caller, account: &str) -> Result<Vec<KeyInfo>> {
        Ok(self.definition::<Account>(caller, account).await?.state)
    }

    pub async fn revoke_key(&self, caller: &Caller, account: &str, key_id: &str) -> Result<()> {
        if !self.keys(caller, account).await?.iter().any(|known| known.key_id == key_id) {
            return Err(Error::NotFound(format!(
                "the account {account} has no such key; it may be revoked already"
            )));
        }
        let revoke = |account: &mut Definition<Account>| {
            account.state.retain(|known| known.key_id != key_id);
            Ok(())
        };
        let note = self.audit_write(
            caller,
            Deed::RevokedKey,
            &Definition::<Account>::id_of(account),
            Some(key_id.to_owned()),
        );
        self.change_state(account, note, revoke).await.map(drop)
    }
}
