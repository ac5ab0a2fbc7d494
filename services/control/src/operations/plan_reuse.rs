//! Plan reuse: its settings, its gates and its report.

use std::num::NonZeroU32;

use proxium_engine::plan::{Pair, PlanReuse, Settings};
use proxium_engine::savers::{self, ProjectSettings};
use proxium_engine::units::BasisPoints;
use proxium_pages::show::Dollars;
use proxium_reports::plan::PlanReport;
use proxium_store::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::selection::Selection;
use super::settings_rows::{InForce, Row, given};
use super::{app, not_found};
use crate::error::Result;
use crate::operation::{Access, Context, Operation};

/// Read what plan reuse saved, net of its costs, with each app's settings and each pair's gate.
/// `net_all_in` is the cautious figure: decide by that one. `advice` says what to do next.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadPlanReuse {
    #[serde(flatten)]
    pub(super) selection: Selection,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Report {
    pub(crate) project: String,
    #[serde(flatten)]
    pub(crate) period: Period,
    pub(crate) instruction_version: u32,
    pub(crate) recorded_steps: i64,
    #[serde(flatten)]
    pub(crate) figures: PlanReport,
}

impl Operation for ReadPlanReuse {
    const NAME: &'static str = "read_plan_reuse";
    const ACCESS: Access = Access::READ;
    type Output = Report;

    async fn run(self, cx: &mut Context<'_>) -> Result<Report> {
        let (period, figures) = self.selection.report(cx, PlanReport::new).await?;
        Ok(Report {
            project: cx.project.name.clone(),
            period,
            instruction_version: cx.project.instruction.version,
            recorded_steps: cx
                .tenant
                .count_recorded_steps(&cx.project, self.selection.app()?.as_deref())
                .await?,
            figures,
        })
    }

    fn summary(report: &Report) -> String {
        let totals = &report.figures.totals;
        let figures = format!(
            "Project {}, {}: {} skips with {} regrets, and {} matches in {} samples. Net, all in: {}.{}",
            report.project,
            report.period,
            totals.skips,
            totals.regrets,
            totals.matches,
            totals.samples,
            totals.net_all_in.usd.dollars(),
            totals.coverage.in_words(),
        );
        report.figures.advice.iter().take(5).fold(figures, |summary, advice| summary + " " + advice)
    }
}

/// Set an app's plan reuse mode and thresholds. `shadow` only measures, and `skip`
/// answers planned reads without the model, for pairs whose gate is open. What is left out keeps its
/// value, and a new row starts from the `*` row.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct SetPlanReuse {
    /// An app, or `*` for every app with no setting of its own.
    #[schemars(length(min = 1, max = 64))]
    source: String,
    /// `auto` leaves it to the autopilot. `inherit` removes all that the app has of its own.
    mode: Option<ModeChange>,
    /// Samples before a pair's gate can open. Default: 500.
    #[schemars(range(max = 1_000_000_000))]
    min_samples: Option<NonZeroU32>,
    /// The share of samples that must match, in basis points. Default: 9900.
    min_precision_bp: Option<BasisPoints>,
    /// The share of the regret window that may be regrets, in basis points. Default: 100.
    max_regret_bp: Option<BasisPoints>,
    /// How many of the latest skips are watched for regrets. Default: 200.
    #[schemars(range(max = 1_000_000))]
    regret_window: Option<NonZeroU32>,
    /// The share of answers that must hold a usable plan, in basis points; 0 always asks. Default: 2000.
    min_fill_bp: Option<BasisPoints>,
    /// The answers that this share is taken over. Default: 50.
    #[schemars(range(max = 1_000_000_000))]
    fill_window: Option<NonZeroU32>,
    /// Answers until a model that wrote too few plans is asked again. Default: 500.
    #[schemars(range(max = 1_000_000_000))]
    fill_retry: Option<NonZeroU32>,
    /// Also plan proven shell reads, groups of reads, and arguments from the result. Codex needs it. A change resets the gates. Default: false.
    wide: Option<bool>,
    /// Show the model its earlier plans, which costs input and sways its samples. A change resets the gates. Default: false.
    keep_plans: Option<bool>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ModeChange {
    Off,
    Shadow,
    Skip,
    Auto,
    Inherit,
}

impl Operation for SetPlanReuse {
    const NAME: &'static str = "set_plan_reuse";
    const ACCESS: Access = Access::REPLACE;
    type Output = InForce<Settings>;

    async fn run(self, cx: &mut Context<'_>) -> Result<Self::Output> {
        let row = Row::read(&self.source, cx).await?;
        let in_force = row.change(savers::of::<PlanReuse>(), given(&self), cx).await?;
        cx.tenant.delete_unwanted_steps(&cx.project).await?;

        let after = cx.tenant.all_settings(&cx.project, None).await?;
        let mut apps_reset = Vec::new();
        for app in cx.tenant.apps(&cx.project, None).await?.into_keys() {
            let style = |project: &ProjectSettings| project.of_app(&app).get::<Settings>().style();
            if style(&after) != style(&row.before)
                && cx.tenant.reset_gates(&cx.project, Some(&app), None).await? > 0
            {
                apps_reset.push(app);
            }
        }
        match &apps_reset[..] {
            [] => {}
            [app] => cx.require_confirmation(format!(
                "This resets the gates of {app}, with all their samples."
            )),
            apps => cx.require_confirmation(format!(
                "This resets the gates of {} apps, with all their samples.",
                apps.len()
            )),
        }
        in_force.typed()
    }

    fn summary(now: &Self::Output) -> String {
        now.in_words("Plan reuse", now.settings.mode)
    }
}

/// Send a pair back to shadow with no samples; with no `pair`, all of the app's pairs and fill gates.
/// Past savings stay in the report.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ResetPlanGates {
    /// An app, or `*` for all.
    #[schemars(length(min = 1, max = 64))]
    source: String,
    /// As the report spells it, such as `read|contains`.
    #[schemars(length(min = 1, max = 256))]
    pair: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Reset {
    gates_reset: usize,
}

impl Operation for ResetPlanGates {
    const NAME: &'static str = "reset_plan_gates";
    const ACCESS: Access = Access::REPLACE;
    type Output = Reset;

    async fn run(self, cx: &mut Context<'_>) -> Result<Reset> {
        let source = app(Some(&self.source))?;
        let pair = self.pair.map(Pair);
        let before = cx.tenant.apps(&cx.project, source.as_deref()).await?;
        let gates_reset =
            cx.tenant.reset_gates(&cx.project, source.as_deref(), pair.as_ref()).await?;
        if gates_reset == 0 && pair.is_some() {
            return Err(not_found("gate of this app", "pair"));
        }
        let after = cx.tenant.apps(&cx.project, source.as_deref()).await?;
        cx.changed(source.as_deref().unwrap_or("*"), before, after);
        Ok(Reset { gates_reset })
    }

    fn summary(reset: &Reset) -> String {
        format!("Gates reset: {}.", reset.gates_reset)
    }
}
