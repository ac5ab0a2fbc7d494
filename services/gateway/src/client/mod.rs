//! HTTP to providers: HTTP/2 where TLS offers it, and otherwise HTTP/1.1.

mod download;
mod network;
#[cfg(test)]
mod tests;
mod upload;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::BoxError;
use axum::http::{Method, Request, Response, header};
use bytes::Bytes;
use parking_lot::Mutex;
use reqwest::{Proxy, redirect};
use rustls::ClientConfig;
use tokio::time::timeout;

pub(crate) use self::download::Download;
pub use self::network::{Network, Proxies};
use crate::address::Resolver;

/// It is shared out among a name's addresses, so that a dead one leaves time for the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Less than the minute after which many load balancers close a connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);
/// A model can think in silence for minutes, so only probes tell that from a peer that has gone.
const PROBE_EVERY: Duration = Duration::from_secs(15);
/// A pool has one HTTP/2 connection to a host, and calls past the server's limit, often 100, would wait for it.
const CALLS_PER_POOL: usize = 64;
/// The connection's window is the sum of its calls', so that an agent that stops reading holds up no other.
const WINDOW_BYTES: u32 = 256 << 10;

pub(crate) struct Client {
    /// Each call under way holds a reference to its pool.
    pools: Mutex<Vec<Arc<reqwest::Client>>>,
    allow_private: bool,
    /// How long a provider may stay silent. reqwest's own limit would set a timer for every event.
    read_timeout: Duration,
    tls: ClientConfig,
    /// `None` for those of the process's environment.
    proxies: Option<Vec<Proxy>>,
}

impl Client {
    pub(crate) fn new(
        allow_private: bool,
        read_timeout: Duration,
        network: &Network,
    ) -> Result<Self, BoxError> {
        // A proxy would resolve names itself, past the check of addresses.
        let proxies = if allow_private {
            network.proxies.as_ref().map(Proxies::list).transpose()?
        } else {
            Some(Vec::new())
        };
        Ok(Self {
            pools: Mutex::default(),
            allow_private,
            read_timeout,
            tls: network.tls()?,
            proxies,
        })
    }

    /// Nothing is sent twice: the provider may have begun to bill it.
    pub(crate) async fn send(
        &self,
        request: Request<()>,
        body: &[Bytes],
    ) -> Result<Response<Download>, BoxError> {
        let (head, ()) = request.into_parts();
        let length: usize = body.iter().map(Bytes::len).sum();
        let has_body =
            length > 0 || matches!(head.method, Method::POST | Method::PUT | Method::PATCH);
        let pool = self.pool_with_room()?;
        let mut request = pool.request(head.method, head.uri.to_string()).headers(head.headers);
        if has_body {
            request = request.header(header::CONTENT_LENGTH, length).body(upload::body(body));
        }
        let answering = timeout(self.read_timeout, request.send());
        let response =
            answering.await.map_err(io::Error::from)?.map_err(reqwest::Error::without_url)?;
        Ok(Response::<reqwest::Body>::from(response)
            .map(|body| Download::new(body, self.read_timeout, pool)))
    }

    fn pool_with_room(&self) -> reqwest::Result<Arc<reqwest::Client>> {
        let mut pools = self.pools.lock();
        if let Some(pool) = pools.iter().find(|pool| Arc::strong_count(pool) <= CALLS_PER_POOL) {
            return Ok(pool.clone());
        }
        let pool = Arc::new(self.new_pool()?);
        pools.push(pool.clone());
        Ok(pool)
    }

    fn new_pool(&self) -> reqwest::Result<reqwest::Client> {
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(self.tls.clone())
            .dns_resolver(Resolver { allow_private: self.allow_private })
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .tcp_keepalive(PROBE_EVERY)
            .tcp_keepalive_interval(PROBE_EVERY)
            .tcp_keepalive_retries(3)
            .http2_initial_stream_window_size(WINDOW_BYTES)
            .http2_initial_connection_window_size(WINDOW_BYTES * CALLS_PER_POOL as u32);
        if let Some(proxies) = &self.proxies {
            builder =
                proxies.iter().cloned().fold(builder.no_proxy(), reqwest::ClientBuilder::proxy);
        }
        // Probes do not go out while data waits to be acknowledged.
        #[cfg(target_os = "linux")]
        let builder = builder.tcp_user_timeout(2 * PROBE_EVERY);
        builder.build()
    }
}
