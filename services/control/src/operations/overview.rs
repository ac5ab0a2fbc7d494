//! Net savings per project, and over time.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, Utc};
use proxium_engine::ledger::{Counts, Metric, Scope};
use proxium_engine::savers::{self, plan, prune, warm};
use proxium_pages::show::{Count, Dollars};
use proxium_reports::Coverage;
use proxium_store::{Period, ProjectId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::selection::When;
use crate::error::Result;
use crate::operation::{Access, Context, Interface, Operation};

/// Read spend and net savings for every project that the token can see, and their sum over time.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadOverview {
    #[serde(flatten)]
    when: When,
    /// Which points of the series to return: `active` leaves out those with no requests. Default: all, and over MCP `active`.
    series: Option<Points>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Points {
    All,
    Active,
    None,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Overview {
    #[serde(flatten)]
    pub(crate) period: Period,
    pub(crate) total: Figures,
    pub(crate) projects: Vec<ProjectFigures>,
    /// Oldest first: by the minute for 1h, the hour for 24h or one date, else the day, in UTC.
    pub(crate) series: Vec<Point>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct ProjectFigures {
    pub(crate) project: String,
    #[serde(flatten)]
    pub(crate) figures: Figures,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Point {
    pub(crate) start: DateTime<Utc>,
    #[serde(flatten)]
    pub(crate) figures: Figures,
}

/// Money is null when nothing could be priced.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Figures {
    pub(crate) requests: i64,
    pub(crate) skips: i64,
    pub(crate) spend_usd: Option<f64>,
    #[serde(flatten)]
    pub(crate) coverage: Coverage,
    /// Of all savers.
    pub(crate) net_all_in_usd: Option<f64>,
    pub(crate) plan_reuse_net_all_in_usd: Option<f64>,
    pub(crate) pruning_net_all_in_usd: Option<f64>,
    pub(crate) caching_net_all_in_usd: Option<f64>,
    /// Of the savers that a person must turn on, such as the window.
    pub(crate) trades_net_all_in_usd: Option<f64>,
}

impl From<Counts> for Figures {
    fn from(counts: Counts) -> Self {
        let trades = savers::all().iter().filter(|saver| saver.risk.is_some());
        Self {
            requests: counts.get(Metric::Requests),
            skips: counts.get(plan::Metric::Skips),
            spend_usd: counts.usd(counts.money(Metric::Spend)),
            coverage: (&counts).into(),
            net_all_in_usd: counts.usd(savers::net_all_in(&counts)),
            plan_reuse_net_all_in_usd: counts.usd(plan::net_all_in(&counts)),
            pruning_net_all_in_usd: counts.usd(prune::net_all_in(&counts)),
            caching_net_all_in_usd: counts.usd(warm::net_all_in(&counts)),
            trades_net_all_in_usd: counts.usd(trades.map(|saver| (saver.net)(&counts)).sum()),
        }
    }
}

impl Operation for ReadOverview {
    const NAME: &'static str = "read_overview";
    const ACCESS: Access = Access::READ;
    type Output = Overview;

    async fn run(self, cx: &mut Context<'_>) -> Result<Overview> {
        let period = self.when.period(cx.now)?;
        let mut series: BTreeMap<DateTime<Utc>, Counts> =
            period.bars().map(|bar| (bar, Counts::default())).collect();
        let (mut total, mut by_project) = (Counts::default(), HashMap::<ProjectId, Counts>::new());
        for rollup in cx.tenant.rollups(&cx.projects, period, None, Some(Scope::App)).await? {
            total.merge(&rollup.counts);
            by_project.entry(rollup.project).or_default().merge(&rollup.counts);
            series.entry(period.bar(rollup.start)).or_default().merge(&rollup.counts);
        }
        let projects = cx.projects.iter().map(|project| ProjectFigures {
            project: project.name.clone(),
            figures: by_project.remove(&project.id).unwrap_or_default().into(),
        });
        // An agent pays for every token that it reads.
        match self.series.unwrap_or(if cx.interface == Interface::Mcp {
            Points::Active
        } else {
            Points::All
        }) {
            Points::All => {}
            Points::Active => series.retain(|_, counts| counts.get(Metric::Requests) > 0),
            Points::None => series.clear(),
        }
        let series =
            series.into_iter().map(|(start, counts)| Point { start, figures: counts.into() });
        Ok(Overview {
            period,
            total: total.into(),
            projects: projects.collect(),
            series: series.collect(),
        })
    }

    fn summary(overview: &Overview) -> String {
        let total = &overview.total;
        let period = overview.period;
        let spend = total.spend_usd.dollars();
        let net = total.net_all_in_usd.dollars();
        format!(
            "{} {period} cost {spend}. Net saving, all in: {net}.{}",
            total.requests.of("request"),
            total.coverage.in_words()
        )
    }
}
