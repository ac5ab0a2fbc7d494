//! The pages that say where the money went, and their exports.

use std::collections::BTreeMap;

use askama::Template;
use axum::http::header;
use axum::response::{IntoResponse, Redirect};
use proxium_engine::savers::{Saver, plan, prune, warm};
use proxium_pages::chart::Chart;
use proxium_pages::show::{Count, Dollars};
use proxium_store::Group;

use super::frame::Frame;
use super::visit::Visit;
use super::{Shown, render};
use crate::error::Result;
use crate::export;
use crate::operations::overview::{self, Overview, ReadOverview};
use crate::operations::spend::{Figures, NOT_RECORDED, ReadSpend, Spend};
use crate::turns::Work;

const GROUPS: [Group; 8] = [
    Group::Project,
    Group::App,
    Group::Model,
    Group::Key,
    Group::Person,
    Group::Team,
    Group::Repository,
    Group::Day,
];
/// The export has the rest.
pub(super) const MAX_SHOWN_ROWS: usize = 400;

/// The pages cover all projects, unless the address says `within=project`.
fn ignored(visit: &Visit) -> &'static [&'static str] {
    if visit.parameter("within") == "project" {
        &["source", "group_by"]
    } else {
        &["source", "group_by", "project"]
    }
}

async fn spend_by(visit: &Visit, groups: &str) -> Result<Spend> {
    visit.read_without::<ReadSpend>(ignored(visit), &[("group_by", groups)]).await
}

/// The first few models that had no price, each after its project.
async fn unpriced_models(visit: &Visit, unpriced_requests: i64) -> Result<Vec<(String, String)>> {
    const MOST: usize = 5;
    if unpriced_requests == 0 {
        return Ok(Vec::new());
    }
    let mut rows = spend_by(visit, "project,model").await?.rows;
    rows.retain(|row| {
        row.figures.unpriced_requests > 0 && !["", NOT_RECORDED].contains(&row.name(&Group::Model))
    });
    let names = rows
        .iter()
        .map(|row| (row.name(&Group::Project).to_owned(), row.name(&Group::Model).to_owned()));
    Ok(names.take(MOST).collect())
}

/// `spend` is by time, and by the group that the chart is to be stacked by.
fn chart(
    title: &str,
    spend: &Spend,
    figure: fn(&Figures) -> Option<f64>,
    like: Option<&Chart>,
) -> Chart {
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
    let labels = bars.into_iter().map(|start| spend.period.bar_label(start)).collect();
    match like {
        Some(other) => other.alike(title, labels, series),
        None => Chart::stacked(title, labels, series),
    }
}

pub(super) fn shown_name(name: &str) -> &str {
    if name.is_empty() { "none" } else { name }
}

#[derive(Template)]
#[template(path = "spend.html")]
struct Page<'a> {
    frame: Frame<'a>,
    spend: Spend,
    charts: [Chart; 2],
    unpriced: Vec<(String, String)>,
}

pub(super) async fn page(visit: Visit) -> Shown {
    let first = Some(visit.parameter("by")).filter(|group| !group.is_empty()).unwrap_or("app");
    let spend = spend_by(&visit, &format!("{first},{}", visit.parameter("then"))).await?;
    let stacked_by =
        spend.group_by.iter().find(|group| **group != Group::Day).unwrap_or(&Group::Day);
    let over_time = spend_by(&visit, &format!("{stacked_by},time")).await?;
    let spent = chart("Spend", &over_time, |figures| figures.spend_usd, None);
    let saved = chart("Net saving", &over_time, |figures| figures.net_all_in_usd, Some(&spent));
    let unpriced = unpriced_models(&visit, spend.total.figures.unpriced_requests).await?;
    render(&Page { frame: visit.frame().await?, spend, charts: [spent, saved], unpriced })
}

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage<'a> {
    frame: Frame<'a>,
    overview: Overview,
    apps: Spend,
    charts: [Chart; 2],
    unpriced: Vec<(String, String)>,
}

pub(super) async fn overview(visit: Visit) -> Shown {
    if visit.who.only_person().is_some() {
        return Ok(Redirect::to(&visit.frame().await?.to("/me")).into_response());
    }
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
        of_saver("Trades", |figures| figures.trades_net_all_in_usd),
    ];
    let labels =
        overview.series.iter().map(|point| overview.period.bar_label(point.start)).collect();
    let charts = [
        Chart::stacked("Net saving", labels, nets.into()),
        chart("Spend", &spend_by(&visit, "app,time").await?, |figures| figures.spend_usd, None),
    ];
    let apps = spend_by(&visit, "project,app").await?;
    let unpriced = unpriced_models(&visit, overview.total.coverage.unpriced_requests).await?;
    render(&OverviewPage { frame: visit.frame().await?, overview, apps, charts, unpriced })
}

/// By the groups that the address names. With none, by the six that most tables are made from.
pub(super) async fn csv(visit: Visit) -> Shown {
    // Refuses a project that is not there, as the page does.
    visit.frame().await?;
    let groups = match visit.parameter("by") {
        "" => "project,app,model,key,person,day".to_owned(),
        first => format!("{first},{}", visit.parameter("then")),
    };
    let turn = visit.control.turns.take(visit.who.org, Work::Export).await?;
    let spend = visit.read_strictly::<ReadSpend>(ignored(&visit), &[("group_by", &groups)]).await?;
    let disposition = format!(
        "attachment; filename=proxium-spend-{}-to-{}.csv",
        spend.period.from, spend.period.to
    );
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, &disposition),
    ];
    Ok((headers, export::stream(turn, move |out| spend.write_csv(out, true))).into_response())
}
