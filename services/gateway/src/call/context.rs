//! What holds for a call from its start to its end. Every step shares it.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use chrono::{DateTime, Utc};
use http::HeaderMap;
use http::request::Parts;
use parking_lot::Mutex;
use proxium_backend::{AGENT_HUNG_UP, CallError, Limit, Refuser};
use proxium_engine::ledger::label;
use tokio::time::Instant;
use tracing::Span;
use uuid::Uuid;

use super::{ApiRoute, Caller, Refusal, book, trace};
use crate::Pod;
use crate::memory::Reservation;
use crate::routing::{Target, TargetId};
use crate::upstream::{CredentialSummary, without_secrets};

/// What any call takes: its task, and the buffers of its two connections.
const CALL_BYTES: usize = 128 << 10;
/// No model writes more, so a call that was admitted can always finish.
const GUARANTEED_ANSWER_BYTES: usize = 2 << 20;

pub(crate) struct Call {
    pub(crate) pod: Arc<Pod>,
    pub(crate) id: Uuid,
    pub(crate) route: ApiRoute,
    pub(crate) caller: Caller,
    /// The request's method, address and headers, as the agent sent them.
    pub(crate) head: Parts,
    pub(crate) is_ping: bool,
    pub(crate) started_at: DateTime<Utc>,
    /// Fresh randomness, which all attempts share.
    pub(super) seed: u128,
    pub(super) span: Span,
    asked_for: OnceLock<String>,
    /// As the last answer's headers gave them.
    pub(super) limits: Mutex<Vec<Limit>>,
    /// For the call itself and its answer.
    memory: Mutex<Reservation>,
    database_waited: Mutex<Duration>,
    is_booked: AtomicBool,
}

impl Call {
    pub(super) fn of_agent(
        pod: Arc<Pod>,
        id: Uuid,
        route: ApiRoute,
        caller: Caller,
        head: Parts,
    ) -> Arc<Self> {
        let span = if route.is_billed { trace::begin(&head.headers) } else { Span::none() };
        Arc::new(Self::new(pod, id, route, caller, head, span))
    }

    pub(crate) fn of_ping(
        pod: Arc<Pod>,
        route: ApiRoute,
        caller: Caller,
        head: Parts,
    ) -> Arc<Self> {
        let mut call =
            Self::new(pod, Uuid::now_v7(), route, caller, head, trace::begin(&HeaderMap::new()));
        call.is_ping = true;
        Arc::new(call)
    }

    fn new(
        pod: Arc<Pod>,
        id: Uuid,
        route: ApiRoute,
        caller: Caller,
        head: Parts,
        span: Span,
    ) -> Self {
        pod.metrics.open_calls.inc();
        Self {
            started_at: pod.surroundings.now(),
            seed: (pod.surroundings.random)(),
            memory: Mutex::new(pod.memory.empty_reservation(caller.project.tenant())),
            is_ping: false,
            asked_for: OnceLock::new(),
            limits: Mutex::default(),
            database_waited: Mutex::default(),
            is_booked: AtomicBool::new(false),
            pod,
            id,
            route,
            caller,
            head,
            span,
        }
    }

    /// The model's name as the agent wrote it. It is empty until the body has been read.
    pub(crate) fn asked_for(&self) -> &str {
        self.asked_for.get().map_or("", String::as_str)
    }

    pub(crate) fn set_asked_for(&self, model: &str) {
        self.asked_for.get_or_init(|| label(model));
    }

    pub(super) fn elapsed_ms(&self) -> u64 {
        (self.pod.surroundings.now() - self.started_at).num_milliseconds().max(0).unsigned_abs()
    }

    /// Takes the memory that any call needs.
    pub(crate) fn reserve_memory(&self) -> Result<(), Refusal> {
        Ok(self.memory.lock().resize(CALL_BYTES)?)
    }

    /// Makes room for this much of the answer, and for a copy of it.
    pub(super) fn hold_answer(&self, bytes: usize) -> io::Result<()> {
        let mut memory = self.memory.lock();
        if 2 * bytes <= memory.bytes() {
            return Ok(());
        }
        if bytes <= GUARANTEED_ANSWER_BYTES {
            memory.force(2 * bytes);
            return Ok(());
        }
        memory
            .resize(2 * bytes)
            .map_err(|_| io::Error::other("the gateway has no memory left for so large an answer"))
    }

    /// Waits for the backend. `work` gets the deadline that is left of what the backend may add to a call.
    pub(super) async fn wait_for_backend<F: Future>(
        &self,
        work: impl FnOnce(Instant) -> F,
    ) -> F::Output {
        let began = Instant::now();
        let left = self.pod.database_wait.saturating_sub(*self.database_waited.lock());
        let output = work(began + left).await;
        *self.database_waited.lock() += began.elapsed();
        output
    }

    /// Why the call fails, in the form that the request log may keep.
    pub(super) fn error(&self, by: Refuser, message: &str) -> CallError {
        CallError {
            by,
            message: without_secrets(message, &self.head.headers, &self.caller.project),
        }
    }

    pub(crate) fn credential(&self, target: &Target) -> CredentialSummary {
        CredentialSummary::of(target, &self.head.headers)
    }

    pub(super) fn health_id(&self, target: &Target) -> TargetId {
        (self.caller.project.id, target.label(), self.credential(target).fingerprint)
    }

    pub(super) fn mark_booked(&self) {
        self.is_booked.store(true, Ordering::Relaxed);
    }

    /// The status of a call whose work was dropped before its end.
    pub(super) fn abandoned_status(&self) -> u16 {
        if std::thread::panicking() {
            500
        } else if self.is_ping {
            504
        } else {
            AGENT_HUNG_UP
        }
    }
}

/// An attempt that is dropped books its call. This is for a call that is dropped before or between attempts.
impl Drop for Call {
    fn drop(&mut self) {
        self.pod.metrics.end_call(*self.database_waited.lock());
        if !self.is_booked.load(Ordering::Relaxed) && !self.is_ping {
            book::abandoned(self);
        }
    }
}
