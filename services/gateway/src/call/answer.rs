//! The fifth step: reads what a provider answers to a request that it has accepted.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Response, StatusCode, header};
use proxium_backend::Refuser;
use proxium_engine::wire::{Ending, MAX_ANSWER_BYTES, Relay, Usage};
use proxium_engine::{Exchange, Settle};
use proxium_outbound::{Download, innermost};

use super::attempt::{Attempt, Ended, Failure, Outcome};
use super::{Call, Refusal, Reply, ReplyBody, stream};
use crate::workload::Workload;

/// An attempt whose answer is arriving. Dropping it books the attempt with what has arrived, and tells the provider
/// to stop.
pub(crate) struct Accepted<E: Settle> {
    /// `None` once it has ended. A stream can have bytes after its last event.
    attempt: Option<Attempt<E>>,
    pub(super) call: Arc<Call>,
    status: StatusCode,
    headers: HeaderMap,
    pub(super) download: Download,
    pub(super) relay: Relay,
}

/// Books an answer that is not streamed, and returns its reply. A stream is booked when it ends.
pub(super) async fn answer(
    accepted: Accepted<Exchange>,
    asked_for_stream: bool,
    has_next_target: bool,
) -> Result<Reply, Failure<Exchange>> {
    let accepted = accepted.refuse_web_page().await?;
    if accepted.is_stream(asked_for_stream) {
        return stream::relay(accepted, has_next_target).await;
    }
    let (ended, reply) = read_whole(accepted).await?;
    ended.book_and_wait().await;
    Ok(reply)
}

/// The reply has no plans and marks in it.
pub(crate) async fn read_whole<E: Settle>(
    mut accepted: Accepted<E>,
) -> Result<(Ended<E>, Reply), Failure<E>> {
    let body = match download_whole(&accepted.call, &mut accepted.download).await {
        Ok(body) => body,
        Err(error) => return Err(accepted.break_off(&innermost(&error))),
    };
    let pieces = match Workload::of(body.len()).run(|| accepted.relay.whole(&body)) {
        Ok(pieces) => pieces,
        Err(error) => return Err(accepted.break_off(&error.to_string())),
    };
    let reply = accepted.reply_head().map(|()| ReplyBody::Whole(pieces));
    let ended = accepted.finish();
    if ended.status >= 400 {
        return Err(ended.with_reply(reply));
    }
    Ok((ended, reply))
}

pub(super) async fn download_whole(call: &Call, download: &mut Download) -> io::Result<Bytes> {
    while download.read().await? {
        if download.arrived.len() > MAX_ANSWER_BYTES {
            return Err(io::Error::other("its answer is larger than 64 MB"));
        }
        call.hold_answer(download.arrived.len())?;
    }
    Ok(std::mem::take(&mut download.arrived).into())
}

impl<E: Settle> Accepted<E> {
    pub(super) fn new(attempt: Attempt<E>, response: Response<Download>) -> Self {
        let (head, download) = response.into_parts();
        Self {
            call: attempt.call.clone(),
            relay: attempt.exchange.relay(),
            attempt: Some(attempt),
            status: head.status,
            headers: head.headers,
            download,
        }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.attempt.is_none()
    }

    /// The provider's status and headers, for the agent.
    pub(super) fn reply_head(&mut self) -> Response<()> {
        let mut head = Response::new(());
        *head.status_mut() = self.status;
        *head.headers_mut() = std::mem::take(&mut self.headers);
        head
    }

    /// Ends the attempt, once the relay has seen all that there is of the answer.
    pub(super) fn finish(&mut self) -> Ended<E> {
        let is_finished = self.relay.is_finished();
        let answer = self.relay.take_answer();
        let (status, message) = match answer.ending {
            Ending::Failed(status) => (status, answer.error.as_str()),
            _ if !is_finished => (
                StatusCode::BAD_GATEWAY.as_u16(),
                "its answer ended early, or was not in the API's format",
            ),
            _ => (self.status.as_u16(), ""),
        };
        let error = if message.is_empty() {
            None
        } else {
            Some(self.call.error(Refuser::Provider, message))
        };
        Ended { error, ..self.take_attempt().end(Outcome::Accepted(answer.into()), status) }
    }

    /// Ends the attempt, since no more of the answer can be read.
    pub(super) fn break_off(&mut self, cause: &str) -> Failure<E> {
        let outcome = Outcome::Accepted(self.relay.take_answer().into());
        self.fail(outcome, cause)
    }

    fn fail(&mut self, outcome: Outcome, cause: &str) -> Failure<E> {
        let attempt = self.take_attempt();
        let refusal = Refusal::unreachable(&attempt.target.provider, cause);
        attempt.fail(outcome, &refusal)
    }

    fn take_attempt(&mut self) -> Attempt<E> {
        self.attempt.take().expect("an attempt is ended only once")
    }

    fn content_type(&self) -> &str {
        self.headers
            .get(header::CONTENT_TYPE)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    }

    /// Some servers stream without saying so, and some answer a streaming request in one piece.
    fn is_stream(&self, asked_for_stream: bool) -> bool {
        let content_type = self.content_type();
        content_type.contains("event-stream")
            || (asked_for_stream && !content_type.contains("json"))
    }

    /// A portal or a wrong base URL answers 200 with a page, and no model has seen the request.
    async fn refuse_web_page(mut self) -> Result<Self, Failure<E>> {
        if !self.content_type().starts_with("text/html") {
            return Ok(self);
        }
        // Some servers label every answer as HTML.
        if let Err(error) = self.download.read().await {
            return Err(self.break_off(&innermost(&error)));
        }
        if self.download.arrived.trim_ascii_start().starts_with(b"<") {
            return Err(
                self.fail(Outcome::NotSent, "it answered with a web page; check its base URL")
            );
        }
        Ok(self)
    }
}

impl<E> Ended<E> {
    /// The usage that the provider has reported.
    pub(crate) fn reported_usage(&self) -> Usage {
        match &self.outcome {
            Outcome::Accepted(answer) => answer.usage(),
            Outcome::NotSent | Outcome::Refused => Usage::default(),
        }
    }
}

impl<E: Settle> Drop for Accepted<E> {
    fn drop(&mut self) {
        let Some(attempt) = self.attempt.take() else { return };
        let answer = self.relay.take_answer();
        // A client may leave as soon as it has the stop reason.
        let status = if answer.ending == Ending::Complete {
            self.status.as_u16()
        } else {
            self.call.abandoned_status()
        };
        attempt.end(Outcome::Accepted(answer.into()), status).book();
    }
}
