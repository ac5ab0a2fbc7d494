//! What pruning saved and cost, in equivalent input tokens.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::state::Stage;
use super::{Mode, Pass, Pruning, Settings};
use crate::journal::LastCall;
use crate::ledger::{AppSettings, Counts, Metric, Price, Usage, settings_for};
use crate::units::{Money, estimate_tokens};
use crate::wire::{Answer, Ending};

/// Sums are kept in thousandths of an input token.
const THOUSANDTHS: i64 = 1000;

impl Pass {
    /// Books the call, takes its answer's marks, and returns the state for the next one.
    pub(crate) fn settle(
        mut self,
        answer: &Answer,
        price: Option<Price>,
        last_call: Option<&LastCall>,
        counts: &mut Counts,
    ) -> Pruning {
        let relative = Price::relative(price);
        counts.add(Metric::PruneCalls, self.on);
        counts.add(Metric::PruneBoundCalls, self.held_back);
        if answer.usage.context() > 0 {
            for (metric, amount) in self.amounts(answer, &relative, last_call) {
                counts.add(metric, amount.0);
            }
            let amounts = self.amounts(answer, &price.unwrap_or_default(), last_call);
            let signed = amounts
                .map(|(metric, amount)| if metric == Metric::PruneSaved { amount.0 } else { -amount.0 });
            counts.add(Metric::PruneMoney, signed.into_iter().fold(0, i64::saturating_add));
            let present = self
                .state
                .outputs
                .iter_mut()
                .zip(&self.places)
                .filter(|(_, place)| place.is_some_and(|at| at.intact));
            for mark in present
                .filter_map(|(listed, _)| listed.mark.as_mut())
                .filter(|mark| mark.stage == Stage::Applied)
            {
                counts.add(Metric::PruneRemovedTokens, mark.removed_tokens);
                mark.benefiting_turns += 1;
                mark.saved += relative.cost(reads(mark.removed_tokens)).0;
            }
        }
        self.state.turns = self.state.turns.saturating_add((self.on || !self.state.is_unused()).into());
        self.state.last_inventory_tokens = self.added_now;
        if self.on && answer.ending == Ending::Complete {
            answer.marks.iter().for_each(|mark| self.state.take(mark.clone()));
        }
        self.state
    }

    /// The call's saving, and each of its costs.
    fn amounts(&self, answer: &Answer, price: &Price, last_call: Option<&LastCall>) -> [(Metric, Money); 5] {
        let (usage, mut removed, mut refetched) = (answer.usage, 0, Usage::default());
        for (at, (listed, place)) in self.state.outputs.iter().zip(&self.places).enumerate() {
            if place.is_some_and(|place| place.intact) {
                let gone = listed.applied().map_or(0, |mark| mark.removed_tokens);
                let copy = if listed.again { estimate_tokens(listed.chars) } else { 0 };
                refetched =
                    refetched + if at < self.listed_before { usage.prefix(copy) } else { usage.suffix(copy) };
                removed += gone;
            }
        }
        let last_usage = last_call.map(|call| call.usage).unwrap_or_default();
        if self.only_refetched {
            refetched = refetched + Usage { output: last_usage.output, ..reads(last_usage.context()) };
        }
        // An inventory after the agent's cache mark is plain input first, and is written by the next call.
        let late = self.state.last_inventory_tokens.min(last_usage.input).min(self.added_before);
        let written = Usage { input: 0, cache_read: 0, ..usage }.suffix(late);
        let inventories =
            usage.prefix(self.added_before - written.context()) + written + usage.suffix(self.added_now);
        [
            (Metric::PruneSaved, price.cost(reads(removed))),
            (Metric::PruneInventory, price.cost(inventories)),
            (
                Metric::PruneMarks,
                price.cost(Usage { output: estimate_tokens(answer.mark_chars), ..Usage::default() }),
            ),
            (Metric::PruneRewrite, price.cost_of_missing(usage, self.rewrites_tokens)),
            (Metric::PruneRefetch, price.cost(refetched)),
        ]
    }
}

fn reads(tokens: u64) -> Usage {
    Usage { cache_read: tokens, ..Usage::default() }
}

/// One mark, and what came of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct MarkLine {
    pub source: String,
    pub id: String,
    /// `prune` or `keep`.
    pub mode: String,
    /// The model call that wrote it, from 1.
    pub turn: u32,
    /// False for a mark on the last turn, one that waits until it pays, and one that would remove nothing.
    pub applied: bool,
    pub removed_tokens: u64,
    pub original_tokens: u64,
    pub benefiting_turns: u32,
    pub saved: i64,
}

impl Pruning {
    pub(crate) fn marks(&self, source: &str) -> Vec<MarkLine> {
        let lines = self.outputs.iter().filter_map(|listed| {
            let mark = listed.mark.as_ref()?;
            Some(MarkLine {
                source: source.to_owned(),
                id: listed.id.clone(),
                mode: if mark.filters { "keep" } else { "prune" }.to_owned(),
                turn: mark.turn,
                applied: listed.applied().is_some(),
                removed_tokens: listed.applied().map_or(0, |mark| mark.removed_tokens),
                original_tokens: estimate_tokens(listed.chars),
                benefiting_turns: mark.benefiting_turns,
                saved: mark.saved / THOUSANDTHS,
            })
        });
        lines.collect()
    }
}

/// Amounts are in equivalent input tokens.
#[derive(Debug, Serialize, JsonSchema)]
pub struct PruneReport {
    pub settings: Vec<AppSettings<Settings>>,
    pub apps: Vec<PruneApp>,
    /// Of the most recent conversations, up to 500 marks. The totals count them all.
    pub marks: Vec<MarkLine>,
    #[serde(flatten)]
    pub totals: PruneTotals,
    /// Where pruning loses money or stays out, in words.
    pub advice: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PruneApp {
    pub source: String,
    /// The mode in force, its own or inherited.
    pub mode: Mode,
    #[serde(flatten)]
    pub totals: PruneTotals,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PruneTotals {
    /// Model calls made with pruning on.
    pub calls: i64,
    /// Those of them that were left alone, because signed thinking covers their history.
    pub bound_calls: i64,
    /// Tokens left out, summed over the calls. Most would have been cheap cache reads.
    pub tokens_not_sent: i64,
    pub saved: i64,
    pub inventory_cost: i64,
    pub marks_cost: i64,
    pub cache_rewrite_cost: i64,
    pub refetch_cost: i64,
    /// Saved, less the inventories.
    pub net: i64,
    /// Saved, less every cost.
    pub net_all_in: i64,
    /// Null when nothing could be priced.
    pub net_all_in_usd: Option<f64>,
}

impl From<&Counts> for PruneTotals {
    fn from(counts: &Counts) -> Self {
        let saved = counts.get(Metric::PruneSaved) / THOUSANDTHS;
        let [inventory_cost, marks_cost, cache_rewrite_cost, refetch_cost] =
            [Metric::PruneInventory, Metric::PruneMarks, Metric::PruneRewrite, Metric::PruneRefetch]
                .map(|cost| counts.get(cost).saturating_add(THOUSANDTHS - 1) / THOUSANDTHS);
        Self {
            calls: counts.get(Metric::PruneCalls),
            bound_calls: counts.get(Metric::PruneBoundCalls),
            tokens_not_sent: counts.get(Metric::PruneRemovedTokens),
            net: saved - inventory_cost,
            net_all_in: saved - inventory_cost - marks_cost - cache_rewrite_cost - refetch_cost,
            net_all_in_usd: counts.usd(counts.money(Metric::PruneMoney)),
            saved,
            inventory_cost,
            marks_cost,
            cache_rewrite_cost,
            refetch_cost,
        }
    }
}

impl PruneReport {
    pub(crate) const MAX_MARKS: usize = 500;

    /// `sums` has an entry for each app to show.
    pub fn new(
        rows: &BTreeMap<String, Settings>,
        sums: &BTreeMap<String, Counts>,
        mut marks: Vec<MarkLine>,
    ) -> Self {
        let mut all = Counts::default();
        sums.values().for_each(|counts| all.merge(counts));
        let app = |(source, counts): (&String, &Counts)| PruneApp {
            source: source.clone(),
            mode: settings_for(rows, source).mode,
            totals: counts.into(),
        };
        let apps: Vec<PruneApp> = sums.iter().map(app).collect();
        marks.truncate(Self::MAX_MARKS);
        Self {
            settings: AppSettings::list(rows),
            advice: apps.iter().filter(|app| app.mode == Mode::On).flat_map(advise).collect(),
            totals: (&all).into(),
            apps,
            marks,
        }
    }
}

fn advise(PruneApp { source, totals, .. }: &PruneApp) -> impl Iterator<Item = String> {
    let loses = (totals.net_all_in < 0).then(|| {
        format!("Pruning loses money for {source}. It pays on long, exploratory runs, and not on short, targeted ones.")
    });
    let bound = (totals.bound_calls > 0).then(|| {
        let calls = totals.bound_calls;
        format!("{calls} of {source}'s calls were left alone, because an edit would break their signed thinking. With drop_thinking they are pruned, and lose that thinking.")
    });
    loses.into_iter().chain(bound)
}
