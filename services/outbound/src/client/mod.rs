//! The HTTP client: HTTP/2 where TLS offers it, and otherwise HTTP/1.1.

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http::{Method, Request, Response, header};
use parking_lot::Mutex;
use reqwest::{Proxy, redirect};
use rustls::ClientConfig;
use tokio::time::timeout;
use url::Url;

use crate::address::{self, Resolver};
use crate::fetch::FETCH_TIMEOUT;
use crate::{BoxError, Download, Network, Proxies, SendError, Transport, Upload};

/// The time to connect. It is shared out among a name's addresses, so that a dead one leaves time for the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Less than the minute after which many load balancers close a connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);
/// A model can think in silence for minutes, so only probes tell that from a peer that has gone.
const PROBE_EVERY: Duration = Duration::from_secs(15);
/// A pool has one HTTP/2 connection to a host, and calls past the server's limit, often 100, would wait for it.
const CALLS_PER_POOL: usize = 64;
/// The connection's window is the sum of its calls', so that an agent that stops reading holds up no other.
const WINDOW_BYTES: u32 = 256 << 10;

pub struct Outbound {
    /// Each call under way holds a reference to its pool.
    pools: Mutex<Vec<Arc<reqwest::Client>>>,
    allow_private: bool,
    /// How long a provider may stay silent. reqwest's own limit would set a timer for every event.
    read_timeout: Duration,
    tls: ClientConfig,
    /// `None` for those of the process's environment.
    proxies: Option<Vec<Proxy>>,
}

impl Outbound {
    /// A client for [`fetch`](crate::fetch), with the process's own proxies and certificates.
    pub fn for_fetching(allow_private: bool) -> Result<Self, BoxError> {
        Self::new(allow_private, FETCH_TIMEOUT, &Network::default())
    }

    pub fn new(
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

#[async_trait]
impl Transport for Outbound {
    async fn send(&self, request: Request<Upload>) -> Result<Response<Download>, SendError> {
        let (head, upload) = request.into_parts();
        let url = Url::parse(&head.uri.to_string()).map_err(|error| SendError::of(&error))?;
        if !self.allow_private {
            address::check(&url).map_err(|error| SendError::of(&error))?;
        }
        let length = upload.length();
        let has_body =
            length > 0 || matches!(head.method, Method::POST | Method::PUT | Method::PATCH);
        let pool = self.pool_with_room().map_err(|error| SendError::of(&error))?;
        let mut request = pool.request(head.method, url).headers(head.headers);
        if has_body {
            request = request.header(header::CONTENT_LENGTH, length).body(upload.into_body());
        }
        let answer =
            timeout(self.read_timeout, request.send()).await.map_err(|_| SendError::TimedOut)?;
        let response = answer.map_err(|error| SendError::of(&error.without_url()))?;
        Ok(Response::<reqwest::Body>::from(response)
            .map(|body| Download::of_body(body, self.read_timeout, pool)))
    }
}
