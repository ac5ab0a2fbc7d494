//! Cache keeping: holds a paused conversation's last request, and sends it again as a ping.
//!
//! Bodies and credentials stay in this process's memory. Pods tell each other only times, as an [`Activity`].

mod circuit;
mod held;
mod request;
mod send;

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use http::HeaderMap;
use parking_lot::Mutex;
use proxium_backend::{Backend, ProjectId, digest};
use proxium_engine::Settlement;
use proxium_engine::cache::Activity;
use proxium_engine::savers::Circumstances;
use proxium_engine::warm::Visit;
use tokio::sync::{RwLock, watch};
use tokio::time::timeout;

use self::circuit::Circuits;
use self::held::Held;
use self::request::HeldRequest;
pub(crate) use self::request::Sent;
use crate::Pod;
use crate::call::{ApiRoute, Call, hints};
use crate::routing::Target;
use crate::upstream::CredentialSummary;

const DATABASE_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Keeper {
    backend: Arc<dyn Backend>,
    held: Mutex<Held>,
    circuits: Circuits,
    is_stopping: watch::Sender<bool>,
    /// Each ping that is under way has a read lock.
    under_way: RwLock<()>,
}

pub(crate) fn circumstances(
    pod: &Pod,
    project: ProjectId,
    target: &Target,
    route: ApiRoute,
    headers: &HeaderMap,
) -> Circumstances {
    let credential = CredentialSummary::of(target, headers);
    Circumstances {
        lifetime_ms: target
            .provider
            .config
            .cache_lifetime_seconds
            .map(|seconds| i64::from(seconds) * 1000),
        credential: credential.fingerprint,
        may_be_login: credential.may_be_login,
        circuit_open: pod.keeper.circuits.of(project, target).is_open(pod.surroundings.now_ms()),
        is_subagent: hints::is_subagent(headers),
        purpose: hints::purpose(route.path, headers),
    }
}

impl Keeper {
    pub(crate) fn new(backend: Arc<dyn Backend>, memory_bytes: usize) -> Self {
        Self {
            backend,
            held: Mutex::new(Held::new(memory_bytes)),
            circuits: Circuits::default(),
            is_stopping: watch::Sender::new(false),
            under_way: RwLock::default(),
        }
    }

    /// No more pings are sent. Returns once those under way are booked.
    pub(crate) async fn stop(&self) {
        self.is_stopping.send_replace(true);
        drop(self.under_way.write().await);
    }

    pub(crate) fn end_session(&self, id: &str) {
        self.held.lock().release_session(digest(id));
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.held.lock().bytes()
    }

    /// A call goes to the provider. Whichever pod holds the request before it must hear of that.
    pub(crate) fn visit(&self, project: ProjectId, visit: Visit, now_ms: i64) {
        let released = visit
            .moves_on
            .then(|| self.held.lock().release(project, visit.conversation, now_ms))
            .flatten();
        if released == Some(visit.held_since_ms) && !visit.may_have_been_pinged {
            return;
        }
        // The other pod's clock may be ahead.
        let moved_ms = if visit.moves_on { now_ms.max(visit.held_since_ms + 1) } else { 0 };
        tokio::spawn(self.note(
            project,
            visit.conversation,
            Activity { moved_ms, visited_ms: now_ms, pinged_ms: 0 },
        ));
    }

    fn note(
        &self,
        project: ProjectId,
        conversation: u128,
        activity: Activity,
    ) -> impl Future<Output = ()> + use<> {
        let backend = self.backend.clone();
        async move {
            let write = || async {
                timeout(DATABASE_TIMEOUT, backend.note_activity(project, conversation, activity))
                    .await
                    .ok()
                    .and_then(Result::ok)
                    .ok_or(())
            };
            let retries = ExponentialBuilder::new()
                .with_min_delay(Duration::from_secs(2))
                .with_factor(8.0)
                .with_max_times(3)
                .with_jitter();
            if write.retry(retries).await.is_err() {
                tracing::warn!(
                    "a note on a conversation was lost, so another pod may ping a request that is of no more use"
                );
            }
        }
    }
}

/// Pings a call's request by the schedule in its settlement, as far as there is room to hold it.
pub(crate) fn keep(call: &Call, target: &Target, sent: Sent, settlement: &Settlement) {
    let Some(schedule) = settlement.pings else { return };
    let pod = call.pod.clone();
    let claim = HeldRequest::claim(call, &sent, settlement.conversation, schedule);
    let Some(released) = pod.keeper.held.lock().hold(claim) else { return };
    let request = HeldRequest::new(call, target, &sent, settlement, schedule);
    tokio::spawn(async move {
        send::by_schedule(&pod, &request, released).await;
        pod.keeper.held.lock().release(claim.project, claim.conversation, claim.started_ms);
    });
}
