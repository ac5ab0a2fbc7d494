//! The time from the start of one call to the start of the next, and what pings in it cost and save.

use serde::{Deserialize, Serialize};

use crate::cache::{billed_input, left_in_cache};
use crate::ledger::Price;
use crate::units::Money;
use crate::wire::{Format, Usage};

/// A ping is due at this share of the cache's lifetime, from the start of the last call or ping.
pub const PING_AT_PERCENT: i64 = 80;
/// A ping that comes after the cache has gone pays for writing all of it, so none is sent later than this.
pub const LATEST_PERCENT: i64 = 95;
/// Writing less than this again costs about a cent.
const MIN_TOKENS: u64 = 2048;

/// Pauses of one kind end alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    AfterToolCall,
    AfterWords,
    SubagentAfterToolCall,
    SubagentAfterWords,
    /// Such as the writing of a title.
    WithoutTools,
}

impl Kind {
    pub fn of(is_subagent: bool, has_tool_call: bool) -> Self {
        match (is_subagent, has_tool_call) {
            (false, true) => Self::AfterToolCall,
            (false, false) => Self::AfterWords,
            (true, true) => Self::SubagentAfterToolCall,
            (true, false) => Self::SubagentAfterWords,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    pub(super) kind: Kind,
    pub lifetime_ms: i64,
    /// What the call left in the cache.
    pub tokens: u64,
    pub(super) ping_cost: Money,
    /// What it costs to write all of those tokens again, above reading them.
    pub(super) expiry_cost: Money,
    /// The most that it gets; or, with the mode off, would get.
    pub pings: u8,
    /// Whether the two costs are at [`Price::CAUTIOUS`], for a model with no price. No report may
    /// show them as dollars.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_unpriced: bool,
}

impl Pause {
    /// With no pings yet. `None` if the context is too small to matter.
    pub fn after(
        kind: Kind,
        format: Format,
        usage: Usage,
        lifetime_ms: i64,
        price: &Price,
    ) -> Option<Self> {
        let tokens = left_in_cache(format, usage);
        let ping =
            Usage { cache_read: tokens, input: usage.context() - tokens, ..Usage::default() };
        // On Messages a miss is written again, for the shorter lifetime unless the call shows only the longer.
        let is_for_minutes =
            format == Format::Messages && (usage.cache_write > 0 || usage.cache_write_1h == 0);
        let example =
            if is_for_minutes { Usage { cache_write: 1, ..Usage::default() } } else { usage };
        let expiry_cost = price.cost_of_missing(billed_input(tokens, 0, 0, example), tokens);
        (tokens >= MIN_TOKENS).then_some(Self {
            kind,
            lifetime_ms,
            tokens,
            ping_cost: price.cost(ping),
            expiry_cost,
            pings: 0,
            is_unpriced: false,
        })
    }

    pub(crate) fn interval_ms(&self) -> i64 {
        (self.lifetime_ms * PING_AT_PERCENT / 100).max(1)
    }

    /// The pings that keep the cache for this long.
    pub(super) fn pings_needed(&self, length_ms: i64) -> i64 {
        if length_ms < self.lifetime_ms {
            0
        } else {
            (length_ms - self.lifetime_ms) / self.interval_ms() + 1
        }
    }

    /// A forecast charges every ping at once, so a conversation that never returns has paid for them.
    pub fn forecast_at_start(&self) -> Money {
        Money(0) - self.ping_cost.share(self.pings.into(), 1)
    }

    /// The pings that were not needed after all, and the miss of `expired_tokens` if they would have prevented it.
    pub fn forecast_at_end(&self, length_ms: i64, expired_tokens: u64) -> Money {
        let unsent = u64::from(self.pings)
            .saturating_sub((length_ms.max(0) / self.interval_ms()).unsigned_abs());
        let is_covered = self.pings_needed(length_ms) <= self.pings.into();
        self.ping_cost.share(unsent, 1)
            + self.expiry_cost.share(if is_covered { expired_tokens } else { 0 }, self.tokens)
    }
}

/// A ping that writes more than it reads came too late, and one with real output was taken for a call.
pub fn ping_worked(usage: Usage) -> bool {
    usage.cache_read > usage.uncached() && usage.output <= 1
}
