//! Opens a connection to a provider: directly, or through the proxy that the environment names.

use std::time::Duration;

use axum::BoxError;
use axum::http::{Uri, header};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::io::{AsyncRead, AsyncWrite};
use tower::ServiceExt;
use ureq_proto::client::Call;
use ureq_proto::client::state::Prepare;

use crate::address::Resolver;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A model can think in silence for minutes, so only probes tell that from a peer that has gone.
const PROBE_EVERY: Duration = Duration::from_secs(15);

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub(super) type Socket = Box<dyn Duplex>;

pub(super) struct Dialer {
    tcp: HttpConnector<Resolver>,
    tls: ClientConfig,
    proxies: Option<Matcher>,
}

impl Dialer {
    pub(super) fn new(allow_private: bool) -> Result<Self, BoxError> {
        let mut tcp = HttpConnector::new_with_resolver(Resolver { allow_private });
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        // It is shared out among a name's addresses, so that a dead one leaves time for the next.
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        tcp.set_keepalive(Some(PROBE_EVERY));
        tcp.set_keepalive_interval(Some(PROBE_EVERY));
        tcp.set_keepalive_retries(Some(3));
        // Probes do not go out while data waits to be acknowledged.
        #[cfg(target_os = "linux")]
        tcp.set_tcp_user_timeout(Some(2 * PROBE_EVERY));
        // A proxy would resolve names itself, past the check.
        let proxies = allow_private.then(Matcher::from_env);
        Ok(Self { tcp, tls: ClientConfig::with_platform_verifier()?, proxies })
    }

    pub(super) fn proxy_for(&self, uri: &Uri) -> Option<Intercept> {
        self.proxies.as_ref()?.intercept(uri)
    }

    pub(super) async fn dial(&self, uri: Uri, proxy: Option<Intercept>) -> Result<Socket, BoxError> {
        let direct = self.with_tls(self.tcp.clone());
        let dialing = async {
            Ok::<Socket, BoxError>(match proxy {
                Some(proxy) if needs_tunnel(&uri) => {
                    let tunnel = Tunnel::new(proxy.uri().clone(), direct);
                    let tunnel = proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth);
                    Box::new(TokioIo::new(self.with_tls(tunnel).oneshot(uri).await?))
                }
                Some(proxy) => Box::new(TokioIo::new(direct.oneshot(proxy.uri().clone()).await?)),
                None => Box::new(TokioIo::new(direct.oneshot(uri).await?)),
            })
        };
        tokio::time::timeout(CONNECT_TIMEOUT, dialing).await.map_err(|_| super::timed_out())?
    }

    fn with_tls<C>(&self, connector: C) -> HttpsConnector<C> {
        let builder = HttpsConnectorBuilder::new().with_tls_config(self.tls.clone());
        builder.https_or_http().enable_http1().wrap_connector(connector)
    }
}

/// Without a tunnel, the request itself tells the proxy where it goes.
pub(super) fn address_to_proxy(call: &mut Call<Prepare>, proxy: Option<&Intercept>) -> Result<(), BoxError> {
    if let Some(proxy) = proxy.filter(|_| !needs_tunnel(call.uri())) {
        call.absolute_form(true);
        if let Some(credentials) = proxy.basic_auth() {
            call.header(header::PROXY_AUTHORIZATION, credentials)?;
        }
    }
    Ok(())
}

fn needs_tunnel(uri: &Uri) -> bool {
    uri.scheme_str() == Some("https")
}
