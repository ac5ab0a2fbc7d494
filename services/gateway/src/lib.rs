//! The data plane.
//!
//! A call goes through these modules in order: [`caller`] authenticates it, [`body`] reads it, [`journal`] recalls its
//! conversation, the engine decides, [`upstream`] sends it on through the [`client`], [`relay`] carries the answer back, and
//! [`booking`] hands what happened to the [`publisher`]. [`call`] leads it through them. [`warm`] may then
//! hold its request, to keep its cache.

pub mod address;
mod body;
mod booking;
mod call;
mod caller;
mod client;
mod cloud;
mod credential;
mod directory;
mod failure;
mod journal;
mod limits;
mod listener;
mod memory;
mod metrics;
mod models;
mod outbound;
mod pass_on;
mod project;
mod publisher;
mod refusal;
mod relay;
mod sessions;
mod trace;
mod upstream;
mod warm;
mod workload;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::routing::{any, get, post};
use proxium_backend::{Backend, Failure, ProjectId, SharedBackend};
use proxium_engine::ledger::Price;
use proxium_engine::wire::Format;
use proxium_engine::{AgentFiles, Endpoint};

use crate::call::ApiRoute;
pub use crate::caller::KEY_HEADER;
pub use crate::client::{Network, Proxies};
pub use crate::cloud::{AwsKeys, ServiceAccount};
pub use crate::credential::{REPLACED_URL_HEADER, is_anthropic_login};
pub use crate::memory::MemoryLimits;
pub use crate::outbound::Outbound;
pub use crate::project::compile_globs;
pub use crate::trace::TRACE_TARGET;
pub use crate::upstream::{CHATGPT_URL, OPENAI_URL};

/// A second base path for the same routes. With a ChatGPT login, opencode sends any address that has
/// `/v1/responses` in it straight to chatgpt.com, with its headers and so with the gateway key.
pub const OPENAI_BASE_PATH: &str = "/v1/openai";

#[derive(Clone, Debug)]
pub struct Options {
    pub allow_private_upstreams: bool,
    /// How long a provider may stay silent.
    pub upstream_timeout: Duration,
    /// The most that Postgres may add to a call, over all its waits.
    pub database_wait: Duration,
    pub memory: MemoryLimits,
    /// By model. They win over list prices, and a project's own win over them.
    pub prices: BTreeMap<String, Price>,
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
    sessions: sessions::Sessions,
    publisher: publisher::Publisher,
    upstream: upstream::Upstream,
    keeper: warm::Keeper,
    rate_limits: limits::RateLimits,
    /// For calls under way.
    memory: Arc<memory::Pool>,
    pricer: proxium_prices::Pricer,
    metrics: metrics::Metrics,
    database_wait: Duration,
    agent_files: Option<AgentFiles>,
    is_disconnected: Arc<AtomicBool>,
}

/// What is wrong with a pod that goes on serving.
#[derive(Clone, Copy, Debug)]
pub struct Health {
    /// It does not hear of changes, so a revoked key may still work.
    pub is_disconnected: bool,
    /// It buffers its calls' records.
    pub cannot_write: bool,
    pub unreadable_projects: usize,
}

impl Pod {
    fn is_local(&self) -> bool {
        self.agent_files.is_some()
    }
}

const API_ROUTES: [ApiRoute; 5] = [
    ApiRoute {
        path: "/messages",
        format: Format::Messages,
        endpoint: Endpoint::Answer,
        billed: true,
    },
    ApiRoute {
        path: "/messages/count_tokens",
        format: Format::Messages,
        endpoint: Endpoint::Side,
        billed: false,
    },
    ApiRoute {
        path: "/chat/completions",
        format: Format::Chat,
        endpoint: Endpoint::Answer,
        billed: true,
    },
    ApiRoute {
        path: "/responses",
        format: Format::Responses,
        endpoint: Endpoint::Answer,
        billed: true,
    },
    ApiRoute {
        path: "/responses/compact",
        format: Format::Responses,
        endpoint: Endpoint::Side,
        billed: true,
    },
];

impl Gateway {
    /// Loads every project, and from then on follows their changes.
    pub async fn start(
        backend: Arc<dyn SharedBackend>,
        options: Options,
    ) -> Result<Self, StartError> {
        let gateway = Self::new(backend.clone(), options, &Network::default(), None)?;
        let directory = gateway.0.directory.clone();
        let is_disconnected = gateway.0.is_disconnected.clone();
        listener::Listener { backend, directory, is_disconnected }.start().await?;
        Ok(gateway)
    }

    /// A gateway on the agent's own machine.
    pub async fn start_local(
        backend: Arc<dyn Backend>,
        options: Options,
        network: &Network,
        files: AgentFiles,
    ) -> Result<Self, StartError> {
        let gateway = Self::new(backend, options, network, Some(files))?;
        gateway.0.directory.load(None).await?;
        Ok(gateway)
    }

    fn new(
        backend: Arc<dyn Backend>,
        options: Options,
        network: &Network,
        agent_files: Option<AgentFiles>,
    ) -> Result<Self, StartError> {
        let directory = directory::Directory::new(backend.clone());
        let metrics = metrics::Metrics::default();
        Ok(Self(Arc::new(Pod {
            journal: journal::Journal::new(backend.clone()),
            sessions: sessions::Sessions::new(backend.clone()),
            keeper: warm::Keeper::new(backend.clone(), options.memory.pings),
            publisher: publisher::Publisher::start(
                backend,
                directory.clone(),
                options.memory.records,
                metrics.dropped_events.clone(),
            ),
            upstream: upstream::Upstream::new(&options, network).map_err(StartError::Client)?,
            rate_limits: limits::RateLimits::default(),
            memory: memory::Pool::new(options.memory.calls),
            pricer: proxium_prices::Pricer::new(options.prices),
            directory,
            metrics,
            database_wait: options.database_wait,
            agent_files,
            is_disconnected: Arc::default(),
        })))
    }

    /// Everything under `/v1`.
    pub fn router(&self) -> Router {
        Router::new().nest("/v1", self.api()).nest(OPENAI_BASE_PATH, self.api())
    }

    /// The routes that follow a base URL. The local router passes on whatever it has no route for.
    pub fn api(&self) -> Router {
        let is_local = self.0.is_local();
        let other_method =
            if is_local { any(pass_on::any_route) } else { any(refusal::wrong_method) };
        let calls = API_ROUTES.into_iter().fold(Router::new(), |router, route| {
            router.route(
                route.path,
                other_method.clone().post(move |pod, request| call::serve(pod, route, request)),
            )
        });
        let routes = match is_local {
            true => calls.fallback(pass_on::any_route),
            false => calls
                .route("/models", get(models::list).fallback(refusal::wrong_method))
                .route("/alpha/search", post(pass_on::search).fallback(refusal::wrong_method))
                .fallback(refusal::no_such_route),
        };
        routes.with_state(self.0.clone())
    }

    /// In the OpenMetrics text format.
    pub fn metrics(&self) -> String {
        self.0
            .metrics
            .render(
                self.0.memory.held_bytes(),
                self.0.publisher.buffered_bytes(),
                self.0.keeper.held_bytes(),
                self.health(),
            )
            .unwrap_or_default()
    }

    pub fn health(&self) -> Health {
        Health {
            is_disconnected: self.0.is_disconnected.load(Ordering::Relaxed),
            cannot_write: self.0.publisher.is_failing(),
            unreadable_projects: self.0.directory.unreadable_projects().len(),
        }
    }

    /// Makes a change apply now, without waiting to hear of it.
    pub async fn reload(&self, projects: &[ProjectId]) {
        self.0.directory.reload_or_warn(projects).await;
    }

    /// Waits until every call that has ended is in the database. Returns false if `limit` ran out.
    pub async fn flush(&self, limit: Duration) -> bool {
        self.0.publisher.flush(limit).await
    }
}
