//! A page for each saver, and one for the autopilot.

use askama::Template;
use axum::routing::{MethodRouter, get};
use proxium_engine::{autopilot, plan, prune, warm};
use proxium_pages::show::{Breakdown, Count, Dollars, Percent};
use proxium_reports::plan::PairReport;
use proxium_reports::prune::PruneReport;
use proxium_reports::warm::CachingReport;
use proxium_reports::{Activity, AutopilotReport, SettingsRow};
use proxium_store::Period;
use strum::VariantArray;

use super::frame::Frame;
use super::visit::Visit;
use super::{Shown, render};
use crate::Control;
use crate::error::Result;
use crate::operations::autopilot::ReadAutopilot;
use crate::operations::caching::ReadCaching;
use crate::operations::plan_reuse::{ReadPlanReuse, Report};
use crate::operations::pruning::ReadPruning;

pub(super) struct SaverPage {
    pub(super) path: &'static str,
    pub(super) title: &'static str,
    pub(super) route: fn() -> MethodRouter<Control>,
}

/// In the order of the menu.
pub(super) const SAVER_PAGES: &[SaverPage] = &[
    SaverPage { path: "/plan-reuse", title: "Plan reuse", route: || get(plan_reuse) },
    SaverPage { path: "/pruning", title: "Pruning", route: || get(pruning) },
    SaverPage { path: "/caching", title: "Caching", route: || get(caching) },
];

/// Every page with a saver's switches shows where the autopilot has taken their place.
pub(super) struct Steering(pub(super) Vec<SettingsRow<autopilot::Settings>>);

impl Steering {
    async fn of(visit: &Visit) -> Result<Self> {
        Ok(Self(visit.read::<ReadAutopilot>(&[]).await?.figures.settings))
    }

    pub(super) fn steers(&self, source: &str) -> bool {
        SettingsRow::in_force(&self.0, source).is_on()
    }
}

#[derive(Template)]
#[template(path = "autopilot.html")]
struct AutopilotPage<'a> {
    frame: Frame<'a>,
    period: Period,
    report: AutopilotReport,
}

pub(super) async fn autopilot(visit: Visit) -> Shown {
    let read = visit.read::<ReadAutopilot>(&[]).await?;
    render(&AutopilotPage {
        frame: visit.frame().await?,
        period: read.period,
        report: read.figures,
    })
}

#[derive(Template)]
#[template(path = "plan_reuse.html")]
struct PlanReusePage<'a> {
    frame: Frame<'a>,
    steering: Steering,
    report: Report,
}

impl PlanReusePage<'_> {
    fn has_waiting_pairs(&self) -> bool {
        !self.report.figures.pairs.iter().all(PairReport::can_skip)
    }
}

async fn plan_reuse(visit: Visit) -> Shown {
    let report = visit.read::<ReadPlanReuse>(&[]).await?;
    render(&PlanReusePage {
        frame: visit.frame().await?,
        steering: Steering::of(&visit).await?,
        report,
    })
}

#[derive(Template)]
#[template(path = "pruning.html")]
struct PruningPage<'a> {
    frame: Frame<'a>,
    steering: Steering,
    period: Period,
    pruning: PruneReport,
}

async fn pruning(visit: Visit) -> Shown {
    let read = visit.read::<ReadPruning>(&[]).await?;
    let steering = Steering::of(&visit).await?;
    render(&PruningPage {
        frame: visit.frame().await?,
        steering,
        period: read.period,
        pruning: read.figures,
    })
}

#[derive(Template)]
#[template(path = "caching.html")]
struct CachingPage<'a> {
    frame: Frame<'a>,
    steering: Steering,
    period: Period,
    caching: CachingReport,
}

async fn caching(visit: Visit) -> Shown {
    let read = visit.read::<ReadCaching>(&[]).await?;
    let steering = Steering::of(&visit).await?;
    render(&CachingPage {
        frame: visit.frame().await?,
        steering,
        period: read.period,
        caching: read.figures,
    })
}
