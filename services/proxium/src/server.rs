//! Serving HTTP: health checks, and a shutdown that loses nothing.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use axum::routing::get;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::Signal as Number;
use proxium_backend::RunningGateway;
use proxium_gateway::Gateway;
use proxium_store::Store;
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::cli;
use crate::connections::Connections;

const FINAL_FLUSH: Duration = Duration::from_secs(20);
const PING: Duration = Duration::from_secs(2);

pub(crate) struct Server<'a> {
    flags: &'a cli::Server,
    listener: TcpListener,
    address: SocketAddr,
    signals: Signals,
}

/// From its making, these signals no longer kill the process.
pub(crate) struct Signals([Signal; 3]);

impl Signals {
    pub(crate) fn new() -> std::io::Result<Self> {
        Ok(Self([
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
            signal(SignalKind::hangup())?,
        ]))
    }

    pub(crate) async fn next(&mut self) -> Number {
        let [terminate, interrupt, hangup] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => Number::SIGTERM,
            _ = interrupt.recv() => Number::SIGINT,
            _ = hangup.recv() => Number::SIGHUP,
        }
    }
}

/// What a server's readiness and its shutdown depend on.
#[derive(Clone, Default)]
pub(crate) struct Roles {
    /// A gateway goes on serving without the database, so it stays ready, and says what is wrong.
    pub(crate) gateway: Option<Gateway>,
    /// Present if some role can do nothing without the database.
    pub(crate) store: Option<Store>,
}

impl Roles {
    async fn readiness(&self) -> (StatusCode, String) {
        if let Some(store) = &self.store
            && !matches!(tokio::time::timeout(PING, store.ping()).await, Ok(Ok(())))
        {
            return (StatusCode::SERVICE_UNAVAILABLE, "no database\n".to_owned());
        }
        let Some(health) = self.gateway.as_ref().map(Gateway::health) else {
            return (StatusCode::OK, "ready\n".to_owned());
        };
        let unreadable = format!("projects that cannot be read: {}\n", health.unreadable_projects);
        let lines = [
            (true, "ready\n"),
            (health.is_disconnected, "does not hear of changes\n"),
            (health.cannot_write, "cannot write to the database\n"),
            (health.unreadable_projects > 0, &unreadable),
        ];
        (
            StatusCode::OK,
            lines.into_iter().filter_map(|(holds, line)| holds.then_some(line)).collect(),
        )
    }
}

impl<'a> Server<'a> {
    pub(crate) async fn bind(flags: &'a cli::Server) -> anyhow::Result<Self> {
        let listener = TcpListener::bind(&flags.listen).await;
        let listener = listener.with_context(|| {
            format!("cannot listen on {} (choose another address with --listen)", flags.listen)
        })?;
        Ok(Self { flags, address: listener.local_addr()?, listener, signals: Signals::new()? })
    }

    pub(crate) fn is_on_loopback(&self) -> bool {
        self.address.ip().is_loopback()
    }

    pub(crate) fn url(&self) -> anyhow::Result<Url> {
        let everywhere = self.address.ip().is_unspecified();
        let address = if everywhere {
            (Ipv4Addr::LOCALHOST, self.address.port()).into()
        } else {
            self.address
        };
        Ok(format!("http://{address}").parse()?)
    }

    /// Serves for as long as the process runs, and leaves the signals to the caller.
    pub(crate) fn serve_in_background(self, routes: Router) -> Signals {
        Connections::serve(
            self.listener,
            with_health(routes, CancellationToken::new(), Roles::default()),
            self.flags.idle_timeout,
        );
        self.signals
    }

    /// Serves until a signal, then finishes the calls under way and stores their records.
    pub(crate) async fn serve(self, routes: Router, roles: Roles) -> anyhow::Result<()> {
        self.serve_until(std::future::pending(), routes, roles).await
    }

    /// The same, until a signal or `end`.
    pub(crate) async fn serve_until(
        mut self,
        end: impl Future<Output = ()>,
        routes: Router,
        roles: Roles,
    ) -> anyhow::Result<()> {
        let leaving = CancellationToken::new();
        let connections = Connections::serve(
            self.listener,
            with_health(routes, leaving.clone(), roles.clone()),
            self.flags.idle_timeout,
        );

        tokio::select! { _ = self.signals.next() => {}, () = end => {} }
        tracing::info!("stopping once the calls under way have ended");
        leaving.cancel();
        let draining = async {
            tokio::time::sleep(self.flags.shutdown_delay).await;
            tokio::time::timeout(self.flags.drain_timeout, connections.drain()).await
        };
        tokio::select! { _ = draining => {}, _ = self.signals.next() => {} }
        connections.cut().await;
        if let Some(gateway) = roles.gateway {
            gateway.stop_pings().await;
            anyhow::ensure!(
                gateway.flush(FINAL_FLUSH).await,
                "the database was away, so some calls are not in the books"
            );
        }
        Ok(())
    }
}

/// Each call holds two file descriptors, and the usual soft limit is 1,024. Where the system refuses, that limit stays.
pub(crate) fn allow_many_sockets() {
    /// macOS refuses more, even where the hard limit says that there is none.
    const MOST_ON_MACOS: u64 = 10_240;
    _ = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, hard)| {
        setrlimit(Resource::RLIMIT_NOFILE, hard, hard)
            .or_else(|_| setrlimit(Resource::RLIMIT_NOFILE, hard.min(MOST_ON_MACOS), hard))
    });
}

/// Starts the metrics' own server, if it was asked for, and returns its address.
pub(crate) async fn serve_metrics(
    flags: &cli::Pod,
    gateway: &Gateway,
) -> anyhow::Result<Option<String>> {
    let Some(address) = &flags.metrics_listen else { return Ok(None) };
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address} (--metrics-listen)"))?;
    let (url, gateway) = (format!("http://{}/metrics", listener.local_addr()?), gateway.clone());
    let metrics = async move || {
        (
            [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
            gateway.metrics(),
        )
    };
    Connections::serve(listener, Router::new().route("/metrics", get(metrics)), cli::IDLE_TIMEOUT);
    Ok(Some(url))
}

fn with_health(routes: Router, leaving: CancellationToken, roles: Roles) -> Router {
    let is_leaving = leaving.clone();
    let ready = async move || match is_leaving.is_cancelled() {
        true => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n".to_owned()),
        false => roles.readiness().await,
    };
    // Clients then open their next connection elsewhere, and none is closed just as it is being reused.
    let close_when_leaving = move |mut response: Response| {
        if leaving.is_cancelled() {
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        std::future::ready(response)
    };
    routes
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .layer(axum::middleware::map_response(close_when_leaving))
}
