//! What replay reports.

use std::collections::BTreeSet;

use proxium_engine::ledger::Usage;
use proxium_engine::warm::Misses;
use serde::Serialize;

/// A real model reaches only part of a ceiling, so a smaller one is not worth the trial.
const WORTH_TRYING: f64 = 0.05;
const FORECAST_WORTH_HAVING: f64 = 0.01;

pub(crate) const WHY_A_CEILING: &str = "Each figure for plans and pruning is a ceiling. It assumes a model that foresees every read \
    whose target it had seen, marks every large output one turn after seeing it, never needs one again, and otherwise \
    behaves exactly as recorded. No recorded model was asked to do any of that. The forecast for pings \
    assumes that each one works, which no live provider has confirmed.";

#[derive(Debug, Serialize)]
pub struct Report {
    pub(crate) note: &'static str,
    #[serde(flatten)]
    pub(crate) all: Figures,
    pub(crate) agents: Vec<Agent>,
    /// Their calls are in no dollar figure. In the shares they weigh like the average priced call of their size.
    pub(crate) unpriced_models: BTreeSet<String>,
    pub(crate) skipped_files: Vec<String>,
    /// Why each of those was skipped.
    pub(crate) skipped: Vec<SkippedFile>,
    /// Lines that were no JSON, and were passed over.
    pub(crate) damaged_lines: usize,
    pub(crate) damaged_files: Vec<String>,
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
    pub(crate) unpriced_steps: usize,
    /// As they were logged.
    pub(crate) tokens: Usage,
    /// An estimate of the output that the agent did not log. It is not in `usd`.
    pub(crate) unlogged_output_usd: f64,
    pub(crate) spent_on: SpentOn,
    pub(crate) ceiling: Ceiling,
    pub(crate) misses: Misses,
    pub(crate) forecast: Forecast,
    /// `spent_on` and `ceiling`, in dollars.
    #[serde(skip)]
    pub(crate) dollars: (SpentOn, Ceiling),
}

/// Shares of `usd`, net of everything. Null if no priced step has a time.
#[derive(Debug, Serialize)]
pub(crate) struct Forecast {
    pub(crate) keep_warm: Option<f64>,
    /// In place of Anthropic's cache of 5 minutes.
    pub(crate) one_hour_cache: Option<f64>,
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
    /// Searches, advisors and the provider's own compactions.
    pub(crate) other: f64,
}

/// Shares of the cost, net of everything. A negative one is a loss.
#[derive(Debug, Serialize)]
pub(crate) struct Ceiling {
    pub(crate) plan_reuse: f64,
    pub(crate) plan_reuse_wide: f64,
    pub(crate) pruning: f64,
    pub(crate) together: f64,
}

pub(crate) fn advise(Figures { ceiling, forecast, .. }: &Figures, has_bound_model: bool) -> Vec<String> {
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
    let caching =
        forecast.keep_warm.zip(forecast.one_hour_cache).map(|(pings, one_hour)| match pings.max(one_hour) {
            ..FORECAST_WORTH_HAVING => "Cache keeping would gain little.",
            best if best > pings => "Ask for the cache of 1 hour, which would have saved more than pings.",
            _ => "Turn on cache keeping, if you pay by API key.",
        });
    [plans, pruning].into_iter().chain(caching).map(str::to_owned).collect()
}
