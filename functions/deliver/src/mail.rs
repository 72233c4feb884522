//! Mail, whose server and password are in Secrets Manager.
//!
//! The secret is read when the first mail is due, so that a missing one holds up no other
//! delivery, and again after a failure, so that a new password needs no deployment.

use std::sync::Arc;

use anyhow::Context;
use async_trait::async_trait;
use aws_config::SdkConfig;
use tokio::sync::Mutex;
use waitpoint_engine::ports::{Content, Parcel, SendError, Sender};
use waitpoint_host::settings;
use waitpoint_senders::{Config, Mail, Senders};

pub struct WithMail {
    others: Arc<Senders>,
    mail: Option<SecretMail>,
}

struct SecretMail {
    secrets: aws_sdk_secretsmanager::Client,
    secret_arn: String,
    from: String,
    loaded: Mutex<Option<Arc<Senders>>>,
}

impl WithMail {
    pub fn from_env(others: Arc<Senders>, sdk: &SdkConfig) -> anyhow::Result<Self> {
        let Some(secret_arn) = settings::text("WAITPOINT_SMTP_SECRET_ARN")? else {
            return Ok(Self { others, mail: None });
        };
        let mail = SecretMail {
            secrets: aws_sdk_secretsmanager::Client::new(sdk),
            secret_arn,
            from: settings::required("WAITPOINT_MAIL_FROM")?,
            loaded: Mutex::default(),
        };
        Ok(Self { others, mail: Some(mail) })
    }
}

#[async_trait]
impl Sender for WithMail {
    async fn send(&self, parcel: Parcel) -> Result<(), SendError> {
        match (&parcel.content, &self.mail) {
            (Content::Mail { .. }, Some(mail)) => mail.send(parcel).await,
            _ => self.others.send(parcel).await,
        }
    }
}

impl SecretMail {
    async fn send(&self, parcel: Parcel) -> Result<(), SendError> {
        let senders = self.senders().await.map_err(|error| {
            tracing::error!(target: "waitpoint", cause = format!("{error:#}"), "mail is not set up");
            SendError::Retry("the SMTP secret cannot be used; the log of deliver says why".into())
        })?;
        let sent = senders.send(parcel).await;
        if sent.is_err() {
            *self.loaded.lock().await = None;
        }
        sent
    }

    async fn senders(&self) -> anyhow::Result<Arc<Senders>> {
        let mut loaded = self.loaded.lock().await;
        if let Some(senders) = &*loaded {
            return Ok(senders.clone());
        }
        let answer = self.secrets.get_secret_value().secret_id(&self.secret_arn).send().await;
        let secret = answer.map_err(|error| waitpoint_aws::fault("GetSecretValue", &error))?;
        let smtp_url = secret.secret_string().context("the secret must be text: an SMTP URL")?;
        let mail = Mail { smtp_url: smtp_url.trim().to_owned(), from: self.from.clone() };
        let senders = Senders::new(Config { mail: Some(mail), ..Config::default() })?;
        Ok(loaded.insert(Arc::new(senders)).clone())
    }
}
