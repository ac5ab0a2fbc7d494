//! What a window that is set has saved: an estimate, which follows the context that the session would have had alone.

use serde::{Deserialize, Serialize};

use super::compaction::{IDLE_TOKENS, cost_of_restart, has_compacted};
use super::{Assumptions, MARGIN_TOKENS, Step};
use crate::units::Money;
use crate::wire::Usage;

/// What an agent reads again after a compaction. Alone, it would not have.
const TAKEN_IN_AGAIN: u64 = 20_000;

/// The session without the window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Alone {
    /// How much longer its context is. After a compaction of its own it can be shorter.
    extra_tokens: i64,
    /// What a compaction leaves, as the last real one showed.
    restart_tokens: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Windows {
    pub(super) set: u64,
    /// The agent's, had none been set.
    pub(super) own: u64,
}

impl Windows {
    /// Whether a compaction at this size is the window's doing.
    pub(super) fn is_reached(self, context: u64) -> bool {
        self.set < self.own
            && context >= self.set.saturating_sub(MARGIN_TOKENS) / 10 * 9
            && !self.is_overrun(context)
    }

    /// The setting has not reached this session.
    pub(super) fn is_overrun(self, context: u64) -> bool {
        context > self.set + self.set / 10
    }
}

impl Alone {
    pub(super) fn is_blank(&self) -> bool {
        *self == Self::default()
    }

    /// Returns the call's net, and whether the window has brought a compaction about just before it.
    pub(super) fn follow(&mut self, step: &Step, windows: Windows) -> (Money, bool) {
        let Step { usage, price, before, .. } = *step;
        let context = usage.context();
        let is_compacted = has_compacted(before, context);
        let mut net = Money(0);
        if is_compacted && !windows.is_reached(before) {
            // The user asked for it, and would have anyway.
            *self = Self::default();
            return (net, false);
        }
        if is_compacted {
            self.restart_tokens = context + TAKEN_IN_AGAIN;
            self.extra_tokens += before.cast_signed() - self.restart_tokens.cast_signed();
            net = net - self.cost_of_compacting(before, step);
        }
        let alone = context.saturating_add_signed(self.extra_tokens);
        let limit = if step.was_idle { IDLE_TOKENS } else { windows.own - MARGIN_TOKENS };
        if self.extra_tokens > 0 && alone > limit {
            self.extra_tokens = self.restart_tokens.cast_signed() - context.cast_signed();
            return (net + self.cost_of_compacting(alone, step), is_compacted);
        }
        // Each token of the difference costs what this call paid for its own history.
        let history = if is_compacted {
            Usage { cache_read: context, ..Usage::default() }
        } else {
            usage.prefix(before)
        };
        let difference =
            price.cost(history).share(self.extra_tokens.unsigned_abs(), history.context());
        (if self.extra_tokens > 0 { net + difference } else { net - difference }, is_compacted)
    }

    fn cost_of_compacting(self, context: u64, step: &Step) -> Money {
        let read = Usage { cache_read: context, ..Usage::default() };
        Assumptions::USUAL.cost(read, self.restart_tokens, &step.price)
            + cost_of_restart(self.restart_tokens, step.usage, &step.price)
    }
}
