//! Carries a provider's answer to the agent.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::Response;
use bytes::Bytes;
use proxium_backend::Refuser;
use proxium_engine::wire::{Format, MAX_ANSWER_BYTES, Relay};
use tokio::time::{Instant, timeout_at};

use crate::body::CALL_BYTES;
use crate::booking::Booking;
use crate::client::Download;
use crate::memory::{Pool, Reservation, Tenant};
use crate::refusal::Refusal;
use crate::upstream::{is_hop_header, unreachable};
use crate::workload::Workload;

const KEEP_ALIVE: Duration = Duration::from_secs(5);
/// A provider that never pauses must not keep the thread from other streams.
const BYTES_BETWEEN_YIELDS: usize = 64 << 10;

/// The provider's status and headers, and its body apart.
pub(crate) fn split(answer: Response<Download>) -> (Response<()>, Download) {
    let (parts, body) = answer.into_parts();
    let mut head = Response::new(());
    *head.status_mut() = parts.status;
    let kept = parts.headers.iter().filter(|(name, _)| !is_hop_header(name));
    head.headers_mut().extend(kept.map(|(name, value)| (name.clone(), value.clone())));
    (head, body)
}

/// Counts an answer against the pod's memory.
pub(crate) struct AnswerMemory(Reservation);

impl AnswerMemory {
    /// No model writes more, so a call that was admitted can always finish.
    const GUARANTEED_BYTES: usize = 2 << 20;

    pub(crate) fn new(pool: &Arc<Pool>, tenant: Tenant) -> Result<Self, Refusal> {
        Ok(Self(pool.reserve(tenant, CALL_BYTES)?))
    }

    /// Makes room for this much of the answer, and for a copy of it.
    fn hold(&mut self, bytes: usize) -> io::Result<()> {
        let needed = CALL_BYTES.max(2 * bytes);
        if needed <= self.0.bytes() {
            return Ok(());
        }
        if bytes <= Self::GUARANTEED_BYTES {
            self.0.force(needed);
            return Ok(());
        }
        self.0
            .resize(needed)
            .map_err(|_| io::Error::other("the gateway has no memory left for so large an answer"))
    }
}

pub(crate) async fn read_whole(
    mut body: Download,
    provider: &str,
    memory: &mut AnswerMemory,
) -> Result<Bytes, Refusal> {
    while body.read().await.map_err(|error| unreachable(provider, &error))? {
        if body.arrived.len() > MAX_ANSWER_BYTES {
            return Err(unreachable(
                provider,
                &io::Error::other("its answer is larger than 64 MB"),
            ));
        }
        memory.hold(body.arrived.len()).map_err(|error| unreachable(provider, &error))?;
    }
    Ok(std::mem::take(&mut body.arrived).into())
}

/// A portal or a wrong base URL answers 200 with a page, and no model has seen the request.
pub(crate) async fn refuse_web_page(
    head: &Response<()>,
    body: &mut Download,
    provider: &str,
) -> Result<(), Refusal> {
    let content_type = head.headers().get(header::CONTENT_TYPE);
    let is_html = content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/html"));
    if !is_html || !head.status().is_success() {
        return Ok(());
    }
    // Some servers label every answer as HTML.
    body.read().await.map_err(|error| unreachable(provider, &error))?;
    if body.arrived.trim_ascii_start().starts_with(b"<") {
        return Err(unreachable(
            provider,
            &io::Error::other("it answered with a web page; check its base URL"),
        ));
    }
    Ok(())
}

pub(crate) fn whole(pieces: Vec<Bytes>) -> Body {
    match <[Bytes; 1]>::try_from(pieces) {
        Ok([only]) => only.into(),
        Err(pieces) => {
            Body::from_stream(futures_util::stream::iter(pieces.into_iter().map(io::Result::Ok)))
        }
    }
}

/// Waits for a stream's first bytes. Until then, another provider can still take over.
pub(crate) async fn begun(mut body: Download, provider: &str) -> Result<Download, Refusal> {
    body.read().await.map_err(|error| unreachable(provider, &error))?;
    Ok(body)
}

/// Some servers stream without saying so, and some answer a streaming request in one piece.
pub(crate) fn is_stream(head: &Response<()>, asked_for_stream: bool) -> bool {
    let content_type = head
        .headers()
        .get(header::CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    head.status().is_success()
        && (content_type.contains("event-stream")
            || (asked_for_stream && !content_type.contains("json")))
}

/// The body is made as the agent reads it, so a slow agent slows the provider, and one that hangs up
/// drops the provider's connection with the [`Booking`].
pub(crate) fn stream(upstream: Download, format: Format, booking: Booking) -> Body {
    let pump = Pump {
        upstream,
        format,
        booking,
        booked: false,
        ping_at: None,
        unyielded_bytes: 0,
        phase: Phase::Open,
    };
    // Boxed, because it is moved for every item.
    Body::from_stream(futures_util::stream::unfold(Box::new(pump), |mut pump| async {
        Some((pump.next().await?, pump))
    }))
}

struct Pump {
    upstream: Download,
    format: Format,
    booking: Booking,
    booked: bool,
    /// Only Proxium's own pings count: a provider's comments do not keep every agent alive.
    ping_at: Option<Instant>,
    unyielded_bytes: usize,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Open,
    /// The provider's stream broke, and the agent's has yet to.
    Broken,
    Closed,
}

impl Pump {
    async fn next(&mut self) -> Option<io::Result<Bytes>> {
        let mut out = Vec::new();
        while out.is_empty() {
            if self.has_ended() && !std::mem::replace(&mut self.booked, true) {
                match self.phase {
                    Phase::Broken => {
                        self.booking.blame(Refuser::Provider, "its stream broke off");
                        self.booking.failed(StatusCode::BAD_GATEWAY).await;
                    }
                    Phase::Open | Phase::Closed => self.booking.answered(StatusCode::OK).await,
                }
                self.booking.relay.as_mut()?.release(&mut out);
                continue;
            }
            match self.phase {
                Phase::Open => self.read(&mut out).await?,
                Phase::Closed => return None,
                Phase::Broken => {
                    self.phase = Phase::Closed;
                    // An error discards what the server has not yet written.
                    tokio::task::yield_now().await;
                    return Some(Err(io::Error::other("the provider's stream broke")));
                }
            }
        }
        Some(Ok(out.into()))
    }

    fn has_ended(&self) -> bool {
        self.booking.relay.as_ref().is_some_and(Relay::has_ended)
    }

    async fn read(&mut self, out: &mut Vec<u8>) -> Option<()> {
        if self.unyielded_bytes > BYTES_BETWEEN_YIELDS {
            self.unyielded_bytes = 0;
            // A plain yield ends as soon as the server polls again. A timer ends only once the runtime has also
            // looked at the other streams' sockets.
            tokio::time::sleep(Duration::from_micros(1)).await;
        }
        let relay = self.booking.relay.as_mut()?;
        let has_room = self.booking.answer_memory.as_mut()?.hold(relay.held_bytes()).is_ok();
        let more = if relay.is_over_limit() || !has_room {
            Err(io::Error::other("the stream is over its limits"))
        } else if !self.upstream.arrived.is_empty() {
            Ok(true)
        } else if relay.is_holding() {
            let due = *self.ping_at.get_or_insert_with(|| Instant::now() + KEEP_ALIVE);
            // A provider that never pauses would never let the timer fire.
            let in_time = if Instant::now() < due {
                timeout_at(due, self.upstream.read()).await.ok()
            } else {
                None
            };
            let Some(more) = in_time else {
                self.ping_at = None;
                out.extend_from_slice(self.format.keep_alive().as_bytes());
                return Some(());
            };
            more
        } else {
            self.ping_at = None;
            self.upstream.read().await
        };
        let workload = Workload::of(relay.backlog() + self.upstream.arrived.len());
        if matches!(more, Ok(true)) {
            workload.run(|| relay.push(&self.upstream.arrived, out));
            self.unyielded_bytes += self.upstream.arrived.len();
            self.upstream.arrived.clear();
        } else {
            self.phase = if matches!(more, Ok(false)) { Phase::Closed } else { Phase::Broken };
            workload.run(|| relay.close(out));
        }
        Some(())
    }
}
