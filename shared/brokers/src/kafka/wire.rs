//! One connection to one Kafka broker: TLS, SASL, and a request at a time.

use std::collections::HashMap;

use anyhow::{Context, anyhow, ensure};
use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::{ApiVersionsRequest, RequestHeader, ResponseHeader};
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};
use rsasl::prelude::{Mechname, SASLClient, SASLConfig};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use waitpoint_validation::Choice;

use crate::settings::{Login, Mechanism};

/// Later versions of Metadata and Produce add nothing for one record, and come to name topics by id.
const PREFERRED_VERSION: i16 = 8;
/// A port that speaks TLS or HTTP answers with bytes that read as a far greater length.
const ANSWER_BYTES: u32 = 8 << 20;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(super) struct Wire {
    stream: Box<dyn Stream>,
    /// By API key. Until the broker has said, every request is of version 0.
    versions: HashMap<i16, i16>,
    sent: i32,
}

impl Wire {
    pub async fn open(
        server: &str,
        tls: Option<&TlsConnector>,
        login: Option<&(Mechanism, Login)>,
    ) -> anyhow::Result<Self> {
        let opening = async {
            let mut wire = Self { stream: dial(server, tls).await?, versions: [].into(), sent: 0 };
            for api in wire.call(&ApiVersionsRequest::default()).await?.api_keys {
                let version = PREFERRED_VERSION.max(api.min_version).min(api.max_version);
                wire.versions.insert(api.api_key, version);
            }
            if let Some((mechanism, login)) = login {
                wire.log_in(mechanism.word(), login.clone()).await?;
            }
            anyhow::Ok(wire)
        };
        opening.await.map_err(|error| anyhow!("{server}: {error}"))
    }

    pub async fn call<R: Request>(&mut self, request: &R) -> anyhow::Result<R::Response> {
        let version = self.versions.get(&R::KEY).map_or(0, |&known| known.min(R::VERSIONS.max));
        self.sent = self.sent.wrapping_add(1);
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(self.sent)
            .with_client_id(Some("waitpoint".into()));
        let (header_version, mut frame) = (R::header_version(version), BytesMut::new());
        let length = header.compute_size(header_version)? + request.compute_size(version)?;
        frame.put_u32(length.try_into()?);
        header.encode(&mut frame, header_version)?;
        request.encode(&mut frame, version)?;
        self.stream.write_all(&frame).await?;
        self.stream.flush().await?;

        let length = self.stream.read_u32().await.map_err(|error| {
            anyhow!(
                "the connection ended ({error}): it is down, or wants other TLS or SASL settings"
            )
        })?;
        ensure!(length <= ANSWER_BYTES, "the answer is not Kafka's; does this port want TLS?");
        let mut answer = vec![0; length as usize];
        self.stream.read_exact(&mut answer).await?;
        let mut answer = Bytes::from(answer);
        let header = ResponseHeader::decode(&mut answer, R::Response::header_version(version))?;
        ensure!(header.correlation_id == self.sent, "it answered another request");
        R::Response::decode(&mut answer, version)
    }

    async fn log_in(&mut self, mechanism: &'static str, login: Login) -> anyhow::Result<()> {
        let handshake = SaslHandshakeRequest::default().with_mechanism(mechanism.into());
        let offer = self.call(&handshake).await?;
        ensure!(offer.error_code == 0, "it offers {:?}, not {mechanism}", offer.mechanisms);
        let config = SASLConfig::with_credentials(None, login.username, login.password)?;
        let names = [Mechname::parse(mechanism.as_bytes())?];
        let mut session = SASLClient::new(config).start_suggested(&names)?;
        let mut challenge: Option<Bytes> = None;
        loop {
            let mut proof = Vec::new();
            let state = session.step(challenge.as_deref(), &mut proof)?;
            if state.has_sent_message() {
                let request = SaslAuthenticateRequest::default().with_auth_bytes(proof.into());
                let answer = self.call(&request).await?;
                ensure!(answer.error_code == 0, "it refused the username or the password");
                challenge = Some(answer.auth_bytes);
            }
            if state.is_finished() {
                return Ok(());
            }
        }
    }
}

async fn dial(server: &str, tls: Option<&TlsConnector>) -> anyhow::Result<Box<dyn Stream>> {
    let (host, port) = server.rsplit_once(':').context("it has no port")?;
    let host = host.trim_matches(['[', ']']);
    let stream = TcpStream::connect((host, port.parse()?)).await?;
    stream.set_nodelay(true)?;
    let Some(tls) = tls else { return Ok(Box::new(stream)) };
    Ok(Box::new(tls.connect(host.to_owned().try_into()?, stream).await?))
}
