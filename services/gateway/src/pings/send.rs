//! Sends a held request's pings when they are due.

use std::sync::Arc;
use std::time::Duration;

use proxium_engine::autopilot::{Cap, Standing};
use proxium_engine::cache::Activity;
use proxium_engine::warm::{self, LATEST_PERCENT, PING_AT_PERCENT};
use proxium_engine::wire::{Format, ping_body};
use proxium_engine::{Ping, savers};
use tokio::sync::oneshot::error::TryRecvError;
use tokio::time::{sleep, timeout};

use super::held::Released;
use super::{DATABASE_TIMEOUT, HeldRequest, circumstances};
use crate::Pod;
use crate::call::{Attempt, Call, Caller, read_whole};
use crate::routing::Target;
use crate::workload::Workload;

/// Shares of the cache's lifetime. A ping is tried again if the provider is busy or the database is away.
const TRIES_AT_PERCENT: [i64; 3] = [PING_AT_PERCENT, PING_AT_PERCENT + 5, PING_AT_PERCENT + 10];
const TIMEOUT: Duration = Duration::from_secs(60);
/// How long a pod that is stopping waits for an answer. Without one, the ping is booked by an estimate.
const TIMEOUT_WHEN_STOPPING: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    /// With the time when the ping began.
    Renewed(i64),
    TryAgain,
    /// The provider takes no `max_tokens` of 0.
    NeedsOutput,
    /// It shows that pings do not work there.
    Failed,
    /// The request may no longer be pinged.
    Withdrawn,
}

pub(super) async fn by_schedule(pod: &Arc<Pod>, request: &HeldRequest, mut released: Released) {
    let mut renewed_ms = request.schedule.renewed_ms;
    for sent in request.schedule.sent..u8::MAX {
        let Some(pinged_ms) = renew(pod, request, sent, renewed_ms, &mut released).await else {
            return;
        };
        renewed_ms = pinged_ms;
        let activity = Activity { moved_ms: 0, visited_ms: request.started_ms, pinged_ms };
        pod.keeper.note(request.identity.project, request.conversation, activity).await;
    }
}

/// Waits until a ping is due, and sends it. Returns when it began, if it renewed the cache.
async fn renew(
    pod: &Arc<Pod>,
    request: &HeldRequest,
    sent: u8,
    renewed_ms: i64,
    released: &mut Released,
) -> Option<i64> {
    let at = |percent: i64| renewed_ms + request.schedule.pause.lifetime_ms * percent / 100;
    if !is_worth_another(pod, request, sent) {
        return None;
    }
    for percent in TRIES_AT_PERCENT {
        let wait_ms = (at(percent) - pod.surroundings.now_ms()).max(0).unsigned_abs();
        tokio::select! {
            () = sleep(Duration::from_millis(wait_ms)) => {}
            _ = &mut *released => return None,
        }
        let asking = pod.keeper.backend.activity(request.identity.project, request.conversation);
        let Ok(Ok(activity)) = timeout(DATABASE_TIMEOUT, asking).await else { continue };
        let has_moved_on = activity.moved_ms > request.started_ms
            || released.try_recv() != Err(TryRecvError::Empty);
        // The time of day, since timers stand still while a laptop sleeps.
        if has_moved_on
            || pod.surroundings.now_ms() > at(LATEST_PERCENT)
            || !is_worth_another(pod, request, sent)
        {
            return None;
        }
        // Boxed, so that a task that only waits stays small.
        match Box::pin(ping(pod, request)).await {
            Outcome::Renewed(pinged_ms) => return Some(pinged_ms),
            Outcome::TryAgain => {}
            Outcome::NeedsOutput | Outcome::Failed | Outcome::Withdrawn => return None,
        }
    }
    None
}

/// By the app's settings and pauses as they are now.
fn is_worth_another(pod: &Pod, request: &HeldRequest, sent: u8) -> bool {
    Caller::find_again(pod, &request.identity).is_some_and(|caller| {
        let settings: warm::Settings = caller.settings.get();
        sent < settings.pings_for(&request.schedule.pause, &caller.app_state().warm.learned)
    })
}

/// Sends a ping, and notes what that has shown of its target.
async fn ping(pod: &Arc<Pod>, request: &HeldRequest) -> Outcome {
    let _under_way = pod.keeper.under_way.read().await;
    let (circuits, project) = (&pod.keeper.circuits, request.identity.project);
    let mut max_tokens = circuits.of(project, &request.target).max_tokens;
    let mut outcome = send(pod, request, max_tokens).await;
    if outcome == Outcome::NeedsOutput && max_tokens == 0 {
        max_tokens = 1;
        outcome = send(pod, request, max_tokens).await;
    }
    match outcome {
        Outcome::Renewed(_) => circuits.note_success(project, &request.target, max_tokens),
        Outcome::Failed | Outcome::NeedsOutput => {
            circuits.note_failure(project, &request.target, pod.surroundings.now_ms())
        }
        Outcome::TryAgain | Outcome::Withdrawn => {}
    }
    outcome
}

/// The caller and the target as they are now, if they still allow a ping.
fn allowed(pod: &Pod, request: &HeldRequest) -> Option<(Caller, Target)> {
    let caller = Caller::find_again(pod, &request.identity)?;
    let target = request.target.in_project(&caller.project)?;
    let now = circumstances(pod, caller.project.id, &target, request.route, &request.head.headers);
    let saver = savers::of::<warm::CacheKeeping>();
    let is_on =
        Standing::of(saver, &caller.settings, caller.app_state(), pod.surroundings.now_ms())
            == Standing::Running;
    // Another credential has another cache.
    let has_same_credential = !now.may_be_login && now.credential == request.credential;
    let is_affordable = caller.check_budget(pod).is_ok()
        || target.is_free(&pod.pricer, &caller.project, &request.asked_for);
    if !is_on
        || !has_same_credential
        || now.circuit_open
        || !is_affordable
        || *pod.keeper.is_stopping.borrow()
    {
        return None;
    }
    caller.check_model(&request.asked_for).ok()?;
    Some((caller, target))
}

/// Sends one ping, and books it.
async fn send(pod: &Arc<Pod>, request: &HeldRequest, max_tokens: u8) -> Outcome {
    let Some((caller, target)) = allowed(pod, request) else { return Outcome::Withdrawn };
    let call = Call::of_ping(pod.clone(), request.route, caller, request.head.clone());
    call.set_asked_for(&request.asked_for);
    // Making the ping's body indexes the held one.
    let index_memory = pod.memory.reserve(call.caller.project.tenant(), request.index_bytes());
    if index_memory.is_err() || call.reserve_memory().is_err() {
        return Outcome::TryAgain;
    }
    let format = request.route.format;
    let body =
        Workload::of(request.body.len()).run(|| ping_body(format, &request.body, max_tokens));
    drop(index_memory);
    let Some(body) = body else { return Outcome::Withdrawn };

    let now_ms = call.started_at.timestamp_millis();
    let ping = Ping {
        format,
        conversation: request.conversation,
        unit: request.unit,
        model: request.model.clone(),
        context_tokens: request.schedule.pause.tokens,
        cap: Cap::of(&call.caller.settings),
        now_ms,
    };
    let answering =
        async { read_whole(Attempt::new(&call, &target, ping).send(&body).await?).await };
    // An attempt that runs out of time books itself.
    let answered = tokio::select! {
        answered = answering => answered,
        () = out_of_time(pod) => return Outcome::TryAgain,
    };
    let (ended, refusal) = match answered {
        Ok((ended, _)) => (ended, String::new()),
        Err(failure) => {
            (failure.ended, String::from_utf8_lossy(&failure.refusal_body).into_owned())
        }
    };
    let outcome = match ended.status {
        408 | 429 | 500.. => Outcome::TryAgain,
        // These are about one credential, and not about pings.
        401..=403 => Outcome::Withdrawn,
        400 if format == Format::Messages && refusal.contains("max_tokens") => Outcome::NeedsOutput,
        _ if warm::ping_worked(ended.reported_usage()) => Outcome::Renewed(now_ms),
        _ => Outcome::Failed,
    };
    ended.book();
    outcome
}

async fn out_of_time(pod: &Pod) {
    let mut is_stopping = pod.keeper.is_stopping.subscribe();
    if timeout(TIMEOUT, is_stopping.wait_for(|is_stopping| *is_stopping)).await.is_ok() {
        sleep(TIMEOUT_WHEN_STOPPING).await;
    }
}
