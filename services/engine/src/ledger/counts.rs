//! Named sums. A rollup is one of these for a span of time.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::Price;
use crate::units::Money;
use crate::wire::Usage;

/// A variant of [`Metric`], or of a saver's own enum of that name. The names are stored, so they can never change.
pub trait Name: Copy + Into<&'static str> {}

impl<T: Copy + Into<&'static str>> Name for T {}

/// What is counted for every call. Money is in billionths of a dollar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Metric {
    Requests,
    /// Requests that are also booked by key and person, with their cache misses. The oldest stored sums lack it.
    Itemised,
    Errors,
    /// Attempts that failed, after which the call was tried again. They are in neither of the two above.
    FailedAttempts,
    /// Replies that Proxium wrote. Unlike `Skips`, it counts retries too.
    SkipReplies,
    /// Calls whose usage had a price, and calls whose usage had none.
    Priced,
    Unpriced,
    UnpricedTokens,
    /// Calls whose usage never came, or not all of it.
    Estimated,
    InputTokens,
    CachedInputTokens,
    OutputTokens,
    Spend,
    /// What the calls with no price would cost at [`Price::CAUTIOUS`].
    AssumedSpend,
    /// Requests that were sent again after the provider refused them.
    Repairs,
    /// Calls that a pod could not book, because its buffer was full.
    DroppedEvents,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Counts(BTreeMap<String, i64>);

impl Counts {
    /// What the provider billed for one call.
    pub fn of_call(usage: Usage, cost: Option<Money>, is_estimated: bool) -> Self {
        let mut counts = Self::default();
        if usage != Usage::default() {
            counts.add(if cost.is_some() { Metric::Priced } else { Metric::Unpriced }, 1);
        }
        counts.add(
            Metric::UnpricedTokens,
            if cost.is_none() { usage.context() + usage.output } else { 0 },
        );
        counts.add(Metric::Estimated, is_estimated);
        counts.add(Metric::InputTokens, usage.uncached());
        counts.add(Metric::CachedInputTokens, usage.cache_read);
        counts.add(Metric::OutputTokens, usage.output);
        counts.add(Metric::Spend, cost.unwrap_or_default().0);
        counts.add(
            Metric::AssumedSpend,
            if cost.is_none() { Price::CAUTIOUS.cost(usage).0 } else { 0 },
        );
        counts
    }

    /// Counts a call that has ended with this HTTP status.
    pub fn add_request(&mut self, status: u16) {
        self.add(Metric::Requests, 1);
        self.add(Metric::Itemised, 1);
        self.add(Metric::Errors, status >= 400);
    }

    pub fn add(&mut self, metric: impl Name, amount: impl TryInto<i64>) {
        self.add_named(metric.into(), amount.try_into().unwrap_or(i64::MAX));
    }

    /// Adds one to the metric, and to its breakdown by `kind`.
    pub(crate) fn add_kind(&mut self, metric: impl Name, kind: impl Display) {
        self.add(metric, 1);
        self.add_to_kind(metric, kind, 1);
    }

    pub(crate) fn add_to_kind(&mut self, metric: impl Name, kind: impl Display, amount: i64) {
        self.add_named(&format!("{}.{kind}", metric.into()), amount);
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

    pub fn get(&self, metric: impl Name) -> i64 {
        self.0.get(metric.into()).copied().unwrap_or(0)
    }

    pub fn money(&self, metric: impl Name) -> Money {
        Money(self.get(metric))
    }

    pub fn get_kind(&self, metric: impl Name, kind: impl Display) -> i64 {
        self.0.get(&format!("{}.{kind}", metric.into())).copied().unwrap_or(0)
    }

    pub fn kinds(&self, metric: impl Name) -> BTreeMap<String, i64> {
        let kind_of =
            |name: &str| Some(name.strip_prefix(metric.into())?.strip_prefix('.')?.to_owned());
        self.0.iter().filter_map(|(name, amount)| Some((kind_of(name)?, *amount))).collect()
    }

    /// `None` when there were calls and none of them could be priced.
    pub fn usd(&self, amount: Money) -> Option<f64> {
        (self.get(Metric::Priced) > 0 || self.get(Metric::Unpriced) == 0).then(|| amount.usd())
    }
}
