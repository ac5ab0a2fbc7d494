//! Cache keeping: its settings, and the report on the prompt cache.

use proxium_engine::warm::{Mode, Settings};
use proxium_pages::show::Dollars;
use proxium_reports::warm::CachingReport;
use proxium_store::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::selection::Selection;
use super::settings_rows::{InForce, Row, Switch};
use crate::error::Result;
use crate::operation::{Access, Context, Operation};

/// Read why calls missed the prompt cache and what that cost, and what cache keeping saved, net of its pings.
/// For an app that has it off, `forecast_usd` is what it would have saved.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadCaching {
    #[serde(flatten)]
    pub(super) selection: Selection,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Caching {
    project: String,
    #[serde(flatten)]
    pub(crate) period: Period,
    #[serde(flatten)]
    pub(crate) figures: CachingReport,
}

impl Operation for ReadCaching {
    const NAME: &'static str = "read_caching";
    const ACCESS: Access = Access::READ;
    type Output = Caching;

    async fn run(self, cx: &mut Context<'_>) -> Result<Caching> {
        let (period, reports) = self.selection.reports(cx).await?;
        Ok(Caching { project: cx.project.name.clone(), period, figures: reports.caching })
    }

    fn summary(Caching { project, period, figures }: &Caching) -> String {
        let totals = &figures.totals;
        let figure = format!(
            "Project {project}, {period}: cache misses cost {}. Pings: {}. Pauses kept: {}. Net, all in: {}.{}",
            totals.misses.usd().dollars(),
            totals.pings.count,
            totals.kept.count,
            totals.net_all_in_usd.dollars(),
            totals.coverage.in_words(),
        );
        figures.advice.iter().take(5).fold(figure, |summary, advice| summary + " " + advice)
    }
}

/// Keep an app's prompt cache through pauses. A pod then holds each conversation's last request and its credential
/// in memory, and pings the provider with them. What is left out keeps its value, and a new row starts from the `*` row.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetCaching {
    /// An app, or `*` for every app with no row of its own.
    #[schemars(length(min = 1, max = 64))]
    source: String,
    /// `inherit` removes the row.
    mode: Option<Switch>,
    /// The most pings in one pause. Default: learned from the app's pauses.
    #[schemars(range(max = 100))]
    pings: Option<u8>,
    /// Goes back to the learned number, unless `pings` is given.
    learn: Option<bool>,
}

impl SetCaching {
    fn applied_to(&self, old: Settings) -> Option<Settings> {
        Some(Settings {
            mode: self.mode.map_or(Some(old.mode), |switch| switch.choose(Mode::Off, Mode::On))?,
            pings: self.pings.or(old.pings.filter(|_| self.learn != Some(true))),
        })
    }
}

impl Operation for SetCaching {
    const NAME: &'static str = "set_caching";
    const ACCESS: Access = Access::REPLACE;
    type Output = InForce<Settings>;

    async fn run(self, cx: &mut Context<'_>) -> Result<Self::Output> {
        let row = Row::read(&self.source, cx).await?;
        let after = self.applied_to(row.in_force());
        row.change_to(after, cx).await
    }

    fn summary(now: &Self::Output) -> String {
        now.in_words("Cache keeping", now.settings.mode)
    }
}
