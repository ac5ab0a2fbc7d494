//! Sends a held request's pings, and books each of them.

use std::time::Duration;

use axum::http::StatusCode;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use proxium_backend::{CallError, Details, Record, Refuser, RequestLog};
use proxium_engine::cache::Activity;
use proxium_engine::ledger::{Counts, Usage, label};
use proxium_engine::savers::Facts;
use proxium_engine::warm::{self, LATEST_PERCENT, PING_AT_PERCENT};
use proxium_engine::wire::{Doc, Format, Metered, ping_body};

use tokio::sync::oneshot::error::TryRecvError;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::held::Released;
use super::{DATABASE_TIMEOUT, HeldRequest, MAX_FAILURES_IN_A_ROW, Target};
use crate::caller::Caller;
use crate::failure::{Credentials, message_in};
use crate::project::Destination;
use crate::publisher::Urgency;
use crate::workload::Workload;
use crate::{Pod, relay};

/// Shares of the cache's lifetime. A ping is tried again after a 429, or if the database was away.
const TRIES_AT_PERCENT: [i64; 3] = [PING_AT_PERCENT, PING_AT_PERCENT + 5, PING_AT_PERCENT + 10];
const TIMEOUT: Duration = Duration::from_secs(60);

enum Outcome {
    /// With the time when the ping began.
    Renewed(i64),
    TryAgain,
    Stop,
}

fn now_ms() -> i64 {
    Utc::now().timestamp_millis()
}

pub(super) async fn by_schedule(pod: &Pod, request: &HeldRequest, mut released: Released) {
    let mut renewed_ms = request.call.started_ms;
    for _ in 0..request.schedule.pings {
        let Some(pinged_ms) = renew(pod, request, renewed_ms, &mut released).await else { return };
        renewed_ms = pinged_ms;
        let activity = Activity { moved_ms: 0, visited_ms: request.call.started_ms, pinged_ms };
        pod.keeper.note(request.project, request.call.conversation, activity).await;
    }
}

async fn renew(
    pod: &Pod,
    request: &HeldRequest,
    renewed_ms: i64,
    released: &mut Released,
) -> Option<i64> {
    let at = |percent: i64| renewed_ms + request.schedule.lifetime_ms * percent / 100;
    for percent in TRIES_AT_PERCENT {
        tokio::select! {
            () = sleep(Duration::from_millis((at(percent) - now_ms()).max(0).unsigned_abs())) => {}
            _ = &mut *released => return None,
        }
        let asking = pod.keeper.backend.activity(request.project, request.call.conversation);
        let Ok(Ok(activity)) = timeout(DATABASE_TIMEOUT, asking).await else { continue };
        let has_moved_on = activity.moved_ms > request.call.started_ms
            || released.try_recv() != Err(TryRecvError::Empty);
        // The wall clock, since timers stand still while a laptop sleeps.
        if has_moved_on || now_ms() > at(LATEST_PERCENT) {
            return None;
        }
        // Boxed, so that a task that only waits stays small.
        match Box::pin(ping_if_allowed(pod, request)).await {
            Outcome::Renewed(pinged_ms) => return Some(pinged_ms),
            Outcome::TryAgain => {}
            Outcome::Stop => return None,
        }
    }
    None
}

/// By the key, the settings and the provider as they are now.
async fn ping_if_allowed(pod: &Pod, request: &HeldRequest) -> Outcome {
    let Some(Ok((key, project))) = pod.directory.find_by_hash(&request.key_hash) else {
        return Outcome::Stop;
    };
    let caller = Caller { key, project, app: request.app.clone(), is_coding_agent: false };
    let Some(destination) = request.sent.destination(&caller.project) else { return Outcome::Stop };
    let now = pod.keeper.circumstances(request.project, &destination, &request.sent.head.headers);
    let is_off = caller.project.settings.of_app(&caller.app).warm.mode == warm::Mode::Off;
    // Another credential has another cache.
    let has_other_credential = now.may_be_login || now.credential != request.sent.credential;
    if is_off
        || has_other_credential
        || now.is_resting
        || (caller.check_budget().is_err()
            && !destination.is_free(&pod.pricer, &caller.project, &request.call.asked_for))
        || caller.check_model(&request.call.asked_for).is_err()
    {
        return Outcome::Stop;
    }
    // Making the ping's body indexes the held one.
    let Ok(_index) = pod.memory.reserve(caller.project.tenant(), request.index_bytes()) else {
        return Outcome::TryAgain;
    };
    Ping { pod, request, caller: &caller, destination }.run().await
}

struct Ping<'a> {
    pod: &'a Pod,
    request: &'a HeldRequest,
    caller: &'a Caller,
    destination: Destination<'a>,
}

struct Reply {
    started_at: DateTime<Utc>,
    status: StatusCode,
    body: Bytes,
    metered: Metered,
    /// The provider may have billed it, and did not say how.
    is_estimated: bool,
}

impl Reply {
    fn has_worked(&self) -> bool {
        !self.is_estimated && warm::ping_worked(self.metered.usage)
    }
}

impl Ping<'_> {
    async fn run(&self) -> Outcome {
        let mut target = self.pod.keeper.target(self.request.project, &self.destination);
        let mut reply = self.send(target.max_tokens).await;
        let refuses_zero = reply.status == StatusCode::BAD_REQUEST
            && String::from_utf8_lossy(&reply.body).contains("max_tokens");
        if refuses_zero
            && target.max_tokens == 0
            && self.request.sent.route.format == Format::Messages
        {
            self.book(&reply);
            target.max_tokens = 1;
            reply = self.send(target.max_tokens).await;
        }
        self.book(&reply);
        if reply.status == StatusCode::TOO_MANY_REQUESTS {
            return Outcome::TryAgain;
        }
        self.note_result(target.max_tokens, reply.has_worked());
        if reply.has_worked() {
            Outcome::Renewed(reply.started_at.timestamp_millis())
        } else {
            Outcome::Stop
        }
    }

    fn note_result(&self, max_tokens: u8, has_worked: bool) {
        self.pod
            .keeper
            .targets
            .entry((self.request.project, self.destination.label()))
            .and_upsert_with(|known| {
                let before = known.map_or(0, |known| known.value().failures_in_a_row);
                Target {
                    failures_in_a_row: if has_worked {
                        0
                    } else {
                        MAX_FAILURES_IN_A_ROW.min(before + 1)
                    },
                    max_tokens,
                }
            });
    }

    async fn send(&self, max_tokens: u8) -> Reply {
        let started_at = Utc::now();
        let (status, body) = match timeout(TIMEOUT, self.exchange(max_tokens)).await {
            Ok(answered) => answered.unwrap_or((StatusCode::BAD_GATEWAY, Bytes::new())),
            Err(_) => (StatusCode::GATEWAY_TIMEOUT, Bytes::new()),
        };
        let reported = status.is_success().then(|| self.usage_in(&body)).flatten();
        let is_estimated =
            reported.is_none() && (status.is_success() || status == StatusCode::GATEWAY_TIMEOUT);
        let estimate = is_estimated.then(|| {
            Usage { cache_read: self.request.call.usage.context(), ..Usage::default() }.into()
        });
        Reply {
            started_at,
            status,
            body,
            metered: reported.or(estimate).unwrap_or_default(),
            is_estimated,
        }
    }

    /// `None` if the provider was not reached. An answer that breaks off has an empty body.
    async fn exchange(&self, max_tokens: u8) -> Option<(StatusCode, Bytes)> {
        let sent = &self.request.sent;
        let whole = sent.body.first()?;
        let body =
            Workload::of(whole.len()).run(|| ping_body(sent.route.format, whole, max_tokens))?;
        let sending = self.pod.upstream.send(
            &self.destination,
            (sent.route.format, sent.route.path),
            &sent.head,
            &body,
        );
        let mut memory =
            relay::AnswerMemory::new(&self.pod.memory, self.caller.project.tenant()).ok()?;
        let (head, answer) = sending.await.ok()?.into_parts();
        Some((
            head.status,
            relay::read_whole(answer, &self.destination.provider.name, &mut memory)
                .await
                .unwrap_or_default(),
        ))
    }

    fn usage_in(&self, body: &[u8]) -> Option<Metered> {
        let doc = Workload::of(body.len()).run(|| Doc::from_bytes(body)).ok()?;
        let mut metered = Metered::default();
        if self.request.sent.route.format == Format::Messages {
            metered.read_messages(doc.root().get("usage"));
        } else {
            metered.read_openai(doc.root().get("usage"));
            metered.read_service_tier(doc.root().get("service_tier"));
        }
        (metered.usage.context() > 0).then_some(metered)
    }

    fn error_in(&self, reply: &Reply) -> Option<CallError> {
        let message = if reply.body.is_empty() {
            "it did not answer".to_owned()
        } else {
            message_in(&reply.body)
        };
        let credentials = Credentials::of(&self.request.sent.head.headers);
        (!reply.status.is_success())
            .then(|| credentials.hidden_in(Refuser::Provider, &message, &self.caller.project))
    }

    fn book(&self, reply: &Reply) {
        let Self { pod, caller, destination, .. } = self;
        let asked_for = self.request.call.asked_for.clone();
        let models = (asked_for.as_str(), self.request.call.model.as_str());
        let cost = destination
            .tariff()
            .price(&pod.pricer, &caller.project, models, &reply.metered)
            .map(|priced| priced.cost);
        let request = RequestLog {
            id: Uuid::now_v7(),
            started_at: reply.started_at,
            conversation: Uuid::from_u128(self.request.call.conversation),
            source: caller.app.clone(),
            endpoint: self.request.sent.route.path,
            provider: destination.provider.name.clone(),
            model: label(&self.request.call.model),
            status: reply.status.as_u16(),
            ping: true,
            usage: reply.metered.total(),
            cost,
            estimated: reply.is_estimated,
            trace: Details { error: self.error_in(reply), ..Details::default() }.to_json(),
            duration_ms: (Utc::now() - reply.started_at).num_milliseconds().max(0).unsigned_abs(),
            ..RequestLog::default()
        };
        let counts = Counts::of_call(request.usage, cost, reply.is_estimated);
        let mut facts = Facts {
            at_ms: reply.started_at.timestamp_millis(),
            model: request.model.clone(),
            counts,
            unit: self.request.call.unit,
            max_loss_bp: Some(caller.project.settings.of_app(&caller.app).autopilot.max_loss_bp),
            ..Facts::default()
        };
        facts.counts.add_request(request.status);
        warm::count_ping(&mut facts.counts, cost.unwrap_or_default(), reply.has_worked());
        pod.metrics.count(&request);
        let record = Record {
            project: caller.project.id,
            key: caller.key.config.id,
            person: caller.key.config.person.clone(),
            asked_for,
            request,
            entry: None,
            facts,
        };
        pod.publisher.publish(
            record,
            caller.project.tenant(),
            Urgency { entry: false, books: false },
        );
    }
}
