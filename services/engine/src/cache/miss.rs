//! Whether a call missed the cache, why, and at what cost.

use strum::{Display, VariantArray};

use super::PromptCache;
use crate::ledger::Price;
use crate::units::Money;
use crate::wire::{Format, Usage};

/// OpenAI caches in steps of 128 tokens, so less than this is no miss. Nor is a twentieth of the context.
const MIN_MISSED_TOKENS: u64 = 256;

/// A miss gets the first that fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Expired,
    TargetChanged,
    ModelChanged,
    ToolsChanged,
    SystemChanged,
    SettingsChanged,
    HistoryChanged,
    ProxiumEdit,
    Unexplained,
}

#[derive(Clone, Copy, Debug)]
pub struct Miss {
    pub cause: Cause,
    pub tokens: u64,
    /// Above the price of reading them. Nothing for a model with no price.
    pub cost: Money,
}

/// The tokens that a call leaves in a provider's cache. On Messages, what follows the last mark stays out.
pub fn left_in_cache(format: Format, usage: Usage) -> u64 {
    usage.context() - if format == Format::Messages { usage.input } else { 0 }
}

impl Miss {
    /// For a call that was billed `usage`, after one that `left` tokens in the cache.
    pub fn of(left: u64, usage: Usage, price: Option<Price>, cause: Cause) -> Option<Self> {
        let tokens = usage.prefix(left).uncached();
        let cost = price.map(|price| price.cost_of_missing(usage, left)).unwrap_or_default();
        (tokens >= MIN_MISSED_TOKENS.max(left / 20)).then_some(Self { cause, tokens, cost })
    }
}

impl PromptCache {
    pub(crate) fn miss(&self, usage: Usage, price: Option<Price>) -> Option<Miss> {
        let last_call =
            self.last_call.as_ref().filter(|call| call.has_used_cache || usage.used_cache())?;
        let left = left_in_cache(self.format, last_call.usage);
        let renewed_ms = self.visited_ms().max(self.activity.pinged_ms);
        let has_expired = self.now_ms - renewed_ms >= last_call.cache_lifetime_ms;
        if let Some(cause) = has_expired.then_some(Cause::Expired).or(self.change) {
            return Miss::of(left, usage, price, cause);
        }
        let edited =
            self.rewrites.values().max().map_or(0, |tokens| usage.prefix(*tokens).uncached());
        if edited == 0 {
            return Miss::of(left, usage, price, Cause::Unexplained);
        }
        // However small it is, since the savers are charged just this.
        let charged = |price: Price| {
            self.rewrites.keys().map(move |editor| self.rewrite_cost(*editor, usage, &price))
        };
        Some(Miss {
            cause: Cause::ProxiumEdit,
            tokens: edited,
            cost: price.into_iter().flat_map(charged).sum(),
        })
    }
}
