//! Carries a streamed answer to the agent.
//!
//! The stream is made as the agent reads it, so a slow agent slows the provider, and one that hangs up drops the
//! provider's connection.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use proxium_engine::Exchange;
use tokio::time::{Instant, timeout, timeout_at};

use super::answer::Accepted;
use super::attempt::Failure;
use super::{Reply, ReplyBody};
use crate::workload::Workload;

const KEEP_ALIVE: Duration = Duration::from_secs(5);
/// While another target is left, a stream's start is kept back until its first output, within these limits.
const LONGEST_WAIT_FOR_OUTPUT: Duration = Duration::from_secs(30);
const MAX_BYTES_BEFORE_OUTPUT: usize = 1 << 20;
const BROKE_OFF: &str = "its stream broke off";

pub(super) async fn relay(
    accepted: Accepted<Exchange>,
    has_next_target: bool,
) -> Result<Reply, Failure<Exchange>> {
    let mut pump =
        Box::new(Pump { accepted, out: Vec::new(), source: Source::Open, keep_alive_at: None });
    let head = pump.accepted.reply_head();
    if has_next_target {
        let has_failed = timeout(LONGEST_WAIT_FOR_OUTPUT, pump.fails_before_output()).await;
        if has_failed == Ok(true) {
            if pump.source == Source::Broken {
                return Err(pump.accepted.break_off(BROKE_OFF));
            }
            pump.accepted.relay.release(&mut pump.out);
            let reply = head.map(|()| ReplyBody::of(std::mem::take(&mut pump.out)));
            return Err(pump.accepted.finish().with_reply(reply));
        }
    }
    let chunks =
        futures_util::stream::unfold(pump, |mut pump| async { Some((pump.next().await?, pump)) });
    Ok(head.map(|()| ReplyBody::Stream(chunks.boxed())))
}

struct Pump {
    accepted: Accepted<Exchange>,
    /// What the agent gets next.
    out: Vec<u8>,
    source: Source,
    /// Only Proxium's own keep-alives count: a provider's comments do not keep every agent alive.
    keep_alive_at: Option<Instant>,
}

/// The state of the provider's stream.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Open,
    /// It broke off, and the agent's stream has yet to.
    Broken,
    Closed,
}

impl Pump {
    /// Reads up to the model's first output. Nothing is lost if the wait is cancelled.
    async fn fails_before_output(&mut self) -> bool {
        while !self.accepted.relay.has_output() && self.out.len() < MAX_BYTES_BEFORE_OUTPUT {
            if self.accepted.relay.has_failed() {
                return true;
            }
            if self.accepted.relay.has_ended() {
                break;
            }
            self.read().await;
        }
        false
    }

    async fn next(&mut self) -> Option<io::Result<Bytes>> {
        while self.out.is_empty() {
            if self.accepted.relay.has_ended() && !self.accepted.has_ended() {
                self.book().await;
                continue;
            }
            match self.source {
                Source::Open => self.read().await,
                Source::Closed => return None,
                Source::Broken => {
                    self.source = Source::Closed;
                    // An error discards what the server has not yet written.
                    tokio::task::yield_now().await;
                    return Some(Err(io::Error::other("the provider's stream broke")));
                }
            }
        }
        Some(Ok(std::mem::take(&mut self.out).into()))
    }

    /// The last event goes out only once the call's entry is stored, so that the next call finds it.
    async fn book(&mut self) {
        let ended = match self.source {
            Source::Broken => self.accepted.break_off(BROKE_OFF).ended,
            Source::Open | Source::Closed => self.accepted.finish(),
        };
        ended.book_and_wait().await;
        self.accepted.relay.release(&mut self.out);
    }

    /// Passes the next bytes through the relay, or adds a keep-alive.
    async fn read(&mut self) {
        let Some(has_more) = self.wait_for_bytes().await else {
            self.out.extend_from_slice(self.accepted.call.route.format.keep_alive().as_bytes());
            return;
        };
        let Accepted { relay, download, .. } = &mut self.accepted;
        let workload = Workload::of(relay.backlog() + download.arrived.len());
        if let Ok(true) = has_more {
            workload.run(|| relay.push(&download.arrived, &mut self.out));
            download.arrived.clear();
        } else {
            self.source = if has_more.is_ok() { Source::Closed } else { Source::Broken };
            workload.run(|| relay.close(&mut self.out));
        }
    }

    /// Whether more bytes have arrived. `None` if a keep-alive is due first.
    async fn wait_for_bytes(&mut self) -> Option<io::Result<bool>> {
        let Accepted { call, relay, download, .. } = &mut self.accepted;
        if relay.is_over_limit() || call.hold_answer(relay.held_bytes()).is_err() {
            return Some(Err(io::Error::other("the stream is over its limits")));
        }
        if !download.arrived.is_empty() {
            return Some(Ok(true));
        }
        if !relay.is_holding() {
            self.keep_alive_at = None;
            return Some(download.read().await);
        }
        let due = *self.keep_alive_at.get_or_insert_with(|| Instant::now() + KEEP_ALIVE);
        // A provider that never pauses would never let the timer fire.
        if Instant::now() < due
            && let Ok(has_more) = timeout_at(due, download.read()).await
        {
            return Some(has_more);
        }
        self.keep_alive_at = None;
        None
    }
}
