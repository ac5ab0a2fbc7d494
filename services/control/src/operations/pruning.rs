//! Pruning: its settings and its ledger.

use std::num::NonZeroU32;

use proxium_engine::prune::{Mode, Settings};
use proxium_pages::show::Dollars;
use proxium_reports::prune::PruneReport;
use proxium_store::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::selection::Selection;
use super::settings_rows::{InForce, Row, Switch};
use crate::error::Result;
use crate::operation::{Access, Context, Operation};

/// Read what pruning saved and cost, in equivalent input tokens, with each app's settings and the latest
/// marks. `net_all_in` is the figure to decide by. `advice` says where it loses money.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadPruning {
    #[serde(flatten)]
    pub(super) selection: Selection,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Ledger {
    project: String,
    #[serde(flatten)]
    pub(crate) period: Period,
    #[serde(flatten)]
    pub(crate) figures: PruneReport,
}

impl Operation for ReadPruning {
    const NAME: &'static str = "read_pruning";
    const ACCESS: Access = Access::READ;
    type Output = Ledger;

    async fn run(self, cx: &mut Context<'_>) -> Result<Ledger> {
        let (period, reports) = self.selection.reports(cx).await?;
        let marks = cx.tenant.marks(&cx.project, self.selection.app()?.as_deref(), period).await?;
        Ok(Ledger {
            project: cx.project.name.clone(),
            period,
            figures: reports.pruning.with_marks(marks),
        })
    }

    fn summary(Ledger { project, period, figures }: &Ledger) -> String {
        let totals = &figures.totals;
        let usd = figures.totals.net_all_in_usd.dollars();
        let figure = format!(
            "Project {project}, {period}: pruning saved {} equivalent input tokens. Net {}; net, all in {} ({usd}).{}",
            totals.saved,
            totals.net,
            totals.net_all_in,
            totals.coverage.in_words(),
        );
        figures.advice.iter().take(5).fold(figure, |summary, advice| summary + " " + advice)
    }
}

/// Let an app's model drop tool outputs that it has finished with. It pays on long, exploratory runs.
/// What is left out keeps its value, and a new row starts from the `*` row.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetPruning {
    /// An app, or `*` for every app with no row of its own.
    #[schemars(length(min = 1, max = 64))]
    source: String,
    /// `inherit` removes the row.
    mode: Option<Switch>,
    /// Outputs of this many characters or more can be pruned. Default: 2000.
    #[schemars(range(max = 1_000_000_000))]
    min_output_chars: Option<NonZeroU32>,
    /// Also prune conversations with signed thinking, which then lose the thinking after each edit. Default: false.
    drop_thinking: Option<bool>,
}

impl SetPruning {
    fn applied_to(&self, old: Settings) -> Option<Settings> {
        Some(Settings {
            mode: self.mode.map_or(Some(old.mode), |switch| switch.choose(Mode::Off, Mode::On))?,
            min_output_chars: self.min_output_chars.unwrap_or(old.min_output_chars),
            drop_thinking: self.drop_thinking.unwrap_or(old.drop_thinking),
        })
    }
}

impl Operation for SetPruning {
    const NAME: &'static str = "set_pruning";
    const ACCESS: Access = Access::REPLACE;
    type Output = InForce<Settings>;

    async fn run(self, cx: &mut Context<'_>) -> Result<Self::Output> {
        let row = Row::read(&self.source, cx).await?;
        let after = self.applied_to(row.in_force());
        row.change_to(after, cx).await
    }

    fn summary(now: &Self::Output) -> String {
        now.in_words("Pruning", now.settings.mode)
    }
}
