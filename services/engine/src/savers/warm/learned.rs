//! How an app's pauses have ended, and from that, which lifetime and how many pings the next one is worth.

use serde::{Deserialize, Serialize};

use super::lifetimes::Lifetimes;
use super::{Kind, Pause};

/// With a cache of 5 minutes, these last for 100.
const MAX_PINGS: usize = 24;
/// Each is for one kind of pause and one lifetime.
const MAX_HISTORIES: usize = 20;
/// The prior: as if this many pauses had needed one ping, half as many two, a third as many three, and so on.
const PRIOR_LATE: f64 = 0.4;
const PRIOR_UNENDED: f64 = 1.0;
/// Past this much evidence, all of it counts half, so that an app's habits can change.
const MAX_EVIDENCE: f64 = 2000.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Learned {
    histories: Vec<History>,
    /// It rises whenever a history has grown by a tenth. Pods need to hear only of that.
    revision: u32,
    #[serde(skip_serializing_if = "Lifetimes::is_blank")]
    lifetimes: Lifetimes,
}

/// A pause that ends within the cache's lifetime leaves no trace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct History {
    kind: Kind,
    lifetime_ms: i64,
    /// Pauses that go on, or ended too late for any number of pings.
    unended: f64,
    /// The first is for pauses that needed one ping.
    late: Vec<Late>,
    evidence_at_revision: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Late {
    pauses: f64,
    /// The sum of the shares of their caches that pings saved, or would have.
    saved: f64,
}

impl Learned {
    /// Whether a conversation that starts, or whose cache is cold, is to ask for an hour.
    pub fn lengthens(&self, kind: Kind) -> bool {
        self.lifetimes.lengthens(kind)
    }

    pub(super) fn decides_like(&self, other: &Self) -> bool {
        self.revision == other.revision && self.lifetimes.choices() == other.lifetimes.choices()
    }

    /// The number that would have netted the most on the pauses so far, at this one's prices.
    pub fn pings_for(&self, pause: &Pause) -> u8 {
        if pause.kind.is_an_end() {
            return 0;
        }
        let pause = &pause.as_chosen();
        let history = self.histories.iter().find(|history| history.is_for(pause));
        let late = (1..=MAX_PINGS).map(|pings| {
            let seen = history
                .and_then(|history| history.late.get(pings - 1))
                .copied()
                .unwrap_or_default();
            let prior = PRIOR_LATE / pings as f64;
            Late { pauses: seen.pauses + prior, saved: seen.saved + prior }
        });
        let unended = PRIOR_UNENDED + history.map_or(0.0, |history| history.unended);
        let mut waiting = unended + late.clone().map(|late| late.pauses).sum::<f64>();
        let (mut net, mut best_net, mut best_pings) = (0.0, 0.0, 0);
        for (pings, late) in (1..).zip(late) {
            net += late.saved * pause.expiry_cost.usd() - waiting * pause.ping_cost.usd();
            waiting -= late.pauses;
            if net > best_net {
                (best_net, best_pings) = (net, pings);
            }
        }
        best_pings
    }

    /// `written` is what the call before it would have written with neither a longer lifetime nor a ping.
    pub fn begin(&mut self, pause: &Pause, written: u64) {
        self.lifetimes.begin(pause, written);
        for played in [Some(*pause), pause.for_an_hour()].iter().flatten() {
            self.begin_in_history(played);
        }
    }

    /// `at_stake` are the tokens that would have expired with neither.
    pub fn end(&mut self, pause: &Pause, length_ms: i64, at_stake: u64) {
        self.lifetimes.end(pause, length_ms, at_stake);
        for played in [Some(*pause), pause.for_an_hour()].iter().flatten() {
            self.end_in_history(played, length_ms, at_stake);
        }
    }

    fn begin_in_history(&mut self, pause: &Pause) {
        if !self.histories.iter().any(|history| history.is_for(pause)) {
            if self.histories.len() == MAX_HISTORIES {
                self.histories.remove(0);
            }
            let Pause { kind, lifetime_ms, .. } = *pause;
            self.histories.push(History {
                kind,
                lifetime_ms,
                unended: 0.0,
                late: Vec::new(),
                evidence_at_revision: 0.0,
            });
        }
        self.change(pause, |history| history.unended += 1.0);
    }

    fn end_in_history(&mut self, pause: &Pause, length_ms: i64, saved_tokens: u64) {
        let Some(needed) =
            usize::try_from(pause.pings_needed(length_ms)).ok().filter(|pings| *pings <= MAX_PINGS)
        else {
            return;
        };
        self.change(pause, |history| {
            history.unended = (history.unended - 1.0).max(0.0);
            if needed > 0 {
                history.late.resize(history.late.len().max(needed), Late::default());
                history.late[needed - 1].pauses += 1.0;
                history.late[needed - 1].saved +=
                    (saved_tokens as f64 / pause.tokens.max(1) as f64).min(1.0);
            }
        });
    }

    fn change(&mut self, pause: &Pause, change: impl FnOnce(&mut History)) {
        let Some(history) = self.histories.iter_mut().find(|history| history.is_for(pause)) else {
            return;
        };
        change(history);
        if history.evidence() >= 1.1 * history.evidence_at_revision + 2.0 {
            if history.evidence() > MAX_EVIDENCE {
                history.halve();
            }
            history.evidence_at_revision = history.evidence();
            self.revision = self.revision.wrapping_add(1);
        }
    }
}

impl History {
    fn is_for(&self, pause: &Pause) -> bool {
        (self.kind, self.lifetime_ms) == (pause.kind, pause.lifetime_ms)
    }

    /// A late pause counts twice, so that it is news when one ends.
    fn evidence(&self) -> f64 {
        self.unended + 2.0 * self.late.iter().map(|late| late.pauses).sum::<f64>()
    }

    fn halve(&mut self) {
        self.unended /= 2.0;
        for late in &mut self.late {
            *late = Late { pauses: late.pauses / 2.0, saved: late.saved / 2.0 };
        }
    }
}
