//! The pruning report.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::advice::{advise, status};
use super::state::Listed;
use super::{Metric, Mode, Settings, State};
use crate::ledger::{Controls, Counts, Coverage, SettingsRow, Status, counted};
use crate::savers::ProjectSettings;
use crate::units::estimate_tokens;

/// Sums are kept in thousandths of an input token.
const THOUSANDTHS: i64 = 1000;

/// One mark, and what came of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct MarkLine {
    pub source: String,
    pub id: String,
    /// The tool that gave the output, and its length. Release 0.1.0 recorded neither.
    #[serde(default)]
    pub tool: Option<String>,
    #[serde(default)]
    pub lines: Option<usize>,
    /// Where a request log has it.
    #[serde(default)]
    pub conversation: Option<String>,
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

impl MarkLine {
    /// One conversation's marks, the newest first.
    pub fn newest_first(mut marks: Vec<Self>) -> Vec<Self> {
        marks.sort_by_key(|mark| std::cmp::Reverse(mark.turn));
        marks
    }

    /// Such as "Read, 240 lines".
    pub fn output(&self) -> String {
        match (&self.tool, self.lines) {
            (Some(tool), Some(lines)) => format!("{tool}, {}", counted(lines as u64, "line")),
            _ => self.id.clone(),
        }
    }
}

/// One call's part in pruning, for people to read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "PruningTrace")]
pub struct Trace {
    /// The outputs that its answer marked.
    pub marked: Vec<String>,
    /// The tokens that its request went without.
    pub removed_tokens: i64,
}

impl Trace {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl State {
    /// Of the call that has just left this state, and these counts.
    pub(crate) fn trace(&self, counts: &Counts) -> Trace {
        let is_new =
            |listed: &&Listed| listed.mark.as_ref().is_some_and(|mark| mark.turn == self.turns);
        let marked = self.outputs.iter().filter(is_new);
        Trace {
            marked: marked
                .map(|listed| format!("{}, {}", listed.tool, counted(listed.lines as u64, "line")))
                .collect(),
            removed_tokens: counts.get(Metric::RemovedTokens),
        }
    }

    pub(crate) fn marks(&self, source: &str) -> Vec<MarkLine> {
        let lines = self.outputs.iter().filter_map(|listed| {
            let mark = listed.mark.as_ref()?;
            Some(MarkLine {
                source: source.to_owned(),
                id: listed.id.clone(),
                tool: Some(listed.tool.clone()).filter(|tool| !tool.is_empty()),
                lines: Some(listed.lines),
                conversation: None,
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
    pub settings: Vec<SettingsRow<Settings>>,
    pub apps: Vec<PruneApp>,
    /// Of the most recent conversations, up to 500 marks. The totals count them all.
    pub marks: Vec<MarkLine>,
    #[serde(flatten)]
    pub totals: PruneTotals,
    /// Where pruning loses money or cannot act, and what to do about it.
    pub advice: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PruneApp {
    pub source: String,
    /// The mode in force: its own, the inherited one or the autopilot's.
    pub mode: Mode,
    #[serde(skip)]
    pub(crate) status: Status,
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
    #[serde(flatten)]
    pub coverage: Coverage,
}

impl PruneTotals {
    /// Positive for a gain. Tokens of models with different prices do not add up, so money decides where there is any.
    pub fn balance(&self) -> f64 {
        self.net_all_in_usd.filter(|usd| *usd != 0.0).unwrap_or(self.net_all_in as f64)
    }
}

impl From<&Counts> for PruneTotals {
    fn from(counts: &Counts) -> Self {
        let saved = counts.get(Metric::Saved) / THOUSANDTHS;
        let [inventory_cost, marks_cost, cache_rewrite_cost, refetch_cost] =
            [Metric::Inventory, Metric::Marks, Metric::Rewrite, Metric::Refetch]
                .map(|cost| counts.get(cost).saturating_add(THOUSANDTHS - 1) / THOUSANDTHS);
        Self {
            calls: counts.get(Metric::Calls),
            bound_calls: counts.get(Metric::BoundCalls),
            tokens_not_sent: counts.get(Metric::RemovedTokens),
            net: saved - inventory_cost,
            net_all_in: saved - inventory_cost - marks_cost - cache_rewrite_cost - refetch_cost,
            net_all_in_usd: counts.usd(counts.money(Metric::Money)),
            coverage: counts.into(),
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
        project: &ProjectSettings,
        sums: &BTreeMap<String, Counts>,
        controls: Controls,
    ) -> Self {
        let mut all = Counts::default();
        sums.values().for_each(|counts| all.merge(counts));
        let app = |(source, counts): (&String, &Counts)| PruneApp {
            source: source.clone(),
            mode: project.of_app(source).prune.mode,
            status: status(source, project.of_app(source), counts, controls),
            totals: counts.into(),
        };
        let apps: Vec<PruneApp> = sums.iter().map(app).collect();

        Self {
            settings: SettingsRow::list(&project.prune),
            advice: sums
                .iter()
                .flat_map(|(app, counts)| advise(app, project.of_app(app), counts, controls))
                .collect(),
            totals: (&all).into(),
            apps,
            marks: Vec::new(),
        }
    }

    /// The newest come first.
    pub fn with_marks(self, mut marks: Vec<MarkLine>) -> Self {
        marks.truncate(Self::MAX_MARKS);
        Self { marks, ..self }
    }
}
