//! What pruning saved and cost in one call, in equivalent input tokens and in money.

use super::state::Stage;
use super::{EDITOR, MAX_LISTED, Metric, Pass, Pruning};
use crate::ledger::Price;
use crate::savers::{Answered, Settled};
use crate::units::{Money, estimate_tokens};
use crate::wire::{Ending, Usage};

impl Pass {
    /// Counts the call, and takes its answer's marks.
    pub(super) fn settle_call(mut self, answered: &Answered<'_>, settled: &mut Settled) {
        if answered.answer.ending.is_answer() {
            self.prunable.count(answered, &mut settled.facts);
        }
        let counts = &mut settled.facts.counts;
        let Answered { answer, price, .. } = *answered;
        let relative = Price::relative(price);
        counts.add(Metric::Calls, self.on);
        counts.add(Metric::BoundCalls, self.is_held_back);
        counts.add(Metric::FrozenCalls, self.is_frozen);
        if answer.usage().context() > 0 {
            for (metric, amount) in self.amounts(answered, &relative) {
                counts.add(metric, amount.0);
            }
            let amounts = self.amounts(answered, &price.unwrap_or(Price::CAUTIOUS));
            let signed = amounts
                .map(|(metric, amount)| if metric == Metric::Saved { amount.0 } else { -amount.0 });
            let net = if price.is_some() { Metric::Money } else { Metric::AssumedNet };
            counts.add(net, signed.into_iter().fold(0, i64::saturating_add));
            let present = self
                .state
                .outputs
                .iter_mut()
                .zip(&self.positions)
                .filter(|(_, place)| place.is_some_and(|at| at.intact));
            for mark in present
                .filter_map(|(listed, _)| listed.mark.as_mut())
                .filter(|mark| mark.stage == Stage::Applied)
            {
                counts.add(Metric::RemovedTokens, mark.removed_tokens);
                mark.count_benefit(relative.cache_read);
            }
        }
        self.state.turns =
            self.state.turns.saturating_add((self.on || !self.state.is_unused()).into());
        self.state.last_inventory_tokens = self.added_now;
        if self.on && answer.ending == Ending::Complete {
            answer.marks.iter().take(MAX_LISTED).for_each(|mark| self.state.take(mark.clone()));
        }
        settled.prune_trace = self.state.trace(counts);
        settled.states.set::<Pruning>(self.state);
    }

    /// The call's saving, and each of its costs.
    fn amounts(&self, answered: &Answered<'_>, price: &Price) -> [(Metric, Money); 5] {
        let Answered { answer, cache, .. } = answered;
        let usage = answer.usage();
        let mut removed = 0;
        let mut refetched = Usage::default();
        for (at, (listed, place)) in self.state.outputs.iter().zip(&self.positions).enumerate() {
            if place.is_some_and(|place| place.intact) {
                let gone = listed.applied().map_or(0, |mark| mark.removed_tokens);
                let copy = if listed.again { estimate_tokens(listed.chars) } else { 0 };
                refetched = refetched
                    + if at < self.listed_before { usage.prefix(copy) } else { usage.suffix(copy) };
                removed += gone;
            }
        }
        let last_usage = cache.last_call.as_ref().map(|call| call.usage).unwrap_or_default();
        if self.only_refetched {
            refetched =
                refetched + Usage { output: last_usage.output, ..reads(last_usage.context()) };
        }
        // An inventory after the agent's cache mark is plain input first, and is written by the next call.
        let late = self.state.last_inventory_tokens.min(last_usage.input).min(self.added_before);
        let written = Usage { input: 0, cache_read: 0, ..usage }.suffix(late);
        let inventories = usage.prefix(self.added_before - written.context())
            + written
            + usage.suffix(self.added_now);
        [
            (Metric::Saved, price.cost(reads(removed))),
            (Metric::Inventory, price.cost(inventories)),
            (
                Metric::Marks,
                price
                    .cost(Usage { output: estimate_tokens(answer.mark_chars), ..Usage::default() }),
            ),
            (Metric::Rewrite, cache.rewrite_cost(EDITOR, usage, price)),
            (Metric::Refetch, price.cost(refetched)),
        ]
    }
}

fn reads(tokens: u64) -> Usage {
    Usage { cache_read: tokens, ..Usage::default() }
}
