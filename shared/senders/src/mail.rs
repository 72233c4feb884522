//! Mail, over SMTP.

use anyhow::{Context, ensure};
use lettre::message::Mailbox;
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::transport::smtp::{self, extension::ClientId};
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use tokio::sync::OnceCell;
use url::Url;
use waitpoint_engine::ports::SendError::{self, Permanent, Retry};
use waitpoint_validation::address::is_loopback;

use crate::setting::Setting;

type Transport = AsyncSmtpTransport<Tokio1Executor>;

/// RFC 4954's refusals of a login. They are no fault of the mail's, and an operator can mend them.
const LOGIN_REFUSED: [u16; 4] = [530, 534, 535, 538];

/// The URL may hold a password, so this has no `Debug`.
#[derive(Clone)]
pub struct Mail {
    /// `smtp://[user:password@]host[:port]`, or `smtps://` for TLS from the first byte; or the
    /// ARN of a secret that holds that URL.
    pub smtp_url: String,
    /// `ops@example.com` or `Waitpoint <ops@example.com>`.
    pub from: String,
}

impl Mail {
    pub(crate) fn open(self) -> anyhow::Result<Setting<Mailer>> {
        let Self { smtp_url, from } = self;
        if !smtp_url.starts_with("arn:") {
            return Ok(Setting::Fixed(Mailer::new(&smtp_url, &from)?.into()));
        }
        let make =
            move |url: &str| Mailer::new(url, &from).context("the SMTP secret cannot be used");
        Ok(Setting::secret(smtp_url, make))
    }
}

pub(crate) struct Mailer {
    url: Url,
    from: Mailbox,
    transport: OnceCell<Transport>,
}

pub(crate) fn not_configured() -> SendError {
    let advice = "mail is not set up: set WAITPOINT_SMTP_URL and WAITPOINT_MAIL_FROM, \
        or on AWS the parameters SmtpSecretArn and MailFrom";
    Retry(advice.to_owned())
}

impl Mailer {
    fn new(smtp_url: &str, from: &str) -> anyhow::Result<Self> {
        let from = from.trim().parse().with_context(|| {
            format!("WAITPOINT_MAIL_FROM must be one mail address, not {from:?}")
        })?;
        Ok(Self { url: server(smtp_url)?, from, transport: OnceCell::new() })
    }

    pub async fn send(
        &self,
        id: &str,
        to: &[String],
        subject: String,
        text: String,
    ) -> Result<(), SendError> {
        let message = self.compose(id, to, subject, text);
        let message =
            message.map_err(|error| Permanent(format!("the mail is not valid: {error}")))?;
        let transport = self.transport.get_or_try_init(async || self.new_transport()).await;
        transport.map_err(refusal)?.send(message).await.map(drop).map_err(refusal)
    }

    /// It greets as the sender's domain. Relays may refuse lettre's default, `[127.0.0.1]`.
    fn new_transport(&self) -> Result<Transport, smtp::Error> {
        let name = ClientId::Domain(self.from.email.domain().to_owned());
        Ok(Transport::from_url(self.url.as_str())?.hello_name(name).build())
    }

    fn compose(
        &self,
        id: &str,
        to: &[String],
        subject: String,
        text: String,
    ) -> anyhow::Result<Message> {
        // RFC 3834: without it an out-of-office reply may quote an approval's link to the sender's inbox.
        let automatic = HeaderName::new_from_ascii_str("Auto-Submitted");
        let mut message = Message::builder()
            .raw_header(HeaderValue::new(automatic, "auto-generated".to_owned()))
            .message_id(Some(format!("<{id}@{}>", self.from.email.domain())))
            .from(self.from.clone())
            .subject(subject)
            .header(ContentType::TEXT_PLAIN);
        for recipient in to {
            message = message.to(recipient.parse()?);
        }
        Ok(message.body(text)?)
    }
}

/// The URL as lettre reads it. Only mail that stays on this machine, without a password, goes unencrypted.
fn server(text: &str) -> anyhow::Result<Url> {
    let rule = "WAITPOINT_SMTP_URL must look like smtp://user:password@host:587 or smtps://host, \
        with any / ? # or @ in the password percent-encoded";
    let mut url = Url::parse(text.trim()).context(rule)?;
    let host = url.host_str().context(rule)?;
    ensure!(matches!(url.scheme(), "smtp" | "smtps"), rule);
    ensure!(matches!(url.path(), "" | "/") && url.fragment().is_none(), rule);
    ensure!(matches!(url.query(), None | Some("tls=required")), rule);
    ensure!(url.username().is_empty() == url.password().is_none(), rule);
    if !is_loopback(host) || url.password().is_some() {
        url.set_query(Some("tls=required"));
    }
    Ok(url)
}

fn refusal(error: smtp::Error) -> SendError {
    let reason = format!("the mail server: {error}");
    let of_login = error.status().is_some_and(|code| LOGIN_REFUSED.contains(&code.into()));
    if error.is_permanent() && !of_login { Permanent(reason) } else { Retry(reason) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_without_a_password_goes_unencrypted() {
        let needs_tls = |url| server(url).unwrap().query() == Some("tls=required");
        assert!(!needs_tls("smtp://127.0.0.1:2525") && !needs_tls("smtp://localhost"));
        assert!(needs_tls("smtp://user:password@127.0.0.1") && needs_tls("smtp://mail.test:25"));
    }

    #[test]
    fn a_bad_url_is_refused_without_being_repeated() {
        let urls = "mail.test:25 http://mail.test smtp://u:hunter2/x@mail.test smtp://u:1#hunter2@m \
            smtp://hunter2@mail.test smtp://u:hunter2@mail.test?tls=opportunistic";
        for url in urls.split_whitespace() {
            let error = format!("{:#}", server(url).unwrap_err());
            assert!(error.contains("WAITPOINT_SMTP_URL") && !error.contains("hunter2"), "{error}");
        }
    }
}
