//! The autopilot: its switch, and what each saver is doing.

use proxium_engine::autopilot::{self, AUTO, Settings};
use proxium_engine::ledger::Counts;
use proxium_engine::savers::{ProjectSettings, SaverSettings};
use proxium_engine::units::BasisPoints;
use proxium_pages::show::Dollars;
use proxium_reports::{AllSavers, Autopilot, AutopilotReport};
use proxium_store::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::selection::Selection;
use super::settings_rows::{InForce, Row};
use crate::error::Result;
use crate::operation::{Access, Context, Operation};

/// Read the net of all savers for each app, and what each saver is doing: watching, learning, saving, paused by the loss cap,
/// unable to act or off, with a sentence that says why.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadAutopilot {
    #[serde(flatten)]
    selection: Selection,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Savings {
    project: String,
    #[serde(flatten)]
    pub(crate) period: Period,
    #[serde(flatten)]
    pub(crate) figures: AutopilotReport,
    /// The period of the same length before this one.
    pub(crate) previous: AllSavers,
}

impl Operation for ReadAutopilot {
    const NAME: &'static str = "read_autopilot";
    const ACCESS: Access = Access::READ;
    type Output = Savings;

    async fn run(self, cx: &mut Context<'_>) -> Result<Savings> {
        let (period, figures) = self.selection.report(cx, AutopilotReport::new).await?;
        let mut previous = Counts::default();
        self.selection
            .sums_by_app(period.previous(), cx)
            .await?
            .values()
            .for_each(|counts| previous.merge(counts));
        Ok(Savings {
            project: cx.project.name.clone(),
            period,
            figures,
            previous: (&previous).into(),
        })
    }

    fn summary(Savings { project, period, figures, .. }: &Savings) -> String {
        let totals = &figures.totals;
        format!(
            "Project {project}, {period}: spend {}. Net saving, all in: {}.{}",
            totals.spend_usd.dollars(),
            totals.net_all_in_usd.dollars(),
            totals.coverage.in_words(),
        )
    }
}

/// Set plan reuse, pruning and cache keeping to `auto` together. Each then starts where the app's traffic shows that
/// it could pay, under one cap on their losses. A later choice for one saver holds. Cache keeping holds requests and
/// credentials in memory.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetAutopilot {
    /// An app, or `*` for every app with no setting of its own.
    #[schemars(length(min = 1, max = 64))]
    source: String,
    /// `off` turns off those that are in `auto`. `inherit` clears the three modes and the cap, and no saver's other settings.
    mode: Option<Switch>,
    /// What the savers in `auto` may lose together, in basis points of the app's spend over 30 days. Default: 100.
    max_loss_bp: Option<BasisPoints>,
    /// What they may lose however little the app has spent. Default: 5.
    #[schemars(range(min = 0, max = 1_000_000))]
    allowance_usd: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Switch {
    Off,
    On,
    Inherit,
}

impl SetAutopilot {
    async fn store(&self, row: &Row, cx: &mut Context<'_>) -> Result<()> {
        let was = row.before.of_app(&row.source);
        for saver in autopilot::savers() {
            let mode = match self.mode {
                Some(Switch::On) => Some(AUTO),
                Some(Switch::Off) if saver.is_auto(&was) => Some("off"),
                Some(Switch::Inherit) => None,
                Some(Switch::Off) | None => continue,
            };
            row.set_mode(saver.settings_name, mode, cx).await?;
        }
        let inherits = self.mode == Some(Switch::Inherit);
        if inherits || self.max_loss_bp.is_some() || self.allowance_usd.is_some() {
            let old: Settings = was.get();
            let cap = Settings {
                max_loss_bp: self.max_loss_bp.unwrap_or(old.max_loss_bp),
                allowance_usd: self.allowance_usd.unwrap_or(old.allowance_usd),
            };
            cx.tenant
                .set_settings(&cx.project, Settings::NAME, &row.source, (!inherits).then_some(cap))
                .await?;
        }
        Ok(cx.tenant.delete_unwanted_steps(&cx.project).await?)
    }
}

impl Operation for SetAutopilot {
    const NAME: &'static str = "set_autopilot";
    const ACCESS: Access = Access::REPLACE;
    type Output = InForce<Autopilot>;

    async fn run(self, cx: &mut Context<'_>) -> Result<Self::Output> {
        let row = Row::read(&self.source, cx).await?;
        self.store(&row, cx).await?;

        let after = cx.tenant.all_settings(&cx.project, None).await?;
        let [was, now] =
            [&row.before, &after].map(|project| Autopilot::of(&project.of_app(&row.source)));
        let has_own = |project: &ProjectSettings| Autopilot::sources(project).contains(&row.source);
        cx.changed(
            &row.source,
            has_own(&row.before).then_some(was),
            has_own(&after).then_some(now),
        );
        let savers = Vec::from_iter(autopilot::savers());
        let mut warnings = Vec::new();
        if self.mode != Some(Switch::Inherit) {
            warnings.extend(row.never_seen(cx).await?);
            warnings.extend(self.mode.and_then(|_| row.not_reached(&savers, &after)));
        } else if was.cap != now.cap {
            cx.require_confirmation(format!(
                "This erases the cap that {} has of its own.",
                row.source
            ));
        }
        Ok(InForce {
            inherited: savers
                .iter()
                .all(|saver| !after.has_own_mode(saver.settings_name, &row.source)),
            in_force: now.mode.to_string(),
            keeps_its_mode: self.mode.is_none(),
            source: row.source,
            settings: now,
            warnings,
        })
    }

    fn summary(now: &Self::Output) -> String {
        now.in_words("The autopilot", now.settings.mode)
    }
}
