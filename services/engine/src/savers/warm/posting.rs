//! What a call teaches its app, and the credit for a kept cache, which depends on the app's other conversations.

use serde::{Deserialize, Serialize};

use super::{Learned, Metric, Pause};
use crate::keys::Key;
use crate::ledger::Counts;

const MAX_RECENT_CALLS: usize = 32;
/// Credit is scaled once this many pauses have outlasted the cache with no ping.
const MIN_UNPINGED: f64 = 5.0;
/// Older ones fade, so that about this many count.
const MAX_UNPINGED: f64 = 200.0;
const MAX_LIFETIMES: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub(super) call: Option<RecentCall>,
    pub(super) began: Option<Pause>,
    /// The tokens that the call wrote to the cache.
    pub(super) written: u64,
    /// With its length in milliseconds.
    pub(super) ended: Option<(Pause, i64)>,
    pub(super) outlasted: Option<Outlasted>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keeping {
    Lifetime,
    Pings,
}

/// A pause that outlasted the agent's own cache, after which the agent sent the same start again.
#[derive(Clone, Debug)]
pub(super) struct Outlasted {
    pub(super) claim: Key,
    pub(super) pause: Pause,
    pub(super) kept_by: Option<Keeping>,
    /// Of the pause's tokens: those that were read from the cache, and those that were not.
    pub(super) read: u64,
    pub(super) missed: u64,
    /// At most this many are tools and system prompt, which other conversations can keep warm.
    pub(super) shareable: u64,
    /// Proxium's own cache marks are credited with every read already.
    pub(super) is_credited_to_marks: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct RecentCall {
    /// Hashes of how it starts, and of its conversation.
    pub(super) start: u32,
    pub(super) conversation: u32,
    pub(super) at_ms: i64,
}

/// Pauses that outlasted a cache of this lifetime with no ping. A lifetime can be only a minimum.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Unpinged {
    lifetime_ms: i64,
    pauses: f64,
    /// The sum of the shares of their caches that were really lost.
    missed: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AppState {
    pub learned: Learned,
    /// For each start, the last call of its two latest conversations.
    recent: Vec<RecentCall>,
    unpinged: Vec<Unpinged>,
}

impl Facts {
    pub(crate) fn claim(&self) -> Option<Key> {
        self.outlasted.as_ref().map(|outlasted| outlasted.claim)
    }
}

impl AppState {
    pub(crate) fn is_blank(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn decides_like(&self, other: &Self) -> bool {
        self.learned.decides_like(&other.learned)
    }

    /// `is_first` is false for a retry of a call that has won [`Facts::claim`].
    pub(crate) fn post(&mut self, facts: &Facts, is_first: bool, counts: &mut Counts) {
        let outlasted = facts.outlasted.as_ref().zip(facts.call).filter(|_| is_first);
        let saved = outlasted.map_or(0, |(outlasted, call)| self.settle(outlasted, call, counts));
        if let Some((pause, length_ms)) = &facts.ended {
            self.learned.end(pause, if is_first { *length_ms } else { 0 }, saved);
        }
        let was_kept = outlasted.is_some_and(|(outlasted, _)| outlasted.kept_by.is_some());
        let written = facts.written + if was_kept { saved } else { 0 };
        facts.began.iter().for_each(|pause| self.learned.begin(pause, written));
        facts.call.into_iter().for_each(|call| self.remember(call));
    }

    /// Returns the tokens that were kept, or could have been.
    fn settle(&mut self, outlasted: &Outlasted, call: RecentCall, counts: &mut Counts) -> u64 {
        let pause = &outlasted.pause;
        let keeps_it_warm = |other: &RecentCall| {
            other.start == call.start
                && other.conversation != call.conversation
                && call.at_ms - other.at_ms < pause.lifetime_ms
        };
        let shared = if self.recent.iter().any(keeps_it_warm) { outlasted.shareable } else { 0 };
        let Some(kept_by) = outlasted.kept_by else {
            self.note_unpinged(
                pause.lifetime_ms,
                outlasted.missed,
                pause.tokens.saturating_sub(shared),
            );
            return outlasted.missed;
        };
        let kept = (outlasted.read.saturating_sub(shared) as f64
            * self.missed_share(pause.lifetime_ms)) as u64;
        counts.add(Metric::Kept, kept > 0 && kept_by == Keeping::Pings);
        if !outlasted.is_credited_to_marks {
            let net = match kept_by {
                _ if pause.is_unpriced => Metric::AssumedNet,
                Keeping::Lifetime => Metric::LongerMoney,
                Keeping::Pings => Metric::KeptMoney,
            };
            counts.add(net, pause.expiry_cost.share(kept, pause.tokens).0);
        }
        kept
    }

    fn missed_share(&self, lifetime_ms: i64) -> f64 {
        let seen = self
            .unpinged
            .iter()
            .find(|seen| seen.lifetime_ms == lifetime_ms && seen.pauses >= MIN_UNPINGED);
        seen.map_or(1.0, |seen| seen.missed / seen.pauses)
    }

    fn note_unpinged(&mut self, lifetime_ms: i64, missed: u64, at_stake: u64) {
        if at_stake == 0 {
            return;
        }
        let before = self.unpinged.extract_if(.., |seen| seen.lifetime_ms == lifetime_ms).next();
        let (pauses, missed_before) = before.map_or((0.0, 0.0), |seen| (seen.pauses, seen.missed));
        let fading = if pauses < MAX_UNPINGED { 1.0 } else { 0.5 };
        let missed = missed_before * fading + (missed as f64 / at_stake as f64).min(1.0);
        self.unpinged.insert(0, Unpinged { lifetime_ms, pauses: pauses * fading + 1.0, missed });
        self.unpinged.truncate(MAX_LIFETIMES);
    }

    fn remember(&mut self, call: RecentCall) {
        let alike = self.recent.extract_if(.., |other| other.start == call.start);
        let other = alike
            .filter(|other| other.conversation != call.conversation)
            .max_by_key(|other| other.at_ms);
        self.recent.splice(0..0, [call].into_iter().chain(other));
        self.recent.truncate(MAX_RECENT_CALLS);
    }
}
