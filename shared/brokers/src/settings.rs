//! The operator's document of brokers. It holds secrets: nothing here has `Debug`,
//! and no complaint repeats a value.

use async_nats::{ConnectOptions, ServerAddr};
use lapin::uri::{AMQPScheme, AMQPUri, AMQPUserInfo};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use url::Url;
use waitpoint_validation::{Field, Fields, Request, choice};

use crate::tls::{Tls, certificates};

const SERVERS: usize = 32;
const TEXT_CHARS: usize = 65_536;

/// Read it with [`Request::parse`].
#[derive(Default)]
pub struct Settings {
    pub(crate) amqp: Option<AmqpSettings>,
    pub(crate) kafka: Option<KafkaSettings>,
    pub(crate) nats: Option<NatsSettings>,
    pub(crate) jsm: Option<NatsSettings>,
    pub(crate) nats_stream: Option<StreamingSettings>,
}

pub(crate) struct AmqpSettings {
    pub url: AMQPUri,
    pub tls: Tls,
    /// `x-queue-type` for the queues that have to be created.
    pub queue_type: Option<QueueType>,
}

#[derive(Clone)]
pub(crate) struct KafkaSettings {
    pub servers: Vec<String>,
    pub tls: Option<Tls>,
    pub login: Option<(Mechanism, Login)>,
}

#[derive(Clone)]
pub(crate) struct NatsSettings {
    pub servers: Vec<ServerAddr>,
    pub tls: Option<Tls>,
    pub login: Option<Login>,
    pub token: Option<String>,
    /// The text of a `.creds` file.
    pub credentials: Option<String>,
    pub subject_prefix: String,
}

pub(crate) struct StreamingSettings {
    pub nats: NatsSettings,
    pub cluster_id: String,
}

#[derive(Clone)]
pub(crate) struct Login {
    pub username: String,
    pub password: String,
}

choice! {
    pub enum Mechanism {
        Plain = "PLAIN",
        ScramSha256 = "SCRAM-SHA-256",
        ScramSha512 = "SCRAM-SHA-512",
    }
}

choice! {
    pub enum QueueType {
        Classic = "classic",
        Quorum = "quorum",
    }
}

impl Request for Settings {
    fn read(fields: &mut Fields) -> Self {
        Self {
            amqp: fields.get("amqp").object(amqp).flatten(),
            kafka: fields.get("kafka").object(kafka),
            nats: fields.get("nats").object(nats),
            jsm: fields.get("jsm").object(jetstream),
            nats_stream: fields.get("nats_stream").object(streaming),
        }
    }
}

fn amqp(fields: &mut Fields) -> Option<AmqpSettings> {
    let rule =
        "must look like amqps://user:password@host:5671/vhost, with each part percent-encoded";
    let url = parsed(&fields.get("url").required(), rule, |text| text.parse::<AMQPUri>().ok());
    let plain = url.as_ref().is_some_and(|url| url.scheme == AMQPScheme::AMQP);
    // A URL without a login is read as having the broker's well-known one.
    let has_password =
        url.as_ref().is_some_and(|url| url.authority.userinfo != AMQPUserInfo::default());
    let tls = transport(fields, plain && has_password);
    fields.get("tls").refuse_if(plain && tls.is_some(), "needs a url that begins with amqps://");
    let queue_type = fields.get("queueType").choice();
    Some(AmqpSettings { url: url?, tls: tls.unwrap_or_default(), queue_type })
}

fn kafka(fields: &mut Fields) -> KafkaSettings {
    let servers = servers(fields, "must be host:port", |text| {
        let url = Url::parse(&format!("kafka://{text}")).ok()?;
        Some(format!("{}:{}", url.host_str()?, url.port()?)).filter(|bare| bare == text)
    });
    let (login, field) = (login(fields), fields.get("mechanism"));
    field.refuse_if(field.is_filled() && login.is_none(), "needs a username and a password");
    let mechanism = if login.is_some() { field.required().choice() } else { None };
    KafkaSettings { servers, tls: transport(fields, login.is_some()), login: mechanism.zip(login) }
}

fn nats(fields: &mut Fields) -> NatsSettings {
    let rule = "must look like nats://host:4222 or tls://host:4222, without a password";
    let server = |text: &str| {
        let server = text.parse::<ServerAddr>().ok().filter(|_| !text.contains(['@', ',']))?;
        matches!(server.scheme(), "nats" | "tls").then_some(server)
    };
    let credentials =
        parsed(&fields.get("credentials"), "must be the text of a .creds file", |text| {
            ConnectOptions::with_credentials(text).ok().map(|_| text.to_owned())
        });
    let (servers, login) = (servers(fields, rule, server), login(fields));
    let token = fields.get("token").text(TEXT_CHARS);
    let is_exposed = servers.iter().any(|server| !server.tls_required());
    let tls = transport(fields, is_exposed && (login.is_some() || token.is_some()));
    NatsSettings { servers, tls, login, token, credentials, subject_prefix: String::new() }
}

fn jetstream(fields: &mut Fields) -> NatsSettings {
    let subject_prefix = subject_part(&fields.get("subjectPrefix")).unwrap_or_default();
    NatsSettings { subject_prefix, ..nats(fields) }
}

fn streaming(fields: &mut Fields) -> StreamingSettings {
    let cluster_id = subject_part(&fields.get("clusterId"));
    let cluster_id = cluster_id.unwrap_or_else(|| "test-cluster".to_owned());
    StreamingSettings { nats: nats(fields), cluster_id }
}

fn subject_part(field: &Field) -> Option<String> {
    let plain = |next: char| next.is_ascii_alphanumeric() || "._-".contains(next);
    parsed(field, "may hold only A-Z a-z 0-9 . _ -", |text| {
        text.chars().all(plain).then(|| text.to_owned())
    })
}

fn servers<T>(fields: &mut Fields, rule: &str, parse: impl Fn(&str) -> Option<T>) -> Vec<T> {
    let list = fields.get("servers").required();
    list.list(1..=SERVERS, |server| parsed(&server, rule, &parse)).unwrap_or_default()
}

fn login(fields: &mut Fields) -> Option<Login> {
    let [username, password] = both(fields, ["username", "password"])?;
    Some(Login { username: username.text(TEXT_CHARS)?, password: password.text(TEXT_CHARS)? })
}

/// A secret goes unencrypted only if the operator says so.
fn transport(fields: &mut Fields, carries_secret: bool) -> Option<Tls> {
    let field = fields.get("tls");
    let rule = "is required with a password or a token; write false to send it unencrypted";
    field.refuse_if(carries_secret && !field.is_filled(), rule);
    tls(&field)
}

/// `true`, or an object of certificates.
fn tls(field: &Field) -> Option<Tls> {
    if field.any()?.to_value().is_boolean() {
        return field.flag()?.then(Tls::default);
    }
    let chain = |field: &Field| {
        parsed(field, "must be the text of certificates in PEM, not a file's name", |text| {
            certificates(text).ok().filter(|found| !found.is_empty()).map(|_| text.to_owned())
        })
    };
    let key = |field: &Field| {
        parsed(field, "must be the text of an unencrypted private key in PEM", |text| {
            PrivateKeyDer::from_pem_slice(text.as_bytes()).ok().map(|_| text.to_owned())
        })
    };
    field.object(|fields| {
        let identity = both(fields, ["certificate", "key"]);
        let identity = identity.and_then(|[public, private]| chain(&public).zip(key(&private)));
        Tls { ca: chain(&fields.get("ca")), identity }
    })
}

/// Two fields of which each needs the other.
fn both<'a>(fields: &mut Fields<'a>, names: [&'static str; 2]) -> Option<[Field<'a>; 2]> {
    let pair = names.map(|name| fields.get(name));
    pair.iter().any(Field::is_filled).then(|| pair.map(Field::required))
}

fn parsed<T>(field: &Field, rule: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    parse(&field.text(TEXT_CHARS)?).or_else(|| field.refuse(rule))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_named_and_its_value_is_not() {
        for (document, complaint) in [
            (r#"{"kafak": {}}"#, "kafak is not a known field; the nearest is kafka"),
            (r#"{"kafka": "hunter2"}"#, "kafka must be"),
            (r#"{"kafka": {}}"#, "kafka.servers is required"),
            (r#"{"kafka": {"servers": ["u:hunter2@k:1"]}}"#, "servers[0] must be host:port"),
            (r#"{"kafka": {"servers": ["k"]}}"#, "servers[0] must be host:port"),
            (r#"{"kafka": {"username": "u", "password": "hunter2"}}"#, "mechanism is required"),
            (r#"{"kafka": {"mechanism": "PLAIN"}}"#, "needs a username"),
            (r#"{"nats": {"servers": ["nats://u:hunter2@n"]}}"#, "without a password"),
            (r#"{"nats": {"password": "hunter2"}}"#, "nats.username is required"),
            (r#"{"nats": {"servers": ["nats://n"], "token": "hunter2"}}"#, "nats.tls is required"),
            (r#"{"kafka": {"username": "u", "password": "hunter2"}}"#, "kafka.tls is required"),
            (r#"{"nats": {"credentials": "hunter2"}}"#, ".creds file"),
            (r#"{"nats": {"subjectPrefix": "a"}}"#, "subjectPrefix is not a known field"),
            (r#"{"jsm": {"tls": {"ca": "/etc/hunter2.pem"}}}"#, "jsm.tls.ca must be the text"),
            (r#"{"jsm": {"tls": {"key": "hunter2"}}}"#, "tls.certificate is required"),
            (r#"{"amqp": {"url": "http://u:hunter2@r"}}"#, "amqp.url must look like"),
            (r#"{"amqp": {"url": "amqp://u:hunter2@r", "tls": true}}"#, "amqps://"),
            (r#"{"amqp": {"url": "amqp://u:hunter2@r"}}"#, "unencrypted"),
            (r#"{"amqp": {"url": "amqp://u:hunter2@r""#, "JSON"),
        ] {
            let error = Settings::parse(document.as_bytes()).err().expect(document).to_string();
            assert!(error.contains(complaint) && !error.contains("hunter2"), "{document}: {error}");
        }
    }

    #[test]
    fn a_server_whose_address_asks_for_tls_needs_no_more_said() {
        assert!(Settings::parse(br#"{"nats": {"servers": ["tls://n"], "token": "t"}}"#).is_ok());
    }
}
