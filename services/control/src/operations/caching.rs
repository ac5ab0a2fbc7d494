//! Cache keeping: its settings, and the report on the prompt cache.

use proxium_engine::savers;
use proxium_engine::warm::{CacheKeeping, Lifetime, Settings};
use proxium_pages::show::Dollars;
use proxium_reports::warm::CachingReport;
use proxium_store::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::selection::Selection;
use super::settings_rows::{InForce, Row, Switch, given};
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
        let (period, figures) = self.selection.report(cx, CachingReport::new).await?;
        Ok(Caching { project: cx.project.name.clone(), period, figures })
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

/// Keep an app's prompt cache through pauses, with a longer lifetime or pings. A pod then holds each conversation's last request and its credential
/// in memory, and pings the provider with them. What is left out keeps its value, and a new row starts from the `*` row.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct SetCaching {
    /// An app, or `*` for every app with no setting of its own.
    #[schemars(length(min = 1, max = 64))]
    source: String,
    /// `auto` leaves it to the autopilot. `inherit` removes all that the app has of its own.
    mode: Option<Switch>,
    /// The most pings in one pause. Default: learned from the app's pauses.
    #[schemars(range(max = 100))]
    pings: Option<u8>,
    /// Goes back to the learned number, unless `pings` is given.
    learn: Option<bool>,
    /// `learn` asks for a cache of 1 hour where the app's pauses show that it pays. `agent` leaves its marks alone, and `1h` always asks. Default: learn.
    lifetime: Option<Lifetime>,
}

impl Operation for SetCaching {
    const NAME: &'static str = "set_caching";
    const ACCESS: Access = Access::REPLACE;
    type Output = InForce<Settings>;

    async fn run(self, cx: &mut Context<'_>) -> Result<Self::Output> {
        let mut changes = given(&self);
        if changes.shift_remove("learn").is_some_and(|learn| learn == true) {
            changes.entry("pings").or_insert(Value::Null);
        }
        Row::read(&self.source, cx)
            .await?
            .change(savers::of::<CacheKeeping>(), changes, cx)
            .await?
            .typed()
    }

    fn summary(now: &Self::Output) -> String {
        now.in_words("Cache keeping", now.settings.mode)
    }
}
