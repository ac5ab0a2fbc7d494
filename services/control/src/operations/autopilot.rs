//! The autopilot: its switch, and what each saver is doing.

use proxium_engine::autopilot::{Mode, Settings};
use proxium_engine::units::BasisPoints;
use proxium_pages::show::Dollars;
use proxium_reports::AutopilotReport;
use proxium_store::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::selection::Selection;
use super::settings_rows::{InForce, Row, Switch};
use crate::error::Result;
use crate::operation::{Access, Context, Operation};

/// Read the net of all savers for each app, and what each saver is doing: saving, learning, paused by the loss cap,
/// unable to act or off, with a sentence that says why.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadAutopilot {
    #[serde(flatten)]
    selection: Selection,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Autopilot {
    project: String,
    #[serde(flatten)]
    pub(crate) period: Period,
    #[serde(flatten)]
    pub(crate) figures: AutopilotReport,
}

impl Operation for ReadAutopilot {
    const NAME: &'static str = "read_autopilot";
    const ACCESS: Access = Access::READ;
    type Output = Autopilot;

    async fn run(self, cx: &mut Context<'_>) -> Result<Autopilot> {
        let (period, reports) = self.selection.reports(cx).await?;
        Ok(Autopilot { project: cx.project.name.clone(), period, figures: reports.autopilot })
    }

    fn summary(Autopilot { project, period, figures }: &Autopilot) -> String {
        let totals = &figures.totals;
        format!(
            "Project {project}, {period}: spend {}. Net saving, all in: {}.{}",
            totals.spend_usd.dollars(),
            totals.net_all_in_usd.dollars(),
            totals.coverage.in_words(),
        )
    }
}

/// Turn on every saver that can act on an app, each with a cap on what it may lose. While this is on, it takes the
/// place of the app's own modes, which stay stored. Cache keeping then holds requests and credentials in memory.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetAutopilot {
    /// An app, or `*` for every app with no row of its own.
    #[schemars(length(min = 1, max = 64))]
    source: String,
    /// `inherit` removes the row.
    mode: Option<Switch>,
    /// What each saver may lose, in basis points of the app's spend over 30 days. Default: 100.
    max_loss_bp: Option<BasisPoints>,
}

impl SetAutopilot {
    fn applied_to(&self, old: Settings) -> Option<Settings> {
        Some(Settings {
            mode: self.mode.map_or(Some(old.mode), |switch| switch.choose(Mode::Off, Mode::On))?,
            max_loss_bp: self.max_loss_bp.unwrap_or(old.max_loss_bp),
        })
    }
}

impl Operation for SetAutopilot {
    const NAME: &'static str = "set_autopilot";
    const ACCESS: Access = Access::REPLACE;
    type Output = InForce<Settings>;

    async fn run(self, cx: &mut Context<'_>) -> Result<Self::Output> {
        let row = Row::read(&self.source, cx).await?;
        let after = self.applied_to(row.in_force());
        let in_force = row.change_to(after, cx).await?;
        cx.tenant.delete_unwanted_steps(&cx.project).await?;
        Ok(in_force)
    }

    fn summary(now: &Self::Output) -> String {
        now.in_words("The autopilot", now.settings.mode)
    }
}
