//! The proxies and the certificates by which providers are reached.

use std::sync::Arc;

use reqwest::{NoProxy, Proxy};
use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls_platform_verifier::Verifier;

use crate::BoxError;

/// How providers are reached. The local router takes this from the agent that it starts.
#[derive(Clone, Default)]
pub struct Network {
    /// In place of those in the process's environment.
    pub proxies: Option<Proxies>,
    /// Authorities to trust beside the system's, in PEM.
    pub extra_certificates: Vec<u8>,
}

/// Each is spelled as its environment variable is, and is empty for none. An address can hold a password.
#[derive(Clone, Default)]
pub struct Proxies {
    pub http: String,
    pub https: String,
    pub except: String,
}

impl Proxies {
    pub(crate) fn list(&self) -> Result<Vec<Proxy>, BoxError> {
        let http = (!self.http.is_empty()).then(|| Proxy::http(&self.http));
        let https = (!self.https.is_empty()).then(|| Proxy::https(&self.https));
        // The error's own text could have the password in it.
        let listed = http
            .into_iter()
            .chain(https)
            .map(|proxy| proxy.map_err(|_| "a proxy's address is no URL"));
        listed.map(|proxy| Ok(proxy?.no_proxy(NoProxy::from_string(&self.except)))).collect()
    }
}

impl Network {
    pub(crate) fn tls(&self) -> Result<ClientConfig, BoxError> {
        let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let roots: Vec<_> =
            CertificateDer::pem_slice_iter(&self.extra_certificates).collect::<Result<_, _>>()?;
        let verifier = Verifier::new_with_extra_roots(roots, crypto.clone())?;
        let builder =
            ClientConfig::builder_with_provider(crypto).with_safe_default_protocol_versions()?;
        // This is the platform's own check. rustls calls every verifier but its built-in one dangerous.
        let mut config = builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(config)
    }
}
