//! Carries a provider's answer to the agent.

use std::io;
use std::time::Duration;

use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::Response;
use bytes::Bytes;
use futures_util::StreamExt;
use http_body_util::{BodyExt, Limited};
use proxium_engine::wire::{Format, MAX_ANSWER_BYTES, Relay};
use tokio::time::{Instant, timeout_at};

use crate::booking::Booking;
use crate::refusal::Refusal;
use crate::upstream::{stays_behind, unreachable};

const KEEP_ALIVE: Duration = Duration::from_secs(5);
/// An event that follows another this closely waits up to `GATHER` for more, and they go out in one write.
const BURST: Duration = Duration::from_micros(200);
const GATHER: Duration = Duration::from_millis(1);
const MAX_GATHERED: usize = 16 << 10;

/// The provider's status and headers, and its body apart.
pub(crate) fn split(answer: reqwest::Response) -> (Response<()>, reqwest::Body) {
    let (parts, body) = Response::<reqwest::Body>::from(answer).into_parts();
    let mut head = Response::new(());
    *head.status_mut() = parts.status;
    let kept = parts.headers.iter().filter(|(name, _)| !stays_behind(name));
    head.headers_mut().extend(kept.map(|(name, value)| (name.clone(), value.clone())));
    (head, body)
}

pub(crate) async fn read_whole(body: reqwest::Body, provider: &str) -> Result<Bytes, Refusal> {
    Ok(Limited::new(body, MAX_ANSWER_BYTES)
        .collect()
        .await
        .map_err(|error| unreachable(provider, &*error))?
        .to_bytes())
}

/// Waits for a stream's first bytes. Until then, another provider can still take over.
pub(crate) async fn begun(body: reqwest::Body, provider: &str) -> Result<reqwest::Body, Refusal> {
    let mut chunks = body.into_data_stream();
    let first = chunks.next().await.transpose().map_err(|error| unreachable(provider, &error))?;
    Ok(reqwest::Body::wrap_stream(futures_util::stream::iter(first.map(Ok)).chain(chunks)))
}

/// Some servers stream without saying so, and some answer a streaming request in one piece.
pub(crate) fn is_stream(head: &Response<()>, asked_for_stream: bool) -> bool {
    let content_type =
        head.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    head.status().is_success()
        && (content_type.contains("event-stream") || (asked_for_stream && !content_type.contains("json")))
}

/// The body is made as the agent reads it, so a slow agent slows the provider, and one that hangs up
/// drops the provider's connection with the [`Booking`].
pub(crate) fn stream(upstream: reqwest::Body, format: Format, booking: Booking) -> Body {
    let pump =
        Pump { upstream, format, booking, booked: false, ping_at: None, read_at: None, phase: Phase::Open };
    Body::from_stream(futures_util::stream::unfold(pump, |mut pump| async {
        Some((pump.next().await?, pump))
    }))
}

struct Pump {
    upstream: reqwest::Body,
    format: Format,
    booking: Booking,
    booked: bool,
    /// Only Proxium's own pings count: a provider's comments do not keep every agent alive.
    ping_at: Option<Instant>,
    read_at: Option<Instant>,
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
                    Phase::Broken => self.booking.failed(StatusCode::BAD_GATEWAY).await,
                    Phase::Open | Phase::Closed => self.booking.answered(StatusCode::OK).await,
                }
                self.booking.relay.as_mut()?.release(&mut out);
                continue;
            }
            match self.phase {
                Phase::Open => {
                    self.read(&mut out).await?;
                    self.gather(&mut out).await;
                }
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

    /// HTTP hands over what arrived together one event at a time, and each write costs far more than its event.
    async fn gather(&mut self, out: &mut Vec<u8>) {
        let now = Instant::now();
        if self.read_at.replace(now).is_none_or(|before| now - before > BURST) {
            return;
        }
        let gathering = async {
            while self.phase == Phase::Open && out.len() < MAX_GATHERED && !self.has_ended() {
                self.read(out).await?;
            }
            Some(())
        };
        drop(timeout_at(now + GATHER, gathering).await);
    }

    fn has_ended(&self) -> bool {
        self.booking.relay.as_ref().is_some_and(Relay::has_ended)
    }

    async fn read(&mut self, out: &mut Vec<u8>) -> Option<()> {
        let relay = self.booking.relay.as_mut()?;
        let frame = if relay.is_holding() {
            let due = *self.ping_at.get_or_insert_with(|| Instant::now() + KEEP_ALIVE);
            // A provider that never pauses would never let the timer fire.
            let in_time =
                if Instant::now() < due { timeout_at(due, self.upstream.frame()).await.ok() } else { None };
            let Some(frame) = in_time else {
                self.ping_at = None;
                out.extend_from_slice(self.format.keep_alive().as_bytes());
                return Some(());
            };
            frame
        } else {
            self.ping_at = None;
            self.upstream.frame().await
        };
        match frame {
            Some(Ok(frame)) if !relay.is_over_limit() => {
                relay.push(&frame.into_data().unwrap_or_default(), out)
            }
            ended => {
                self.phase = if ended.is_none() { Phase::Closed } else { Phase::Broken };
                relay.close(out);
            }
        }
        Some(())
    }
}
