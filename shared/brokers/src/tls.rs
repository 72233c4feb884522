//! Whom a connection trusts, and whom it claims to be.

use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls_platform_verifier::Verifier;

/// All in PEM.
#[derive(Clone, Default)]
pub(crate) struct Tls {
    /// Trusted beside the system's roots.
    pub ca: Option<String>,
    /// A client's certificate chain and its key.
    pub identity: Option<(String, String)>,
}

impl Tls {
    pub fn client_config(&self) -> anyhow::Result<ClientConfig> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let roots = certificates(self.ca.as_deref().unwrap_or_default())?;
        let verifier = Verifier::new_with_extra_roots(roots, provider.clone())?;
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let Some((certificate, key)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes())?;
        Ok(builder.with_client_auth_cert(certificates(certificate)?, key)?)
    }
}

pub(crate) fn certificates(pem: &str) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    Ok(CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>()?)
}
