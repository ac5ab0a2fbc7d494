//! Sums of steps' costs, and the shares that they give.

use std::collections::BTreeMap;

use proxium_engine::ledger::{Counts, Price, Priced, Usage};
use proxium_engine::units::Money;
use proxium_engine::window::{Outlook, WINDOWS};
use proxium_reports::warm::{Evidence, dearest_cause};

use crate::Step;
use crate::advice::Start;
use crate::caching::Savings;
use crate::replayed::Replayed;
use crate::report::{Ceiling, ContextShare, Figures, Forecast, SpentOn, WindowForecast};

/// The least context of each group of calls.
const CONTEXT_SIZES: [u64; 4] = [0, 100_000, 200_000, 400_000];

/// In dollars. For steps with no price, at the rates of [`Price::relative`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Costs {
    steps: usize,
    /// What the same tokens cost at the rates of [`Price::relative`].
    relative: f64,
    unlogged_output: f64,
    waits: f64,
    /// In the order of [`SpentOn`].
    parts: [f64; 5],
    /// With nothing on, and then in the order of [`Ceiling`].
    replayed: [f64; 5],
    /// What each window saves, in the order of `UnderWindow::saved`.
    windows: [[f64; 3]; WINDOWS.len()],
    /// In the order of [`CONTEXT_SIZES`].
    by_context: [f64; CONTEXT_SIZES.len()],
}
impl Costs {
    /// `sent_before` is the context of the step before.
    pub(crate) fn of(
        step: &Step,
        sent_before: u64,
        Priced { price, cost }: Priced,
        replayed: &Replayed,
        at: usize,
    ) -> Self {
        let usage = step.usage();
        let price = if step.metered.is_free_refusal { Price::default() } else { price };
        let output = |output: u64| price.cost(Usage { output, ..Usage::default() });
        let old_tokens = usage.cache_read.max(usage.prefix(sent_before).context());
        let reads = price.cost(Usage { cache_read: old_tokens, ..Usage::default() });
        let misses = price.cost_of_missing(usage, sent_before);
        let writes = price.cost(usage) - reads - misses - output(usage.output);
        let mut by_context = [0.0; CONTEXT_SIZES.len()];
        by_context[CONTEXT_SIZES.partition_point(|least| *least <= usage.context()) - 1] =
            cost.usd();
        Self {
            steps: 1,
            waits: replayed.waits[at].usd(),
            windows: replayed.windows[at].map(|under| under.saved.map(Money::usd)),
            by_context,
            relative: Price::relative(None).cost(usage).usd(),
            unlogged_output: output(step.output_tokens() - usage.output).usd(),
            parts: [reads, writes, output(usage.output), misses, cost - price.cost(usage)]
                .map(Money::usd),
            replayed: replayed.costs_of_step(at).map(Money::usd),
        }
    }

    fn add(&mut self, other: &Self, weight: f64) {
        self.steps += other.steps;
        self.waits += other.waits * weight;
        self.relative += other.relative;
        self.unlogged_output += other.unlogged_output;
        let add = |sums: &mut [f64], more: &[f64]| {
            sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more * weight);
        };
        add(&mut self.parts, &other.parts);
        add(&mut self.replayed, &other.replayed);
        add(self.windows.as_flattened_mut(), other.windows.as_flattened());
        add(&mut self.by_context, &other.by_context);
    }

    fn share(&self, usd: f64) -> f64 {
        if self.recorded() > 0.0 { usd / self.recorded() } else { 0.0 }
    }

    fn by_context(&self) -> Vec<ContextShare> {
        let groups = CONTEXT_SIZES.into_iter().zip(self.by_context);
        groups
            .map(|(from_tokens, usd)| ContextShare { from_tokens, share: self.share(usd) })
            .collect()
    }

    /// `with_cache_keeping` is that saver's share of the cost under each window.
    fn window_forecasts(
        &self,
        with_cache_keeping: [f64; WINDOWS.len()],
    ) -> BTreeMap<u32, WindowForecast> {
        let [.., by_itself] = self.windows[0];
        let left = self.recorded() - by_itself;
        let forecast = |at: usize| {
            let [usual, harsh, when_idle_too] = self.windows[at];
            WindowForecast {
                outlook: Outlook { share: self.share(usual), low: self.share(harsh) },
                self_compacting: if left > 0.0 { (when_idle_too - by_itself) / left } else { 0.0 },
                with_keep_warm: self.share(usual) + with_cache_keeping[at],
            }
        };
        (0..WINDOWS.len()).map(|at| (WINDOWS[at], forecast(at))).collect()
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
            by_context: all.by_context(),
            autopilot: Start::after(all.steps, &ceiling, self.has_bound_model),
            ceiling,
            misses: misses.into(),
            remedy: dearest_cause(misses, Evidence::Transcripts).map(|(_, remedy)| remedy),
            forecast: Forecast {
                waits: all.share(all.waits),
                kept_pauses: savings.map_or(0, |savings| savings.kept_pauses),
                window: all.window_forecasts(
                    savings
                        .map(|savings| savings.under_windows.map(|usd| priced.share(usd)))
                        .unwrap_or_default(),
                ),
                keep_warm: savings.map(|savings| savings.keep_warm / priced.recorded()),
                one_hour_cache: savings.map(|savings| savings.one_hour_cache / priced.recorded()),
            },
            dollars: priced.divided_by(1.0, 1.0),
        }
    }
}
