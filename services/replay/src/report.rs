//! Adds runs up, by agent.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Display;
use std::path::Path;

use proxium_engine::Profile;
use proxium_engine::ledger::{Price, Usage, label};
use proxium_engine::plan::{Injection, is_bound};
use proxium_engine::units::Money;
use proxium_prices::Catalogue;
use serde::Serialize;

use crate::bill::{self, Features};
use crate::{Reach, Run, skippable_steps};

/// A real model reaches only part of a ceiling, so a smaller one is not worth the trial.
const WORTH_TRYING: f64 = 0.05;

pub(crate) const WHY_A_CEILING: &str = "Each figure is a ceiling, not a forecast. It assumes a model that foresees every read \
    whose target it had seen, marks every large output one turn after seeing it, never needs one again, and otherwise \
    behaves exactly as recorded. No recorded model was asked to do any of that.";

#[derive(Debug, Serialize)]
pub struct Report {
    pub(crate) note: &'static str,
    #[serde(flatten)]
    pub(crate) all: Figures,
    pub(crate) agents: Vec<Agent>,
    /// Their calls are in no dollar figure, and in the shares only where nothing is priced.
    pub(crate) unpriced_models: BTreeSet<String>,
    pub(crate) skipped_files: Vec<String>,
    /// Why each of those was skipped.
    pub(crate) skipped: Vec<SkippedFile>,
}

#[derive(Debug, Serialize)]
pub struct SkippedFile {
    pub(crate) path: String,
    pub(crate) reason: String,
}

#[derive(Debug, Serialize)]
pub(crate) struct Agent {
    pub(crate) agent: String,
    #[serde(flatten)]
    pub(crate) figures: Figures,
    pub(crate) advice: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Figures {
    pub(crate) runs: usize,
    pub(crate) steps: usize,
    /// Null when there are steps and none is priced.
    pub(crate) usd: Option<f64>,
    pub(crate) spent_on: SpentOn,
    pub(crate) ceiling: Ceiling,
}

/// Shares of the cost, which add up to 1.
#[derive(Debug, Serialize)]
pub(crate) struct SpentOn {
    pub(crate) cache_reads: f64,
    /// New input, whether or not it was written to the cache.
    pub(crate) writes: f64,
    pub(crate) output: f64,
    /// What context that had been sent before cost beyond a cache read.
    pub(crate) misses: f64,
}

/// Shares of the cost, net of everything. A negative one is a loss.
#[derive(Debug, Serialize)]
pub(crate) struct Ceiling {
    pub(crate) plan_reuse: f64,
    pub(crate) plan_reuse_wide: f64,
    pub(crate) pruning: f64,
    pub(crate) together: f64,
}

#[derive(Clone, Copy, Default)]
struct Costs {
    steps: usize,
    recorded: Money,
    /// Cache reads, output and misses.
    parts: [Money; 3],
    /// With nothing on, and then in the order of [`Ceiling`].
    replayed: [Money; 5],
}

#[derive(Default)]
struct Sums {
    runs: usize,
    priced: Costs,
    /// In relative prices.
    unpriced: Costs,
    has_bound_model: bool,
}

#[derive(Default)]
pub struct Tally {
    catalogue: Catalogue,
    counted: HashSet<u64>,
    all: Sums,
    agents: BTreeMap<String, Sums>,
    unpriced_models: BTreeSet<String>,
    skipped: Vec<SkippedFile>,
}

impl Tally {
    pub fn skip(&mut self, path: &Path, reason: &dyn Display) {
        self.skipped.push(SkippedFile { path: path.display().to_string(), reason: reason.to_string() });
    }

    /// Steps that an earlier run had too count once, and a run that starts like another is the same run.
    pub fn add(&mut self, run: &Run) {
        let Some(first) =
            run.steps.first().filter(|_| run.steps.iter().any(|step| !self.counted.contains(&step.id)))
        else {
            return;
        };
        let listed: Vec<Option<Price>> = run
            .steps
            .iter()
            .map(|step| self.catalogue.price(Profile::Generic, &label(&step.model), step.usage.context()))
            .collect();
        let prices: Vec<Price> =
            listed.iter().map(|price| price.unwrap_or_else(|| Price::relative(None))).collect();
        let replayed = replay(run, &prices);
        let mut sums = [&mut self.all, self.agents.entry(run.agent.clone()).or_default()];
        sums.iter_mut().for_each(|sums| sums.runs += usize::from(!self.counted.contains(&first.id)));
        for (at, step) in run.steps.iter().enumerate().filter(|(_, step)| !self.counted.contains(&step.id)) {
            let (price, sent_before) =
                (prices[at], at.checked_sub(1).map_or(0, |before| run.steps[before].usage.context()));
            let misses = price.cost_of_missing(step.usage, sent_before);
            let reads = Usage {
                cache_read: step.usage.cache_read.max(step.usage.prefix(sent_before).context()),
                ..Usage::default()
            };
            let costs = Costs {
                steps: 1,
                recorded: price.cost(step.usage),
                parts: [
                    price.cost(reads),
                    price.cost(Usage { output: step.output_tokens(), ..Usage::default() }),
                    misses,
                ],
                replayed: replayed.each_ref().map(|costs| costs[at]),
            };
            for sums in &mut sums {
                if listed[at].is_some() { &mut sums.priced } else { &mut sums.unpriced }.add(&costs);
                sums.has_bound_model |= step.model.contains("claude") && is_bound(&step.model);
            }
            self.unpriced_models.extend(listed[at].is_none().then(|| label(&step.model)));
        }
        self.counted.extend(run.steps.iter().map(|step| step.id));
    }

    pub fn report(mut self) -> Report {
        self.skipped.sort_by(|a, b| a.path.cmp(&b.path));
        let agents = self.agents.into_iter().map(|(agent, sums)| {
            let figures = sums.figures();
            Agent { agent, advice: advise(&figures.ceiling, sums.has_bound_model), figures }
        });
        Report {
            note: WHY_A_CEILING,
            all: self.all.figures(),
            agents: agents.collect(),
            unpriced_models: self.unpriced_models,
            skipped_files: self.skipped.iter().map(|file| file.path.clone()).collect(),
            skipped: self.skipped,
        }
    }
}

fn replay(run: &Run, prices: &[Price]) -> [Vec<Money>; 5] {
    let skips = skippable_steps(run);
    let (plain_skips, wide_skips) = (skips(Reach::Plain), skips(Reach::Wide));
    let injections = [false, true].map(|wide| Injection { wide, ..Injection::default() });
    let (plain, wide) = (Some((&injections[0], &plain_skips[..])), Some((&injections[1], &wide_skips[..])));
    [(None, false), (plain, false), (wide, false), (None, true), (wide, true)]
        .map(|(plans, pruning)| bill::each_step(run, prices, Features { plans, pruning }))
}

impl Costs {
    fn add(&mut self, other: &Self) {
        (self.steps, self.recorded) = (self.steps + other.steps, self.recorded + other.recorded);
        let own = self.parts.iter_mut().chain(&mut self.replayed);
        own.zip(other.parts.iter().chain(&other.replayed)).for_each(|(sum, more)| *sum = *sum + *more);
    }
}

impl Sums {
    fn figures(&self) -> Figures {
        let is_priced = self.priced.steps > 0 || self.unpriced.steps == 0;
        let Costs { parts, replayed: [whole, replayed @ ..], .. } =
            if is_priced { self.priced } else { self.unpriced };
        let share = |amount: i64| if whole.0 == 0 { 0.0 } else { amount as f64 / whole.0 as f64 };
        let [cache_reads, output, misses] = parts.map(|part| share(part.0));
        let [plan_reuse, plan_reuse_wide, pruning, together] = replayed.map(|cost| share(whole.0 - cost.0));
        Figures {
            runs: self.runs,
            steps: self.priced.steps + self.unpriced.steps,
            usd: is_priced.then(|| self.priced.recorded.usd()),
            spent_on: SpentOn {
                cache_reads,
                writes: share(whole.0) - cache_reads - output - misses,
                output,
                misses,
            },
            ceiling: Ceiling { plan_reuse, plan_reuse_wide, pruning, together },
        }
    }
}

fn advise(ceiling: &Ceiling, has_bound_model: bool) -> Vec<String> {
    let plans = match ceiling.plan_reuse.max(ceiling.plan_reuse_wide) {
        ..WORTH_TRYING => "Leave plan reuse off.",
        best if best - ceiling.plan_reuse > WORTH_TRYING / 2.0 || ceiling.plan_reuse < WORTH_TRYING => {
            "Turn on plan reuse with wide plans, in shadow first."
        }
        _ => "Turn on plan reuse, in shadow first. Leave wide plans off.",
    };
    let pruning = match ceiling.pruning {
        ..WORTH_TRYING => "Leave pruning off.",
        _ if has_bound_model => {
            "Try pruning, and watch its net. Some of these models sign their thinking, so it needs drop_thinking."
        }
        _ => "Turn on pruning, and watch its net.",
    };
    vec![plans.to_owned(), pruning.to_owned()]
}
