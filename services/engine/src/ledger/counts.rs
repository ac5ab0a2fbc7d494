//! Named sums. A rollup is one of these for a span of time.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::units::Money;

/// The names are stored, so they can never change. Money is in billionths of a dollar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Metric {
    Requests,
    Errors,
    /// Replies that Proxium wrote. Unlike `Skips`, it counts retries too.
    SkipReplies,
    /// Calls whose usage had a price, and calls whose usage had none.
    Priced,
    Unpriced,
    InputTokens,
    CachedInputTokens,
    OutputTokens,
    Spend,
    /// Answers with tool calls that got the instruction, and those of them that could have planned a read.
    InstructedAnswers,
    OfferedRead,
    WithPlan,
    Usable,
    PlanTokens,
    PlanMoney,
    InjectedTokens,
    InjectedMoney,
    RewriteMoney,
    Samples,
    Matches,
    Misses,
    Withheld,
    Skips,
    DecidedSkips,
    Regrets,
    SkippedToolErrors,
    Repairs,
    SavedInputTokens,
    SavedCachedInputTokens,
    SavedOutputTokens,
    SavedMoney,
    SavedWaitMs,
    /// The cautious saving of skips that were judged no regret.
    Credit,
    /// Calls with pruning on, and those of them that it left alone because they are bound.
    PruneCalls,
    PruneBoundCalls,
    PruneRemovedTokens,
    /// Pruning's saving and its four costs, in thousandths of an input token.
    PruneSaved,
    PruneInventory,
    PruneMarks,
    PruneRewrite,
    PruneRefetch,
    /// That saving less those costs, in money.
    PruneMoney,
    /// Calls that a pod could not book, because its buffer was full.
    DroppedEvents,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Counts(BTreeMap<String, i64>);

impl Counts {
    pub fn add(&mut self, metric: Metric, amount: impl TryInto<i64>) {
        self.add_named(metric.into(), amount.try_into().unwrap_or(i64::MAX));
    }

    /// Adds one to the metric, and to its breakdown by `kind`.
    pub(crate) fn add_kind(&mut self, metric: Metric, kind: impl Display) {
        self.add(metric, 1);
        self.add_named(&format!("{}.{kind}", <&str>::from(metric)), 1);
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(name, amount)| self.add_named(name, *amount));
    }

    fn add_named(&mut self, name: &str, amount: i64) {
        match self.0.get_mut(name) {
            Some(sum) => *sum = sum.saturating_add(amount),
            None if amount != 0 => drop(self.0.insert(name.to_owned(), amount)),
            None => {}
        }
    }

    pub fn get(&self, metric: Metric) -> i64 {
        self.0.get(<&str>::from(metric)).copied().unwrap_or(0)
    }

    pub fn money(&self, metric: Metric) -> Money {
        Money(self.get(metric))
    }

    pub fn kinds(&self, metric: Metric) -> BTreeMap<String, i64> {
        let kind_of =
            |name: &str| Some(name.strip_prefix(<&str>::from(metric))?.strip_prefix('.')?.to_owned());
        self.0.iter().filter_map(|(name, amount)| Some((kind_of(name)?, *amount))).collect()
    }

    /// Saved less the plans' cost. It flatters.
    pub fn net(&self) -> Money {
        Money(self.get(Metric::SavedMoney).saturating_sub(self.get(Metric::PlanMoney)))
    }

    /// The cautious credit, less everything that plan reuse added to the bill.
    pub fn net_all_in(&self) -> Money {
        let costs = [Metric::PlanMoney, Metric::InjectedMoney, Metric::RewriteMoney];
        Money(
            costs.into_iter().fold(self.get(Metric::Credit), |net, cost| net.saturating_sub(self.get(cost))),
        )
    }

    /// `None` when there were calls and none of them could be priced.
    pub fn usd(&self, amount: Money) -> Option<f64> {
        (self.get(Metric::Priced) > 0 || self.get(Metric::Unpriced) == 0).then(|| amount.usd())
    }
}
