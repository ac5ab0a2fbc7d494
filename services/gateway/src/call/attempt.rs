//! The fourth step: one request to one target, up to the head of its answer.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use http::{Response, StatusCode, header};
use proxium_backend::{CallError, Refuser};
use proxium_engine::Settle;
use proxium_engine::wire::Answer;
use proxium_outbound::{Download, Progress, innermost};
use scopeguard::ScopeGuard;

use super::answer::{Accepted, download_whole};
use super::{Call, Refusal, Reply, ReplyBody, limits};
use crate::pings;
use crate::routing::Target;
use crate::upstream::{Sending, error_in_format, message_in};

/// `E` is the engine's part in it: an agent's exchange, or a ping.
pub(crate) struct Attempt<E> {
    pub(super) call: Arc<Call>,
    pub(super) target: Target,
    pub(super) exchange: E,
    /// The call has other targets too, so the next one must learn which has answered.
    pub(super) is_among_others: bool,
    /// The request as it was sent, if pings may follow.
    pub(super) for_pings: Option<pings::Sent>,
}

/// What became of an attempt, as far as the bill goes.
pub(super) enum Outcome {
    /// No provider is known to have taken the request, so it is never billed.
    NotSent,
    /// The provider has answered with an error status, and bills nothing.
    Refused,
    /// The provider has taken the request, so it is billed or estimated. The answer is as far as it came.
    Accepted(Box<Answer>),
}

/// An attempt that is over, and has yet to be booked.
pub(crate) struct Ended<E> {
    pub(super) attempt: Attempt<E>,
    pub(super) outcome: Outcome,
    pub(crate) status: u16,
    pub(super) error: Option<CallError>,
    /// Since the call began.
    pub(super) duration_ms: u64,
    pub(super) passed_over_until: Option<DateTime<Utc>>,
}

/// An attempt that has failed before the agent got any of it.
pub(crate) struct Failure<E> {
    pub(crate) ended: Ended<E>,
    /// What the agent gets, if no other target answers.
    pub(super) reply: Reply,
    /// The provider's own words. They are empty unless it refused the request.
    pub(crate) refusal_body: Bytes,
}

impl<E: Settle> Attempt<E> {
    pub(crate) fn new(call: &Arc<Call>, target: &Target, exchange: E) -> Self {
        Self {
            call: call.clone(),
            target: target.clone(),
            exchange,
            is_among_others: false,
            for_pings: None,
        }
    }

    pub(super) fn among_others(self, is_among_others: bool) -> Self {
        Self { is_among_others, ..self }
    }

    pub(crate) async fn send(self, body: &[Bytes]) -> Result<Accepted<E>, Failure<E>> {
        let (call, target) = (self.call.clone(), self.target.clone());
        let progress = Progress::default();
        let sending = Sending {
            target: &target,
            format: call.route.format,
            path: call.route.path,
            from_agent: &call.head,
            body,
            progress: progress.clone(),
        };
        // A provider that has the whole request and is silent may be working on it.
        let while_silent = || {
            if progress.is_complete() {
                Outcome::Accepted(Box::default())
            } else {
                Outcome::NotSent
            }
        };
        let (attempt, answered) = self.during(call.pod.upstream.send(sending), while_silent).await;
        if let Ok(response) = &answered
            && call.caller.is_local()
        {
            *call.limits.lock() = limits::in_headers(response.headers());
        }
        match answered {
            Ok(response) if response.status().is_success() => Ok(Accepted::new(attempt, response)),
            Ok(response) => Err(attempt.refused(response).await),
            Err(silent @ Refusal::Silent(_)) => Err(attempt.fail(while_silent(), &silent)),
            Err(refusal) => Err(attempt.fail(Outcome::NotSent, &refusal)),
        }
    }

    /// Waits for `work`. If the wait is dropped, the attempt is booked with the outcome that it has by then.
    async fn during<T>(
        self,
        work: impl Future<Output = T>,
        outcome: impl FnOnce() -> Outcome,
    ) -> (Self, T) {
        let guard = scopeguard::guard(self, |attempt| {
            let status = attempt.call.abandoned_status();
            attempt.end(outcome(), status).book();
        });
        let output = work.await;
        (ScopeGuard::into_inner(guard), output)
    }

    async fn refused(self, response: Response<Download>) -> Failure<E> {
        let call = self.call.clone();
        let (mut head, mut download) = response.into_parts();
        let (attempt, read) =
            self.during(download_whole(&call, &mut download), || Outcome::Refused).await;
        let refusal_body = match read {
            Ok(body) => body,
            Err(error) => {
                let refusal = Refusal::unreachable(&attempt.target.provider, innermost(&error));
                return attempt.fail(Outcome::NotSent, &refusal);
            }
        };
        let error = call.error(Refuser::Provider, &message_in(&refusal_body));
        let mut body = refusal_body.clone();
        if attempt.target.provider.config.profile.is_cloud() {
            body = error_in_format(
                call.route.format,
                head.status,
                &mut head.headers,
                body,
                &error.message,
            );
        }
        let ended =
            Ended { error: Some(error), ..attempt.end(Outcome::Refused, head.status.as_u16()) };
        Failure { ended, reply: Reply::from_parts(head, ReplyBody::of(body)), refusal_body }
    }

    /// Ends the attempt with an error that Proxium words.
    pub(super) fn fail(self, outcome: Outcome, refusal: &Refusal) -> Failure<E> {
        let (by, message) = refusal.reason();
        let error = Some(self.call.error(by, &message));
        let reply = refusal.reply(self.call.route.format);
        Ended { error, ..self.end(outcome, refusal.status().as_u16()) }.with_reply(reply)
    }

    pub(super) fn end(self, outcome: Outcome, status: u16) -> Ended<E> {
        let duration_ms = self.call.elapsed_ms();
        Ended { attempt: self, outcome, status, error: None, duration_ms, passed_over_until: None }
    }
}

impl<E> Ended<E> {
    pub(super) fn target(&self) -> &Target {
        &self.attempt.target
    }

    pub(super) fn with_reply(self, reply: Reply) -> Failure<E> {
        Failure { ended: self, reply, refusal_body: Bytes::new() }
    }
}

impl<E> Failure<E> {
    /// How long the provider has asked to be left alone.
    pub(super) fn retry_after(&self) -> Option<Duration> {
        let status = self.reply.status();
        if status != StatusCode::TOO_MANY_REQUESTS && !status.is_server_error() {
            return None;
        }
        let seconds =
            self.reply.headers().get(header::RETRY_AFTER)?.to_str().ok()?.trim().parse().ok()?;
        Duration::try_from_secs_f64(seconds).ok().filter(|wait| !wait.is_zero())
    }
}
