//! Sums of steps' costs, and the shares that they give.

use proxium_engine::ledger::{Counts, Price, Priced, Usage};
use proxium_engine::units::Money;

use crate::Step;
use crate::caching::Savings;
use crate::report::{Ceiling, Figures, Forecast, SpentOn};

/// In dollars. For steps with no price, at the rates of [`Price::relative`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Costs {
    steps: usize,
    /// What the same tokens cost at the rates of [`Price::relative`].
    relative: f64,
    unlogged_output: f64,
    /// In the order of [`SpentOn`].
    parts: [f64; 5],
    /// With nothing on, and then in the order of [`Ceiling`].
    replayed: [f64; 5],
}

impl Costs {
    /// `sent_before` is the context of the step before.
    pub(crate) fn of(
        step: &Step,
        sent_before: u64,
        Priced { price, cost }: Priced,
        replayed: [Money; 5],
    ) -> Self {
        let usage = step.usage();
        let price = if step.metered.is_free_refusal { Price::default() } else { price };
        let output = |output: u64| price.cost(Usage { output, ..Usage::default() });
        let old_tokens = usage.cache_read.max(usage.prefix(sent_before).context());
        let reads = price.cost(Usage { cache_read: old_tokens, ..Usage::default() });
        let misses = price.cost_of_missing(usage, sent_before);
        let writes = price.cost(usage) - reads - misses - output(usage.output);
        Self {
            steps: 1,
            relative: Price::relative(None).cost(usage).usd(),
            unlogged_output: output(step.output_tokens() - usage.output).usd(),
            parts: [reads, writes, output(usage.output), misses, cost - price.cost(usage)]
                .map(Money::usd),
            replayed: replayed.map(Money::usd),
        }
    }

    fn add(&mut self, other: &Self, weight: f64) {
        self.steps += other.steps;
        self.relative += other.relative;
        self.unlogged_output += other.unlogged_output;
        for (sum, more) in self
            .parts
            .iter_mut()
            .chain(&mut self.replayed)
            .zip(other.parts.iter().chain(&other.replayed))
        {
            *sum += more * weight;
        }
    }

    fn recorded(&self) -> f64 {
        self.parts.iter().sum()
    }

    /// With the parts divided by `recorded`, and the savings by `replayed`.
    fn divided_by(&self, recorded: f64, replayed: f64) -> (SpentOn, Ceiling) {
        let share = |amount: f64, whole: f64| if whole == 0.0 { 0.0 } else { amount / whole };
        let [cache_reads, writes, output, misses, other] =
            self.parts.map(|part| share(part, recorded));
        let [without, with @ ..] = self.replayed;
        let [plan_reuse, plan_reuse_wide, pruning, together] =
            with.map(|cost| share(without - cost, replayed));
        (
            SpentOn { cache_reads, writes, output, misses, other },
            Ceiling { plan_reuse, plan_reuse_wide, pruning, together },
        )
    }
}

#[derive(Default)]
pub(crate) struct Sums {
    pub(crate) runs: usize,
    pub(crate) has_bound_model: bool,
    tokens: Usage,
    priced: Costs,
    unpriced: Costs,
}

impl Sums {
    pub(crate) fn add(&mut self, step: &Step, costs: &Costs, is_priced: bool) {
        self.tokens = self.tokens + step.metered.total();
        if is_priced { &mut self.priced } else { &mut self.unpriced }.add(costs, 1.0);
    }

    pub(crate) fn figures(&self, misses: &Counts, savings: Option<Savings>) -> Figures {
        let priced = &self.priced;
        let mut all = *priced;
        all.add(
            &self.unpriced,
            if priced.recorded() > 0.0 {
                priced.recorded() / priced.relative.max(1e-9)
            } else {
                1.0
            },
        );
        let (spent_on, ceiling) = all.divided_by(all.recorded(), all.replayed[0]);
        let savings = savings.filter(|_| priced.recorded() > 0.0);
        Figures {
            runs: self.runs,
            steps: all.steps,
            usd: (priced.steps > 0 || all.steps == 0)
                .then(|| Money::from_usd(priced.recorded()).usd()),
            unpriced_steps: self.unpriced.steps,
            tokens: self.tokens,
            unlogged_output_usd: priced.unlogged_output,
            spent_on,
            ceiling,
            misses: misses.into(),
            forecast: Forecast {
                keep_warm: savings.map(|savings| savings.keep_warm / priced.recorded()),
                one_hour_cache: savings.map(|savings| savings.one_hour_cache / priced.recorded()),
            },
            dollars: priced.divided_by(1.0, 1.0),
        }
    }
}
