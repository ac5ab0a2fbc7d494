//! The data plane.
//!
//! A call passes each room once: [`caller`] authenticates it, [`body`] reads it, [`journal`] recalls its
//! conversation, the engine decides, [`upstream`] sends it on through the [`client`], [`relay`] carries the answer back, and
//! [`booking`] hands what happened to the [`publisher`]. [`call`] leads it through them.

pub mod address;
mod backend;
mod body;
mod booking;
mod call;
mod caller;
mod client;
mod directory;
mod journal;
mod limits;
mod metrics;
mod models;
mod project;
mod publisher;
mod refusal;
mod relay;
mod trace;
mod upstream;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::{get, post};
use proxium_engine::wire::Format;
use proxium_engine::{AgentFiles, Endpoint};
use proxium_store::{ProjectId, Store};

pub use crate::backend::{Backend, Failure};
use crate::call::Door;
pub use crate::caller::KEY_HEADER;
pub use crate::project::{MAX_APPS, compile_globs};
pub use crate::trace::TRACE_TARGET;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub allow_private_upstreams: bool,
    /// How long a provider may stay silent.
    pub upstream_timeout: Duration,
    /// The most that Postgres may add to a call, over all its waits.
    pub database_wait: Duration,
    /// The memory for records that wait for Postgres.
    pub event_buffer_bytes: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Backend(#[from] Failure),
    #[error("cannot set up the HTTP client: {0}")]
    Client(axum::BoxError),
}

/// One gateway pod. Clones share it.
#[derive(Clone)]
pub struct Gateway(Arc<Pod>);

struct Pod {
    directory: Arc<directory::Directory>,
    journal: journal::Journal,
    publisher: publisher::Publisher,
    upstream: upstream::Upstream,
    limits: limits::Limits,
    catalogue: proxium_prices::Catalogue,
    metrics: metrics::Metrics,
    database_wait: Duration,
    agent_files: Option<AgentFiles>,
}

const DOORS: [Door; 5] = [
    Door { path: "/messages", format: Format::Messages, endpoint: Endpoint::Answer, billed: true },
    Door {
        path: "/messages/count_tokens",
        format: Format::Messages,
        endpoint: Endpoint::Side,
        billed: false,
    },
    Door { path: "/chat/completions", format: Format::Chat, endpoint: Endpoint::Answer, billed: true },
    Door { path: "/responses", format: Format::Responses, endpoint: Endpoint::Answer, billed: true },
    Door { path: "/responses/compact", format: Format::Responses, endpoint: Endpoint::Side, billed: true },
];

impl Gateway {
    /// Loads every project, and from then on follows their changes.
    pub async fn start(store: Store, options: Options) -> Result<Self, StartError> {
        let gateway = Self::new(backend::Postgres::shared(&store), options, None)?;
        gateway.0.directory.follow(store.with_own_connections()).await?;
        Ok(gateway)
    }

    /// A gateway on the agent's own machine.
    pub async fn start_local(
        backend: Arc<dyn Backend>,
        options: Options,
        files: AgentFiles,
    ) -> Result<Self, StartError> {
        let gateway = Self::new(backend, options, Some(files))?;
        gateway.0.directory.load(None).await?;
        Ok(gateway)
    }

    fn new(
        backend: Arc<dyn Backend>,
        options: Options,
        agent_files: Option<AgentFiles>,
    ) -> Result<Self, StartError> {
        let directory = directory::Directory::new(backend.clone());
        let metrics = metrics::Metrics::default();
        Ok(Self(Arc::new(Pod {
            journal: journal::Journal::new(backend.clone()),
            publisher: publisher::Publisher::start(
                backend,
                directory.clone(),
                options.event_buffer_bytes,
                metrics.dropped_events.clone(),
            ),
            upstream: upstream::Upstream::new(options).map_err(StartError::Client)?,
            limits: limits::Limits::default(),
            catalogue: proxium_prices::Catalogue::default(),
            directory,
            metrics,
            database_wait: options.database_wait,
            agent_files,
        })))
    }

    /// Everything under `/v1`.
    pub fn router(&self) -> Router {
        let doors = DOORS.into_iter().fold(Router::new(), |router, door| {
            let serve = post(move |pod, request| call::serve(pod, door, request));
            router.route(door.path, serve.fallback(refusal::wrong_method))
        });
        let routes = doors
            .route("/models", get(models::list).fallback(refusal::wrong_method))
            .fallback(refusal::no_such_route);
        Router::new().nest("/v1", routes).with_state(self.0.clone())
    }

    /// In the OpenMetrics text format.
    pub fn metrics(&self) -> String {
        self.0.metrics.render(self.0.publisher.buffered_bytes()).unwrap_or_default()
    }

    /// Makes a change apply now, without waiting to hear of it.
    pub async fn reload(&self, project: ProjectId) {
        self.0.directory.reload_or_warn(&[project]).await;
    }

    /// Waits until every call that has ended is in the database. Returns false if `patience` ran out.
    pub async fn flush(&self, patience: Duration) -> bool {
        self.0.publisher.flush(patience).await
    }
}
