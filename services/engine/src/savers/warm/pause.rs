//! The time from the start of one call to the start of the next, and what pings in it cost and save.

use serde::{Deserialize, Serialize};

use crate::cache::{billed_input, left_in_cache};
use crate::ledger::Price;
use crate::units::Money;
use crate::wire::{Format, HOUR_MS, Usage};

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

    /// A subagent that answers in words has finished.
    pub fn is_an_end(self) -> bool {
        self == Self::SubagentAfterWords
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    pub kind: Kind,
    pub lifetime_ms: i64,
    /// What the call left in the cache.
    pub tokens: u64,
    pub(super) ping_cost: Money,
    /// What it costs to write all of those tokens again, above reading them.
    pub expiry_cost: Money,
    /// The most that it gets; or, with the mode off, would get.
    pub pings: u8,
    /// Whether the two costs are at [`Price::CAUTIOUS`], for a model with no price. No report may
    /// show them as dollars.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_unpriced: bool,
    /// What it costs more to write its tokens for an hour. `None` if its marks cannot be lengthened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) premium: Option<Money>,
    /// Its marks were lengthened; or, with the mode off, would have been. The other fields are as if they were not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_lengthened: bool,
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
        let was_for_an_hour =
            usage.cache_write_1h > 0 && (usage.cache_write == 0 || lifetime_ms == HOUR_MS);
        // A miss is written again as this call was.
        let example = match format {
            Format::Messages if was_for_an_hour => Usage { cache_write_1h: 1, ..Usage::default() },
            Format::Messages => Usage { cache_write: 1, ..Usage::default() },
            Format::Chat | Format::Responses => usage,
        };
        let expiry_cost = price.cost_of_missing(billed_input(tokens, 0, 0, example), tokens);
        (tokens >= MIN_TOKENS).then_some(Self {
            kind,
            lifetime_ms,
            tokens,
            ping_cost: price.cost(ping),
            expiry_cost,
            pings: 0,
            is_unpriced: false,
            premium: None,
            is_lengthened: false,
        })
    }

    /// Notes that its marks can be lengthened, and whether they are.
    pub fn with_choice(self, is_lengthened: bool, price: &Price) -> Self {
        Self { premium: Some(price.premium(self.tokens)), is_lengthened, ..self }
    }

    /// The same pause on a cache of 1 hour, if it can have one.
    pub(super) fn for_an_hour(self) -> Option<Self> {
        let expiry_cost = self.expiry_cost + self.premium?;
        Some(Self {
            lifetime_ms: HOUR_MS,
            expiry_cost,
            premium: None,
            is_lengthened: false,
            ..self
        })
    }

    /// With the lifetime that was chosen.
    pub fn as_chosen(self) -> Self {
        self.for_an_hour().filter(|_| self.is_lengthened).unwrap_or(self)
    }

    /// Whether its lifetime and its pings keep the cache for this long.
    pub fn covers(&self, length_ms: i64) -> bool {
        self.pings_needed(length_ms) <= self.pings.into()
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

        self.ping_cost.share(unsent, 1)
            + self
                .expiry_cost
                .share(if self.covers(length_ms) { expired_tokens } else { 0 }, self.tokens)
    }
}

/// A ping that writes more than it reads came too late, and one with real output was taken for a call.
pub fn ping_worked(usage: Usage) -> bool {
    usage.cache_read > usage.uncached() && usage.output <= 1
}
