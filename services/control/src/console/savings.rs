//! The Savings page, and each saver's details.

use askama::Template;
use proxium_engine::savers::{self, AnySaver, EVERY_APP};
use proxium_engine::warm::Lifetime;
use proxium_engine::window::WINDOWS;
use proxium_pages::show::{Breakdown, Count, Dollars, Percent, Share};
use proxium_reports::plan::PairReport;
use proxium_reports::prune::PruneReport;
use proxium_reports::warm::CachingReport;
use proxium_reports::window::in_thousands;
use proxium_reports::{Activity, Autopilot, SettingsRow};
use proxium_store::Period;
use strum::VariantArray;

use super::frame::Frame;
use super::visit::Visit;
use super::{Shown, render};
use crate::operations::autopilot::{ReadAutopilot, Savings};
use crate::operations::caching::ReadCaching;
use crate::operations::plan_reuse::{ReadPlanReuse, Report};
use crate::operations::pruning::ReadPruning;
use crate::operations::window::{self, ReadWindow};

/// The pages that are one click on from Savings, by their savers' names.
pub(super) const DETAILS: [(&str, &str); 5] = [
    ("plan_reuse", "/plan-reuse"),
    ("pruning", "/pruning"),
    ("caching", "/caching"),
    ("window", "/window"),
    ("cheaper_calls", "/cheaper-calls"),
];

/// A control that sets one mode for an app.
pub(super) struct Switch {
    pub(super) operation: String,
    pub(super) label: &'static str,
    pub(super) source: String,
    pub(super) modes: &'static [&'static str],
    pub(super) in_force: String,
    /// The app has no such mode of its own.
    pub(super) follows: bool,
}

impl Savings {
    pub(super) fn switch(&self, saver: &str, source: &str) -> Option<Switch> {
        let saver = savers::named(saver).filter(|saver| !saver.modes.is_empty())?;
        let project = &self.figures.project;
        Some(Switch {
            operation: format!("set_{}", saver.name),
            label: saver.title,
            source: source.to_owned(),
            modes: saver.modes,
            in_force: saver.mode(&project.of_app(source)).to_owned(),
            follows: source != EVERY_APP
                && !project.sources(saver.settings_name).contains(&source.to_owned()),
        })
    }

    fn in_force(&self, saver: &str, source: &str) -> String {
        let settings = self.figures.project.of_app(source);
        savers::named(saver).map(|saver| saver.mode(&settings).to_owned()).unwrap_or_default()
    }

    fn autopilot(&self, source: &str) -> Autopilot {
        Autopilot::of(&self.figures.project.of_app(source))
    }

    /// What a change of the app's autopilot finds.
    fn own_autopilot(&self, source: &str) -> Option<Autopilot> {
        self.figures.settings.iter().find(|row| row.source == source).map(|row| row.settings)
    }

    /// Whether turning the autopilot on would change nothing.
    fn is_all_auto(&self, source: &str) -> bool {
        let settings = self.figures.project.of_app(source);
        proxium_engine::autopilot::savers().all(|saver| saver.is_auto(&settings))
    }
}

#[derive(Template)]
#[template(path = "savings.html")]
struct SavingsPage<'a> {
    frame: Frame<'a>,
    savings: Savings,
}

impl SavingsPage<'_> {
    fn savers() -> &'static [&'static AnySaver] {
        savers::all()
    }

    fn details(saver: &str) -> Option<&'static str> {
        DETAILS.into_iter().find(|(name, _)| *name == saver).map(|(_, path)| path)
    }
}

pub(super) async fn page(visit: Visit) -> Shown {
    render(&SavingsPage {
        savings: visit.read::<ReadAutopilot>(&[]).await?,
        frame: visit.frame().await?,
    })
}

#[derive(Template)]
#[template(path = "plan_reuse.html")]
struct PlanReusePage<'a> {
    frame: Frame<'a>,
    savings: Savings,
    report: Report,
}

impl PlanReusePage<'_> {
    fn has_waiting_pairs(&self) -> bool {
        !self.report.figures.pairs.iter().all(PairReport::can_skip)
    }
}

pub(super) async fn plan_reuse(visit: Visit) -> Shown {
    let report = visit.read::<ReadPlanReuse>(&[]).await?;
    let savings = visit.read::<ReadAutopilot>(&[]).await?;
    render(&PlanReusePage { frame: visit.frame().await?, savings, report })
}

#[derive(Template)]
#[template(path = "pruning.html")]
struct PruningPage<'a> {
    frame: Frame<'a>,
    savings: Savings,
    period: Period,
    pruning: PruneReport,
}

pub(super) async fn pruning(visit: Visit) -> Shown {
    let read = visit.read::<ReadPruning>(&[]).await?;
    let savings = visit.read::<ReadAutopilot>(&[]).await?;
    render(&PruningPage {
        frame: visit.frame().await?,
        savings,
        period: read.period,
        pruning: read.figures,
    })
}

#[derive(Template)]
#[template(path = "caching.html")]
struct CachingPage<'a> {
    frame: Frame<'a>,
    savings: Savings,
    period: Period,
    caching: CachingReport,
}

pub(super) async fn caching(visit: Visit) -> Shown {
    let read = visit.read::<ReadCaching>(&[]).await?;
    let savings = visit.read::<ReadAutopilot>(&[]).await?;
    render(&CachingPage {
        frame: visit.frame().await?,
        savings,
        period: read.period,
        caching: read.figures,
    })
}

#[derive(Template)]
#[template(path = "window.html")]
struct WindowPage<'a> {
    frame: Frame<'a>,
    savings: Savings,
    report: window::Report,
}

pub(super) async fn window(visit: Visit) -> Shown {
    let report = visit.read::<ReadWindow>(&[]).await?;
    let savings = visit.read::<ReadAutopilot>(&[]).await?;
    render(&WindowPage { frame: visit.frame().await?, savings, report })
}
