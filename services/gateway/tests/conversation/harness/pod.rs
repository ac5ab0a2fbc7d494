//! A gateway with no socket, on a clock that moves only when everything waits.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use chrono::{DateTime, Utc};
use futures_util::StreamExt;
use http::Request;
use parking_lot::Mutex;
use proxium_backend::{Memory, ProjectConfig, RunningGateway};
use proxium_gateway::{Gateway, MemoryLimits, Options, Surroundings};
use proxium_simulator::{Api, Heard};
use tokio::runtime::{Builder, Runtime};
use tokio::time::Instant;
use tower::ServiceExt;

use super::network::Network;

/// The time of day at which every test begins: 1 December 2026.
pub(crate) const START_MS: i64 = 1_796_083_200_000;

pub(crate) struct Pod {
    pub(crate) backend: Arc<Memory>,
    gateway: RefCell<(Gateway, Router)>,
    surroundings: Surroundings,
    runtime: Runtime,
}

impl Pod {
    pub(super) fn start(project: ProjectConfig, network: Network) -> Self {
        let runtime =
            Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let began = runtime.block_on(async { Instant::now() });
        let handle = runtime.handle().clone();
        let clock = move || {
            let _paused = handle.enter();
            DateTime::<Utc>::from_timestamp_millis(START_MS).unwrap() + began.elapsed()
        };
        let draws = Mutex::new(0_u128);
        let random = move || {
            let mut draws = draws.lock();
            *draws += 1;
            draws.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835)
        };
        let surroundings = Surroundings {
            clock: Arc::new(clock),
            random: Arc::new(random),
            ..Surroundings::new(network)
        };
        let backend = Arc::new(Memory::new(project).with_key(super::KEY));
        let gateway = runtime.block_on(start_gateway(&backend, &surroundings)).into();
        Self { backend, gateway, surroundings, runtime }
    }

    /// Later calls go to a pod that has seen none of the earlier ones.
    pub(crate) fn replace(&self) {
        *self.gateway.borrow_mut() =
            self.runtime.block_on(start_gateway(&self.backend, &self.surroundings));
    }

    /// Later calls go to `other`. Returns the gateway that they went to before.
    pub(crate) fn swap(&self, other: Gateway) -> Gateway {
        let router = other.router();
        self.gateway.replace((other, router)).0
    }

    pub(crate) fn change(&self, change: impl FnOnce(&mut ProjectConfig)) {
        change(&mut self.backend.tables().project);
        let project = self.backend.tables().project.id;
        self.runtime.block_on(self.gateway().reload(&[project]));
    }

    pub(crate) fn gateway(&self) -> Gateway {
        self.gateway.borrow().0.clone()
    }

    pub(crate) fn now_ms(&self) -> i64 {
        (self.surroundings.clock)().timestamp_millis()
    }

    pub(super) fn wait(&self, time: Duration) {
        self.runtime.block_on(async { tokio::time::sleep(time).await });
        self.flush();
    }

    /// Returns once the call is in the books.
    pub(super) fn call(&self, api: Api, request: Request<Body>) -> Heard {
        let router = self.gateway.borrow().1.clone();
        let heard = self.runtime.block_on(async {
            let (head, body) = router.oneshot(request).await.unwrap().into_parts();
            let chunks: Vec<_> = body.into_data_stream().collect().await;
            let was_cut = chunks.iter().any(Result::is_err);
            let mut heard =
                Heard::parse(api, &chunks.into_iter().flatten().collect::<Vec<_>>().concat());
            heard.status = head.status.as_u16();
            heard.headers = head.headers;
            heard.was_cut = was_cut;
            heard
        });
        self.flush();
        heard
    }

    pub(crate) fn stop_pings(&self) {
        self.runtime.block_on(self.gateway().stop_pings());
        self.flush();
    }

    fn flush(&self) {
        assert!(self.runtime.block_on(self.gateway().flush(Duration::from_secs(1))));
    }
}

async fn start_gateway(backend: &Arc<Memory>, surroundings: &Surroundings) -> (Gateway, Router) {
    let options = Options {
        database_wait: Options::DEFAULT_DATABASE_WAIT,
        memory: MemoryLimits::divide(1 << 30, None, None),
        prices: Default::default(),
    };
    let gateway =
        Gateway::start_alone(backend.clone(), options, surroundings.clone()).await.unwrap();
    let router = gateway.router();
    (gateway, router)
}
