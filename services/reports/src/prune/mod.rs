//! The pruning report.

mod advice;

use proxium_engine::autopilot::Standing;
use proxium_engine::ledger::Counts;
use proxium_engine::prune::{MarkLine, Metric, Mode, Pruning, Settings, THOUSANDTHS};
use schemars::JsonSchema;
use serde::Serialize;

use self::advice::advise;
pub(crate) use self::advice::{status, while_signed};
use crate::app::{App, total_of};
use crate::{Books, Coverage, SettingsRow};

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
    /// The mode in force: its own, or else that of `*`.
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

    pub fn new(books: &Books<'_>) -> Self {
        let apps = books.apps();
        let report = |app: &App<'_>| PruneApp {
            source: app.name.to_owned(),
            mode: app.settings.get::<Settings>().mode,
            totals: (&app.total).into(),
        };
        let running = apps.iter().filter(|app| app.standing::<Pruning>() == Standing::Running);
        Self {
            settings: SettingsRow::list(books.settings),
            apps: apps.iter().map(report).collect(),
            marks: Vec::new(),
            totals: (&total_of(&apps)).into(),
            advice: running.flat_map(advise).collect(),
        }
    }

    /// The newest come first.
    pub fn with_marks(self, mut marks: Vec<MarkLine>) -> Self {
        marks.truncate(Self::MAX_MARKS);
        Self { marks, ..self }
    }
}
