//! What replay reports.

use std::collections::{BTreeMap, BTreeSet};

use proxium_engine::ledger::Usage;
use proxium_engine::window::{Outlook, recommend};
use proxium_reports::warm::Misses;
use serde::Serialize;

use crate::advice::{Command, Start};
use crate::tables::{Row, Selection, Tables};

pub(crate) const WHY_A_CEILING: &str = "Each figure for plans and pruning is a ceiling. It assumes a model that foresees every read \
    whose target it had seen, marks every large output one turn after seeing it, never needs one again, and otherwise \
    behaves exactly as recorded. No recorded model was asked to do any of that. The forecast for cache keeping \
    assumes that the provider's cache works as documented. That for a window assumes that the agent does the same work with less history.";

#[derive(Debug, Serialize)]
pub struct Report {
    pub(crate) note: &'static str,
    #[serde(flatten)]
    pub(crate) all: Figures,
    pub(crate) agents: Vec<Agent>,
    /// The one that would save most. Null if none would save much.
    pub(crate) command: Option<Command>,
    /// Present if a grouping was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rows: Option<Vec<Row>>,
    #[serde(skip)]
    pub(crate) selection: Selection,
    /// The model of `--price-as`.
    #[serde(skip)]
    pub(crate) priced_as: Option<String>,
    #[serde(skip)]
    pub(crate) tables: Tables,
    /// Their calls are in no dollar figure. In the shares they weigh like the average priced call of their size.
    pub(crate) unpriced_models: BTreeSet<String>,
    /// Calls that `--since` or `--until` left out because they have no date.
    pub(crate) undated_steps: usize,
    pub(crate) skipped_files: Vec<String>,
    /// Why each of those was skipped.
    pub(crate) skipped: Vec<SkippedFile>,
    /// Lines that were no JSON, and were passed over.
    pub(crate) damaged_lines: usize,
    pub(crate) damaged_files: Vec<String>,
    pub(crate) unknown_records: Vec<UnknownRecords>,
}

/// The records of one type, or the rows of one table, that no reader knows. They may hold calls.
#[derive(Debug, Serialize)]
pub(crate) struct UnknownRecords {
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) count: usize,
    pub(crate) first_file: String,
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
    pub(crate) models: Vec<proxium_engine::cheaper::Advice>,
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
    pub(crate) by_context: Vec<ContextShare>,
    pub(crate) ceiling: Ceiling,
    pub(crate) autopilot: Start,
    pub(crate) misses: Misses,
    /// For the dearest cause of misses.
    #[serde(skip)]
    pub(crate) remedy: Option<&'static str>,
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
    /// Pauses that something had kept warm already. They are not in `keep_warm`.
    pub(crate) kept_pauses: u64,
    /// For polling in Codex's place.
    pub(crate) waits: f64,
    /// By window.
    pub(crate) window: BTreeMap<u32, WindowForecast>,
}

impl Forecast {
    pub(crate) fn recommended_window(&self) -> Option<(u32, &WindowForecast)> {
        let tokens = recommend(|window| self.window[&window].outlook)?;
        Some((tokens, &self.window[&tokens]))
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct WindowForecast {
    /// Against the runs as they were recorded.
    #[serde(flatten)]
    pub(crate) outlook: Outlook,
    /// Against an agent that compacts by itself at 400k or when idle.
    pub(crate) self_compacting: f64,
    /// Together with cache keeping. The two overlap, so this is less than their sum.
    pub(crate) with_keep_warm: f64,
}

/// The share of the cost that went to calls from this size of context up to the next.
#[derive(Debug, Serialize)]
pub(crate) struct ContextShare {
    pub(crate) from_tokens: u64,
    pub(crate) share: f64,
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
