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
pub(crate) enum Role<'a> {
    /// It goes on serving without the database, so it stays ready.
    Gateway(&'a Gateway),
    /// It can do nothing without the database.
    Dependent(Store),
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
        let address =
            if everywhere { (Ipv4Addr::LOCALHOST, self.address.port()).into() } else { self.address };
        Ok(format!("http://{address}").parse()?)
    }

    /// Serves for as long as the process runs, and leaves the signals to the caller.
    pub(crate) fn serve_in_background(self, routes: Router) -> Signals {
        Connections::serve(self.listener, with_health(routes, CancellationToken::new(), None));
        self.signals
    }

    /// Serves until a signal, then finishes the calls under way and stores their records.
    pub(crate) async fn serve(mut self, routes: Router, role: Role<'_>) -> anyhow::Result<()> {
        let leaving = CancellationToken::new();
        let store = if let Role::Dependent(store) = &role { Some(store.clone()) } else { None };
        let connections = Connections::serve(self.listener, with_health(routes, leaving.clone(), store));

        self.signals.next().await;
        tracing::info!("stopping once the calls under way have ended");
        leaving.cancel();
        let draining = async {
            tokio::time::sleep(self.flags.shutdown_delay).await;
            tokio::time::timeout(self.flags.drain_timeout, connections.drain()).await
        };
        tokio::select! { _ = draining => {}, _ = self.signals.next() => {} }
        connections.cut().await;
        if let Role::Gateway(gateway) = role {
            anyhow::ensure!(
                gateway.flush(FINAL_FLUSH).await,
                "the database was away, so some calls are not in the books"
            );
        }
        Ok(())
    }
}

/// Each open call takes two, and the usual soft limit is 1,024. Where the system refuses, that limit stays.
pub(crate) fn allow_many_sockets() {
    _ = getrlimit(Resource::RLIMIT_NOFILE)
        .and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
}

/// Starts the metrics' own server, if it was asked for, and returns its address.
pub(crate) async fn serve_metrics(flags: &cli::Pod, gateway: &Gateway) -> anyhow::Result<Option<String>> {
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
    Connections::serve(listener, Router::new().route("/metrics", get(metrics)));
    Ok(Some(url))
}

fn with_health(routes: Router, leaving: CancellationToken, store: Option<Store>) -> Router {
    let is_leaving = leaving.clone();
    let ready = async move || match store {
        _ if is_leaving.is_cancelled() => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
        Some(store) if !matches!(tokio::time::timeout(PING, store.ping()).await, Ok(Ok(()))) => {
            (StatusCode::SERVICE_UNAVAILABLE, "no database\n")
        }
        _ => (StatusCode::OK, "ready\n"),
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
