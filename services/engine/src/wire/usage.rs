//! The tokens that a provider bills for a call.

use serde::{Deserialize, Serialize};

/// One call's tokens. The four kinds of input do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub cache_write_1h: u64,
    pub output: u64,
}

impl Usage {
    /// All input that was not read from the cache.
    pub fn uncached(self) -> u64 {
        self.input + self.cache_write + self.cache_write_1h
    }

    pub fn context(self) -> u64 {
        self.uncached() + self.cache_read
    }

    pub(crate) fn used_cache(self) -> bool {
        self.context() > self.input
    }

    /// The same call, had it written for minutes what it wrote for an hour.
    pub fn with_short_writes(self) -> Self {
        Self { cache_write: self.cache_write + self.cache_write_1h, cache_write_1h: 0, ..self }
    }

    /// The first `tokens` of this call's input, as they were billed: reads come first, then writes.
    pub fn prefix(self, mut tokens: u64) -> Self {
        let [cache_read, cache_write_1h, cache_write, input] =
            [self.cache_read, self.cache_write_1h, self.cache_write, self.input].map(|available| {
                let taken = available.min(tokens);
                tokens -= taken;
                taken
            });
        Self { input, cache_read, cache_write, cache_write_1h, output: 0 }
    }

    /// The last `tokens` of this call's input, as they were billed.
    pub(crate) fn suffix(self, tokens: u64) -> Self {
        let before = self.prefix(self.context().saturating_sub(tokens));
        Self {
            input: self.input - before.input,
            cache_read: self.cache_read - before.cache_read,
            cache_write: self.cache_write - before.cache_write,
            cache_write_1h: self.cache_write_1h - before.cache_write_1h,
            output: 0,
        }
    }
}

impl std::ops::Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input + other.input,
            cache_read: self.cache_read + other.cache_read,
            cache_write: self.cache_write + other.cache_write,
            cache_write_1h: self.cache_write_1h + other.cache_write_1h,
            output: self.output + other.output,
        }
    }
}
