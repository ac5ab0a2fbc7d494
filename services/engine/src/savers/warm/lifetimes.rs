//! Whether an app is better off with a cache of 1 hour. Every pause is played through under each lifetime and several
//! numbers of pings, whichever was chosen, and the pair that has netted most so far wins.

use serde::{Deserialize, Serialize};

use super::{Kind, Pause};
use crate::units::Money;

const PINGS: [u8; 9] = [0, 1, 2, 3, 5, 7, 10, 15, 24];
/// Past this many pauses, all of them count half, so that an app's habits can change.
const MAX_PAUSES: u32 = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Lifetimes {
    main: Evidence,
    subagents: Evidence,
    side_calls: Evidence,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Evidence {
    pauses: u32,
    short: Nets,
    hour: Nets,
    /// What the hour's dearer writes would have cost.
    premium: Money,
}

/// What each of [`PINGS`] would have netted. An app can have another number after a tool call than after words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Nets {
    after_tool_call: [Money; PINGS.len()],
    after_words: [Money; PINGS.len()],
}

impl Lifetimes {
    pub(super) fn is_blank(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn lengthens(&self, kind: Kind) -> bool {
        let evidence = match kind {
            Kind::AfterToolCall | Kind::AfterWords => &self.main,
            Kind::SubagentAfterToolCall | Kind::SubagentAfterWords => &self.subagents,
            Kind::WithoutTools => &self.side_calls,
        };
        evidence.favours_an_hour()
    }

    pub(super) fn choices(&self) -> [bool; 3] {
        [&self.main, &self.subagents, &self.side_calls].map(Evidence::favours_an_hour)
    }

    /// `written` is what the call before it would have written with neither a longer lifetime nor a ping.
    pub(super) fn begin(&mut self, pause: &Pause, written: u64) {
        let Some(premium) = pause.premium else { return };
        let evidence = self.of(pause.kind);
        evidence.premium = evidence.premium + premium.share(written, pause.tokens);
        evidence.add(pause, Pause::forecast_at_start);
        evidence.pauses += 1;
        if evidence.pauses > MAX_PAUSES {
            evidence.halve();
        }
    }

    /// `at_stake` are the tokens that would have expired with neither.
    pub(super) fn end(&mut self, pause: &Pause, length_ms: i64, at_stake: u64) {
        self.of(pause.kind).add(pause, |played| played.forecast_at_end(length_ms, at_stake));
    }

    fn of(&mut self, kind: Kind) -> &mut Evidence {
        match kind {
            Kind::AfterToolCall | Kind::AfterWords => &mut self.main,
            Kind::SubagentAfterToolCall | Kind::SubagentAfterWords => &mut self.subagents,
            Kind::WithoutTools => &mut self.side_calls,
        }
    }
}

impl Evidence {
    fn favours_an_hour(&self) -> bool {
        self.hour.best() - self.premium > self.short.best()
    }

    fn add(&mut self, pause: &Pause, net: impl Fn(&Pause) -> Money) {
        let Some(hour) = pause.for_an_hour() else { return };
        self.short.add(pause, &net);
        self.hour.add(&hour, &net);
    }

    fn halve(&mut self) {
        self.pauses /= 2;
        let nets = [&mut self.short, &mut self.hour].into_iter();
        let sums =
            nets.flat_map(|nets| nets.after_tool_call.iter_mut().chain(&mut nets.after_words));
        for sum in sums.chain([&mut self.premium]) {
            *sum = sum.share(1, 2);
        }
    }
}

impl Nets {
    fn best(&self) -> Money {
        [self.after_tool_call, self.after_words]
            .into_iter()
            .filter_map(|nets| nets.into_iter().max())
            .sum()
    }

    fn add(&mut self, pause: &Pause, net: impl Fn(&Pause) -> Money) {
        let nets = match pause.kind {
            Kind::AfterToolCall | Kind::SubagentAfterToolCall => &mut self.after_tool_call,
            Kind::AfterWords | Kind::SubagentAfterWords | Kind::WithoutTools => {
                &mut self.after_words
            }
        };
        for (sum, pings) in nets.iter_mut().zip(PINGS) {
            *sum = *sum + net(&Pause { pings, ..*pause });
        }
    }
}
