//! Tokens, and what they cost.

use serde::{Deserialize, Serialize};

use crate::units::Money;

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

/// Each rate is for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Price {
    pub input: Money,
    pub cache_read: Money,
    pub cache_write: Money,
    pub cache_write_1h: Money,
    pub output: Money,
}

impl Price {
    /// The rates in proportion, so that a cost comes out in thousandths of an input token. With no
    /// price, those that most models have.
    pub fn relative(price: Option<Self>) -> Self {
        let rates = price.filter(|price| price.input.0 > 0).map_or([100, 10, 125, 200, 500], |price| {
            [price.input, price.cache_read, price.cache_write, price.cache_write_1h, price.output]
                .map(|rate| rate.0.unsigned_abs())
        });
        let [input, cache_read, cache_write, cache_write_1h, output] =
            rates.map(|rate| Money(1_000_000_000).share(rate, rates[0]));
        Self { input, cache_read, cache_write, cache_write_1h, output }
    }

    /// What input costs that the cache does not have yet.
    pub(crate) fn cost_of_new(&self, tokens: u64) -> Money {
        self.input.max(self.cache_write).share(tokens, 1_000_000)
    }

    pub fn cost(&self, usage: Usage) -> Money {
        [
            (self.input, usage.input),
            (self.cache_read, usage.cache_read),
            (self.cache_write, usage.cache_write),
            (self.cache_write_1h, usage.cache_write_1h),
            (self.output, usage.output),
        ]
        .into_iter()
        .fold(Money(0), |sum, (rate, tokens)| sum + rate.share(tokens, 1_000_000))
    }

    /// What it cost that the first `tokens` of this call's input were not all read from the cache.
    pub fn cost_of_missing(&self, usage: Usage, tokens: u64) -> Money {
        let billed = usage.prefix(tokens);
        let if_cached = Usage { cache_read: billed.context(), ..Usage::default() };
        Money((self.cost(billed).0 - self.cost(if_cached).0).max(0))
    }
}
