//! Pruning: its settings and its ledger.

use std::num::NonZeroU32;

use proxium_engine::prune::{Pruning, Settings};
use proxium_engine::savers;
use proxium_pages::show::Dollars;
use proxium_reports::prune::PruneReport;
use proxium_store::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::selection::Selection;
use super::settings_rows::{InForce, Row, Switch, given};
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
        let (period, report) = self.selection.report(cx, PruneReport::new).await?;
        let marks = cx.tenant.marks(&cx.project, self.selection.app()?.as_deref(), period).await?;
        Ok(Ledger { project: cx.project.name.clone(), period, figures: report.with_marks(marks) })
    }

    fn summary(Ledger { project, period, figures }: &Ledger) -> String {
        let totals = &figures.totals;
        let usd = figures.totals.net_all_in_usd.dollars();
        let figure = format!(
            "Project {project}, {period}: pruning left {} tokens out. Net, all in: {} equivalent input tokens ({usd}).{}",
            totals.tokens_not_sent,
            totals.net_all_in,
            totals.coverage.in_words(),
        );
        figures.advice.iter().take(5).fold(figure, |summary, advice| summary + " " + advice)
    }
}

/// Let an app's model drop tool outputs that it has finished with. It pays on long, exploratory runs.
/// What is left out keeps its value, and a new row starts from the `*` row.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct SetPruning {
    /// An app, or `*` for every app with no setting of its own.
    #[schemars(length(min = 1, max = 64))]
    source: String,
    /// `auto` leaves it to the autopilot. `inherit` removes all that the app has of its own.
    mode: Option<Switch>,
    /// Outputs of this many characters or more can be pruned. Default: 2000.
    #[schemars(range(max = 1_000_000_000))]
    min_output_chars: Option<NonZeroU32>,
    /// Also prune conversations with signed thinking, which then lose the thinking after each edit. Default: false.
    /// With `when_cold`, only when their cache has expired anyway.
    drop_thinking: Option<proxium_engine::prune::DropThinking>,
}

impl Operation for SetPruning {
    const NAME: &'static str = "set_pruning";
    const ACCESS: Access = Access::REPLACE;
    type Output = InForce<Settings>;

    async fn run(self, cx: &mut Context<'_>) -> Result<Self::Output> {
        Row::read(&self.source, cx)
            .await?
            .change(savers::of::<Pruning>(), given(&self), cx)
            .await?
            .typed()
    }

    fn summary(now: &Self::Output) -> String {
        now.in_words("Pruning", now.settings.mode)
    }
}
