//! The pages that say what was spent and saved.

use askama::Template;
use axum::http::header;
use axum::response::IntoResponse;
use proxium_engine::ledger::SettingsRow;
use proxium_engine::plan::{Mode, PairReport, Settings};
use proxium_engine::prune::{self, PruneReport};
use proxium_engine::warm::{self, CachingReport};
use proxium_pages::show::{Breakdown, Count, Dollars, Moment, Percent};
use proxium_store::{RequestOutcome, Window};
use strum::VariantArray;

use super::chart::Chart;
use super::visit::{Frame, Visit};
use super::{Shown, render};
use crate::operations::caching::ReadCaching;
use crate::operations::export::ExportReport;
use crate::operations::overview::{Overview, ReadOverview};
use crate::operations::plan_reuse::{ReadPlanReuse, Report};
use crate::operations::pruning::ReadPruning;
use crate::operations::requests::{ListRequests, Requests};

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage<'a> {
    frame: Frame<'a>,
    overview: Overview,
    charts: [Chart; 2],
}

pub(super) async fn overview(visit: Visit) -> Shown {
    let overview = visit.read::<ReadOverview>(&[]).await?;
    let charts = [
        Chart::new("Net saving, all in", &overview, |figures| figures.net_all_in_usd),
        Chart::new("Spend", &overview, |figures| figures.spend_usd),
    ];
    render(&OverviewPage { frame: visit.frame().await?, overview, charts })
}

#[derive(Template)]
#[template(path = "requests.html")]
struct RequestsPage<'a> {
    frame: Frame<'a>,
    report: Report,
    pruning: PruneReport,
    page: Requests,
}

pub(super) async fn requests(visit: Visit) -> Shown {
    let (report, pruning, page) = tokio::try_join!(
        visit.read::<ReadPlanReuse>(&[]),
        visit.read::<ReadPruning>(&[]),
        visit.read::<ListRequests>(&[("limit", "25")])
    )?;
    render(&RequestsPage { frame: visit.frame().await?, report, pruning: pruning.figures, page })
}

#[derive(Template)]
#[template(path = "plan_reuse.html")]
struct PlanReusePage<'a> {
    frame: Frame<'a>,
    report: Report,
}

pub(super) async fn plan_reuse(visit: Visit) -> Shown {
    render(&PlanReusePage { frame: visit.frame().await?, report: visit.read::<ReadPlanReuse>(&[]).await? })
}

#[derive(Template)]
#[template(path = "caching.html")]
struct CachingPage<'a> {
    frame: Frame<'a>,
    window: Window,
    caching: CachingReport,
}

pub(super) async fn caching(visit: Visit) -> Shown {
    let read = visit.read::<ReadCaching>(&[]).await?;
    render(&CachingPage { frame: visit.frame().await?, window: read.window, caching: read.figures })
}

pub(super) async fn csv(visit: Visit) -> Shown {
    let export = visit.read::<ExportReport>(&[]).await?;
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=proxium-report.csv"),
    ];
    Ok((headers, export.csv).into_response())
}

impl Report {
    fn own_row(&self, source: &str) -> Option<Settings> {
        SettingsRow::own_row(&self.figures.settings, source)
    }

    fn in_force(&self, source: &str) -> Settings {
        SettingsRow::in_force(&self.figures.settings, source)
    }

    fn has_waiting_pairs(&self) -> bool {
        !self.figures.pairs.iter().all(PairReport::can_skip)
    }

    /// Why this pair is where it is, in a few words.
    fn standing(&self, pair: &PairReport) -> String {
        let settings = self.in_force(&pair.source);
        match (pair.samples_needed, pair.opens_in_seconds) {
            _ if pair.never_skips => "Not a read, so it is only measured".to_owned(),
            _ if pair.can_skip() && settings.mode != Mode::Skip => "Ready: set the app to skip".to_owned(),
            _ if pair.can_skip() => {
                format!("Regrets: {} in its last {} skips", pair.recent_regrets, pair.recent_skips)
            }
            _ if settings.mode == Mode::Off => "The app is off, so no samples arrive".to_owned(),
            (None, _) => format!("Precision is under {}", settings.min_precision_bp.percent()),
            (Some(needed), Some(seconds)) => {
                format!("{} more samples, about {} at this rate", needed.grouped(), seconds.as_seconds())
            }
            (Some(needed), None) => format!("{} more samples; none came in this window", needed.grouped()),
        }
    }
}
