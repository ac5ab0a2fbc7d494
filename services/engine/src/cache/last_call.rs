//! What a conversation's last call left in the cache, and for how long.

use serde::{Deserialize, Serialize};

use super::Prefix;
use crate::ledger::Price;
use crate::wire::{Format, HOUR_MS, MarkLifetimes, Usage};

const MINUTE_MS: i64 = 60_000;

/// The last call that a model answered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LastCall {
    pub(crate) id: String,
    pub(crate) model: String,
    pub(crate) usage: Usage,
    pub(crate) price: Option<Price>,
    /// What Proxium had added to its tools, its system prompt and its calls.
    pub(crate) injected_tokens: u64,
    pub(crate) duration_ms: u64,
    pub(crate) ended_ms: i64,
    pub(crate) cache_lifetime_ms: i64,
    /// No real call came before it.
    pub(crate) first: bool,
    /// This call or an earlier one did.
    pub(crate) has_used_cache: bool,
    /// Absent in entries of journal format 1.
    pub(crate) prefix: Option<Prefix>,
    /// When a ping last renewed its cache, if one has.
    #[serde(skip)]
    pub(crate) pinged_ms: i64,
}

impl LastCall {
    pub(crate) fn started_ms(&self) -> i64 {
        self.ended_ms.saturating_sub_unsigned(self.duration_ms)
    }

    fn is_recent(&self, now_ms: i64) -> bool {
        now_ms - self.ended_ms.max(self.pinged_ms) < self.cache_lifetime_ms
    }

    pub(crate) fn is_warm(&self, now_ms: i64) -> bool {
        self.usage.used_cache() && self.is_recent(now_ms)
    }

    /// Like [`Self::is_warm`], where a provider may have cached a call without saying so.
    pub(crate) fn may_be_cached(&self, format: Format, now_ms: i64) -> bool {
        self.expects_cache(format) && self.is_recent(now_ms)
    }

    /// Whether the next call would read its context from the cache. Only Messages always reports cache
    /// writes, so elsewhere a first call shows no sign of the cache.
    pub(crate) fn expects_cache(&self, format: Format) -> bool {
        self.has_used_cache || (self.first && format != Format::Messages)
    }
}

/// Anthropic's shorter lifetime.
pub const SHORT_LIFETIME_MS: i64 = 5 * MINUTE_MS;

/// How long the cache keeps a call's context, as far as its usage tells. `before` is that of the conversation's call
/// before it.
pub fn lifetime_ms(format: Format, usage: Usage, before: Option<i64>) -> i64 {
    let goes_on_for_an_hour = usage.cache_write_1h > 0 && before == Some(HOUR_MS);
    match format {
        // A server's own tools write for minutes, whatever the request asks for.
        Format::Messages if usage.cache_write_1h > usage.cache_write || goes_on_for_an_hour => {
            HOUR_MS
        }
        Format::Messages if usage.cache_write > 0 => SHORT_LIFETIME_MS,
        // A call that writes nothing does not show which lifetime the agent asks for.
        Format::Messages => before.unwrap_or(0).max(SHORT_LIFETIME_MS),
        Format::Chat | Format::Responses => 30 * MINUTE_MS,
    }
}

/// The same, where the request's marks tell more.
pub(crate) fn marked_lifetime_ms(marks: MarkLifetimes, usage: Usage) -> Option<i64> {
    match marks {
        MarkLifetimes::Hour if usage.cache_write_1h > 0 => Some(HOUR_MS),
        MarkLifetimes::Mixed if usage.cache_write > 0 => Some(SHORT_LIFETIME_MS),
        _ => None,
    }
}
