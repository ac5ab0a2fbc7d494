//! The data plane.
//!
//! | Module | Holds |
//! |---|---|
//! | `http` | The routes. Nothing below it knows axum |
//! | `call` | The path of a call: admit, recall, choose, attempt, answer, book |
//! | `routing` | A call's targets in order, their health, and when to try the next |
//! | `upstream` | Spelling, signing and sending a request |
//! | `pings` | Held requests. A ping goes through `attempt` and `book`, as any call does |
//! | `tenants`, `journal`, `publisher` | What the pod reads from its backend, and writes to it |

mod call;
mod http;
mod journal;
mod memory;
mod metrics;
mod pings;
mod publisher;
mod routing;
mod surroundings;
mod tenants;
mod upstream;
mod workload;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use proxium_backend::{Backend, Change, Failure, ProjectId, RunningGateway, SharedBackend};
use proxium_engine::ledger::Price;
use tokio::sync::broadcast;
use uuid::Uuid;

pub use crate::call::{Entrance, TRACE_TARGET};
pub use crate::memory::MemoryLimits;
pub use crate::surroundings::Surroundings;
pub use crate::upstream::{CHATGPT_URL, OPENAI_URL, is_anthropic_login};

#[derive(Clone, Debug)]
pub struct Options {
    /// The most that the backend may add to a call, over all its waits.
    pub database_wait: Duration,
    pub memory: MemoryLimits,
    /// By model. They win over list prices, and a project's own win over them.
    pub prices: BTreeMap<String, Price>,
}

impl Options {
    pub const DEFAULT_DATABASE_WAIT: Duration = Duration::from_millis(200);
}

/// One gateway pod. Clones share it.
#[derive(Clone)]
pub struct Gateway(Arc<Pod>);

struct Pod {
    surroundings: Surroundings,
    backend: Arc<dyn Backend>,
    directory: Arc<tenants::Directory>,
    journal: journal::Journal,
    sessions: call::Sessions,
    publisher: publisher::Publisher,
    upstream: upstream::Upstream,
    target_health: routing::TargetHealth,
    keeper: pings::Keeper,
    rate_limits: call::RateLimits,
    /// For calls under way.
    memory: Arc<memory::Pool>,
    pricer: proxium_prices::Pricer,
    metrics: metrics::Metrics,
    database_wait: Duration,
    is_disconnected: Arc<AtomicBool>,
    markers: broadcast::Sender<Uuid>,
}

/// What is wrong with a pod that goes on serving.
#[derive(Clone, Copy, Debug)]
pub struct Health {
    /// The pod does not hear of changes, so a revoked key may still work.
    pub is_disconnected: bool,
    /// The pod buffers its calls' records.
    pub cannot_write: bool,
    pub unreadable_projects: usize,
}

impl Gateway {
    /// Loads every project, and from then on follows their changes.
    pub async fn start(
        backend: Arc<dyn SharedBackend>,
        options: Options,
        surroundings: Surroundings,
    ) -> Result<Self, Failure> {
        let gateway = Self::new(backend.clone(), options, surroundings);
        let directory = gateway.0.directory.clone();
        let is_disconnected = gateway.0.is_disconnected.clone();
        let markers = gateway.0.markers.clone();
        tenants::Listener { backend, directory, is_disconnected, markers }.start().await?;
        Ok(gateway)
    }

    /// A gateway whose backend announces no changes.
    pub async fn start_alone(
        backend: Arc<dyn Backend>,
        options: Options,
        surroundings: Surroundings,
    ) -> Result<Self, Failure> {
        let gateway = Self::new(backend, options, surroundings);
        gateway.0.directory.load_all().await?;
        Ok(gateway)
    }

    fn new(backend: Arc<dyn Backend>, options: Options, surroundings: Surroundings) -> Self {
        let directory = tenants::Directory::new(backend.clone(), surroundings.cloud_role_user);
        let metrics = metrics::Metrics::default();
        Self(Arc::new(Pod {
            backend: backend.clone(),
            journal: journal::Journal::new(backend.clone(), options.memory.journal),
            sessions: call::Sessions::new(backend.clone()),
            keeper: pings::Keeper::new(backend.clone(), options.memory.pings),
            publisher: publisher::Publisher::start(
                backend,
                directory.clone(),
                options.memory.records,
                &metrics,
            ),
            upstream: upstream::Upstream::new(surroundings.transport.clone()),
            target_health: routing::TargetHealth::default(),
            rate_limits: call::RateLimits::default(),
            memory: memory::Pool::new(options.memory.calls),
            pricer: proxium_prices::Pricer::new(options.prices),
            database_wait: options.database_wait,
            is_disconnected: Arc::default(),
            markers: broadcast::Sender::new(1024),
            surroundings,
            directory,
            metrics,
        }))
    }

    /// For a backend that announces no changes.
    pub async fn reload(&self, projects: &[ProjectId]) {
        self.0.directory.reload_or_warn(projects).await;
    }

    /// In the OpenMetrics text format.
    pub fn metrics(&self) -> String {
        let pod = &self.0;
        let rendered = pod.metrics.render(
            pod.memory.held_bytes(),
            pod.publisher.buffered_bytes(),
            pod.keeper.held_bytes(),
            self.health(),
        );
        rendered.expect("writing to a string cannot fail")
    }

    /// No more pings are sent. Returns once those under way are booked, which takes a few seconds at most.
    pub async fn stop_pings(&self) {
        self.0.keeper.stop().await;
    }

    /// The agent has ended this session, so none of its conversations gets another ping.
    pub fn end_session(&self, id: &str) {
        self.0.keeper.end_session(id);
    }

    pub fn calls_under_way(&self) -> i64 {
        self.0.metrics.open_calls.get()
    }

    pub fn health(&self) -> Health {
        Health {
            is_disconnected: self.0.is_disconnected.load(Ordering::Relaxed),
            cannot_write: self.0.publisher.is_failing(),
            unreadable_projects: self.0.directory.unreadable_projects().len(),
        }
    }
}

#[async_trait]
impl RunningGateway for Gateway {
    async fn catch_up(&self) {
        let (marker, mut reached) = (Uuid::new_v4(), self.0.markers.subscribe());
        let wait = async {
            self.0.backend.announce(Change::Marker(marker)).await?;
            while reached.recv().await.is_ok_and(|other| other != marker) {}
            Ok(())
        };
        if let Err(error) = tenants::in_time(wait).await {
            tracing::warn!(%error, "a change does not apply yet");
        }
    }

    async fn flush(&self, limit: Duration) -> bool {
        self.0.publisher.flush(limit).await
    }
}
