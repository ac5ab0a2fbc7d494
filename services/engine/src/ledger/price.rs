//! What tokens cost.

use serde::{Deserialize, Serialize};

use crate::units::Money;
use crate::wire::Usage;

/// Each rate is for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Price {
    pub input: Money,
    pub cache_read: Money,
    pub cache_write: Money,
    pub cache_write_1h: Money,
    pub output: Money,
}

/// A call's rates, and its whole cost, which can have fees and other models' work in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Priced {
    pub price: Price,
    pub cost: Money,
}

impl Price {
    /// What a model with no price counts against a budget: $10 for input and $50 for output, like the dearest in use.
    pub const CAUTIOUS: Self = Self {
        input: Money(10_000_000_000),
        cache_read: Money(1_000_000_000),
        cache_write: Money(12_500_000_000),
        cache_write_1h: Money(20_000_000_000),
        output: Money(50_000_000_000),
    };

    /// From dollars for a million tokens. A write for an hour costs twice the input, unless that is given.
    pub fn from_usd(
        input: f64,
        cache_read: f64,
        cache_write: f64,
        output: f64,
        cache_write_1h: Option<f64>,
    ) -> Self {
        Self {
            input: Money::from_usd(input),
            cache_read: Money::from_usd(cache_read),
            cache_write: Money::from_usd(cache_write),
            cache_write_1h: Money::from_usd(cache_write_1h.unwrap_or(2.0 * input)),
            output: Money::from_usd(output),
        }
    }

    /// With the four kinds of input, and the output, at these multiples of their rates.
    pub fn times(self, input: f64, output: f64) -> Self {
        Self {
            input: self.input.times(input),
            cache_read: self.cache_read.times(input),
            cache_write: self.cache_write.times(input),
            cache_write_1h: self.cache_write_1h.times(input),
            output: self.output.times(output),
        }
    }

    /// The rates in proportion, so that a cost comes out in thousandths of an input token. With no
    /// price, those that most models have.
    pub fn relative(price: Option<Self>) -> Self {
        let rates =
            price.filter(|price| price.input.0 > 0).map_or([100, 10, 125, 200, 500], |price| {
                [
                    price.input,
                    price.cache_read,
                    price.cache_write,
                    price.cache_write_1h,
                    price.output,
                ]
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

    /// What it costs more to write these tokens for an hour than for minutes.
    pub fn premium(&self, tokens: u64) -> Money {
        (self.cache_write_1h - self.cache_write).share(tokens, 1_000_000)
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
