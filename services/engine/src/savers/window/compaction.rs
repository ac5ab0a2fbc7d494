//! What a compaction costs, and what a run's calls would have cost with earlier ones.

use serde::{Deserialize, Serialize};

use crate::cache::billed_input;
use crate::ledger::Price;
use crate::units::Money;
use crate::wire::Usage;

/// An agent compacts this far under its window.
pub const MARGIN_TOKENS: u64 = 33_000;
/// On a cache of 1 hour, Claude Code compacts a large session that has been idle for this long.
pub const IDLE_MS: i64 = 54 * 60_000;
pub(super) const IDLE_TOKENS: u64 = 200_000;
/// Of the tools and the system prompt, which stay cached through a compaction.
const CACHED_START_TOKENS: u64 = 15_000;
const MAX_START_TOKENS: u64 = 45_000;
const SUMMARY_TOKENS: u64 = 6_000;
const OUTPUT_TOKENS_OF_A_CALL: u64 = 400;

/// How much an agent has to do to find its place again.
#[derive(Clone, Copy, Debug)]
pub struct Assumptions {
    /// The summary, and what it reads a second time.
    tokens: u64,
    calls: u64,
}

impl Assumptions {
    pub const USUAL: Self = Self { tokens: 30_000, calls: 5 };
    pub const HARSH: Self = Self { tokens: 60_000, calls: 15 };

    /// The call that writes the summary, which is sent `read`, and the added calls at the size of `restart`.
    pub(super) fn cost(self, read: Usage, restart: u64, price: &Price) -> Money {
        let added =
            Usage { cache_read: restart, output: OUTPUT_TOKENS_OF_A_CALL, ..Usage::default() };
        price.cost(Usage { output: SUMMARY_TOKENS, ..read })
            + price.cost(added).share(self.calls, 1)
    }
}

/// What it costs above a read to write a context of this size after a compaction, as `example` was written.
pub(super) fn cost_of_restart(tokens: u64, example: Usage, price: &Price) -> Money {
    price.cost_of_missing(billed_input(tokens, CACHED_START_TOKENS, 0, example), tokens)
}

pub(super) fn has_compacted(before: u64, context: u64) -> bool {
    context < before / 4 * 3
}

/// One call, as it was made.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub usage: Usage,
    pub price: Price,
    /// The context of the call before it, and that of the run's first.
    pub before: u64,
    pub start: u64,
    /// The agent would compact by itself before this call, if its context were large.
    pub was_idle: bool,
}

/// A run that does what it did, with less behind it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Shortened {
    pub removed_tokens: u64,
}

impl Shortened {
    /// Returns the call's usage under this window, and what the call saves.
    pub fn follow(&mut self, step: &Step, window: u64, assumptions: Assumptions) -> (Usage, Money) {
        let Step { usage, price, before, .. } = *step;
        if has_compacted(before, usage.context()) {
            self.removed_tokens =
                usage.context().saturating_sub(before.saturating_sub(self.removed_tokens));
        }
        let mut size = usage.context().saturating_sub(self.removed_tokens);
        let mut read = usage
            .cache_read
            .saturating_sub(self.removed_tokens)
            .max(usage.cache_read.min(CACHED_START_TOKENS))
            .min(size);
        let restart = step.start.min(MAX_START_TOKENS) + assumptions.tokens;
        let is_idle = step.was_idle && size > IDLE_TOKENS;
        let mut compaction = Money(0);
        if is_idle || size > window.saturating_sub(MARGIN_TOKENS).max(restart) {
            // An idle session is compacted while its cache still holds.
            let cache_read = if is_idle { size } else { read };
            compaction = assumptions.cost(
                Usage { cache_read, input: size - cache_read, ..Usage::default() },
                restart,
                &price,
            );
            self.removed_tokens += size - restart;
            (size, read) = (restart, CACHED_START_TOKENS);
        }
        if self.removed_tokens == 0 {
            return (usage, Money(0));
        }
        let shortened =
            Usage { output: usage.output, ..billed_input(size, read, usage.input, usage) };
        (shortened, price.cost(usage) - price.cost(shortened) - compaction)
    }
}
