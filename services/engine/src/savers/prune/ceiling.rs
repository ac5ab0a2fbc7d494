//! The most that pruning could have saved on the calls that pass, whatever the mode: every large output goes one
//! turn after the model has seen it.

use std::sync::LazyLock;

use super::{Metric, Settings, Sizes};
use crate::ledger::Price;
use crate::savers::{Answered, Facts, Incoming};
use crate::units::{Money, estimate_tokens};
use crate::wire::{ToolResult, Turn, Usage};

/// For a command of a usual length.
static SIZES: LazyLock<Sizes> = LazyLock::new(|| Sizes::of(&"x".repeat(60)));

#[derive(Debug, Default)]
pub(super) struct Prunable {
    /// Signed thinking covers the history, so nothing is.
    is_bound: bool,
    /// Of the outputs that would be gone, less what would stand for them.
    removed_tokens: u64,
    /// The outputs that this request would list.
    new_outputs: u64,
}

impl Prunable {
    pub(super) fn in_request(incoming: &Incoming<'_>, settings: Settings) -> Self {
        let request = incoming.request;
        let is_bound = incoming.is_bound && !settings.drop_thinking.is_allowed();
        if is_bound || request.provider_holds_state || request.many_choices {
            return Self { is_bound, ..Self::default() };
        }
        let least_chars = settings.min_output_chars.get() as usize;
        let (seen, unseen) = request.history.turns.split_at(request.history.first_unseen());
        let left = SIZES.heading + SIZES.line + SIZES.placeholder;
        let removed = large_outputs(seen, least_chars)
            .map(|chars| estimate_tokens(chars).saturating_sub(left));
        Self {
            is_bound,
            removed_tokens: removed.sum::<u64>().saturating_sub(SIZES.legend),
            new_outputs: large_outputs(unseen, least_chars).count() as u64,
        }
    }

    pub(super) fn count(&self, answered: &Answered<'_>, facts: &mut Facts) {
        let price = answered.price.unwrap_or(Price::CAUTIOUS);
        let usage = answered.answer.usage();
        let sent_before = answered.cache.last_call.as_ref().map_or(0, |call| call.usage.context());
        let history = usage.prefix(sent_before);
        let saved: Money = price
            .cost(history)
            .share(self.removed_tokens.min(history.context()), history.context());
        let listed = usage.suffix(self.new_outputs * (SIZES.heading + SIZES.line));
        facts.ceilings.pruning =
            saved - price.cost(Usage { output: self.new_outputs * SIZES.mark, ..listed });
        facts.counts.add(Metric::SignedCalls, self.is_bound);
        if answered.price.is_some() {
            facts.counts.add(Metric::Ceiling, facts.ceilings.pruning.0);
        }
    }
}

/// The size of each.
fn large_outputs(turns: &[Turn<'_>], least_chars: usize) -> impl Iterator<Item = usize> {
    let size = |result: &ToolResult<'_>| {
        result.content.text_parts().map(|text| text.escaped().len()).sum()
    };
    turns.iter().flat_map(|turn| &turn.results).map(size).filter(move |chars| *chars >= least_chars)
}
