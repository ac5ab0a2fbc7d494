//! The pages that say where the money went, and their exports.

use std::collections::BTreeMap;

use askama::Template;
use axum::http::header;
use axum::response::IntoResponse;
use proxium_engine::savers::{Saver, plan, prune, warm};
use proxium_pages::chart::Chart;
use proxium_pages::show::{Count, Dollars};
use proxium_store::{Group, Period};

use super::frame::Frame;
use super::visit::Visit;
use super::{Shown, render};
use crate::error::Result;

use crate::operations::overview::{self, Overview, ReadOverview};
use crate::operations::spend::{Figures, NOT_RECORDED, ReadSpend, Spend};

const GROUPS: [Group; 6] =
    [Group::Project, Group::App, Group::Model, Group::Key, Group::Person, Group::Day];
/// The export has the rest.
const MAX_SHOWN_ROWS: usize = 400;

/// It covers all projects, unless the address says `within=project`.
async fn spend_by(visit: &Visit, groups: &str) -> Result<Spend> {
    let ignored: &[&str] = if visit.parameter("within") == "project" {
        &["source", "group_by"]
    } else {
        &["source", "group_by", "project"]
    };
    visit.read_without::<ReadSpend>(ignored, &[("group_by", groups)]).await
}

/// `spend` is by time, and by the group that the chart is to be stacked by.
fn chart(title: &str, spend: &Spend, figure: fn(&Figures) -> Option<f64>) -> Chart {
    let bars: Vec<_> = spend.period.bars().collect();
    let places: BTreeMap<String, usize> =
        bars.iter().map(|start| start.to_rfc3339()).zip(0..).collect();
    let stacked_by = spend.group_by.iter().find(|group| ![Group::Day, Group::Time].contains(group));
    let mut series: BTreeMap<String, Vec<f64>> = BTreeMap::new();
    for row in &spend.rows {
        let name = stacked_by.map_or("all", |group| shown_name(row.name(group)));
        if let Some(place) = places.get(row.name(&Group::Time)) {
            series.entry(name.to_owned()).or_insert_with(|| vec![0.0; bars.len()])[*place] +=
                figure(&row.figures).unwrap_or(0.0);
        }
    }
    Chart::stacked(
        title,
        bars.into_iter().map(|start| spend.period.bar_label(start)).collect(),
        series,
    )
}

fn shown_name(name: &str) -> &str {
    if name.is_empty() { "none" } else { name }
}

#[derive(Template)]
#[template(path = "spend.html")]
struct Page<'a> {
    frame: Frame<'a>,
    spend: Spend,
    charts: [Chart; 2],
}

pub(super) async fn page(visit: Visit) -> Shown {
    let first = Some(visit.parameter("by")).filter(|group| !group.is_empty()).unwrap_or("app");
    let spend = spend_by(&visit, &format!("{first},{}", visit.parameter("then"))).await?;
    let stacked_by =
        spend.group_by.iter().find(|group| **group != Group::Day).unwrap_or(&Group::Day);
    let over_time = spend_by(&visit, &format!("{stacked_by},time")).await?;
    let charts = [
        chart("Spend", &over_time, |figures| figures.spend_usd),
        chart("Net saving, all in", &over_time, |figures| figures.net_all_in_usd),
    ];
    render(&Page { frame: visit.frame().await?, spend, charts })
}

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage<'a> {
    frame: Frame<'a>,
    overview: Overview,
    apps: Spend,
    charts: [Chart; 2],
}

pub(super) async fn overview(visit: Visit) -> Shown {
    let overview = visit.read::<ReadOverview>(&[]).await?;
    let of_saver = |title: &str, net: fn(&overview::Figures) -> Option<f64>| {
        (
            title.to_owned(),
            overview.series.iter().map(|point| net(&point.figures).unwrap_or(0.0)).collect(),
        )
    };
    let nets = [
        of_saver(plan::PlanReuse::TITLE, |figures| figures.plan_reuse_net_all_in_usd),
        of_saver(prune::Pruning::TITLE, |figures| figures.pruning_net_all_in_usd),
        of_saver(warm::CacheKeeping::TITLE, |figures| figures.caching_net_all_in_usd),
    ];
    let labels =
        overview.series.iter().map(|point| overview.period.bar_label(point.start)).collect();
    let charts = [
        Chart::stacked("Net saving, all in", labels, nets.into()),
        chart("Spend", &spend_by(&visit, "app,time").await?, |figures| figures.spend_usd),
    ];
    let apps = spend_by(&visit, "project,app").await?;
    render(&OverviewPage { frame: visit.frame().await?, overview, apps, charts })
}

/// Every group at once, so that a spreadsheet can make any of the page's tables.
pub(super) async fn csv(visit: Visit) -> Shown {
    // Refuses a project that is not there, as the page does.
    visit.frame().await?;
    let spend = spend_by(&visit, &GROUPS.map(|group| group.to_string()).join(",")).await?;
    download(spend.period, spend.to_csv(true)?)
}

fn download(period: Period, csv: String) -> Shown {
    let disposition =
        format!("attachment; filename=proxium-spend-{}-to-{}.csv", period.from, period.to);
    Ok((
        [
            (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
            (header::CONTENT_DISPOSITION, &disposition),
        ],
        csv,
    )
        .into_response())
}
