//! The report as a page that needs no other file.

use std::collections::BTreeMap;

use askama::Template;
use chrono::TimeDelta;
use proxium_pages::assets::STYLE;
use proxium_pages::chart::Chart;
use proxium_pages::show::{Count, Dollars};
use strum::VariantArray;

use crate::report::Figures;
use crate::show::{UNKNOWN_RECORDS, percent};
use crate::tables::{Row, Series};
use crate::{Grouping, Report};

const MAX_BARS: i64 = 90;
const TABLE_ROWS: usize = 15;

#[derive(Template)]
#[template(path = "replay.html")]
struct Page<'a>(&'a Report);

impl Page<'_> {
    /// A bar's width, in hundredths of its row.
    fn width(share: f64) -> String {
        format!("{:.1}", (share.abs() * 100.0).min(100.0))
    }

    fn charts(&self) -> Vec<Chart> {
        let groupings = match self.0.selection.by {
            Some(grouping) => vec![grouping],
            None => vec![Grouping::Project, Grouping::Model],
        };
        groupings.into_iter().filter_map(|by| chart(by, &self.0.tables.over_time(by))).collect()
    }

    /// All rows of the grouping that was asked for, or else the first rows of each.
    fn tables(&self) -> Vec<(Grouping, Vec<Row>)> {
        let all = &self.0.tables;
        let mut tables: Vec<(Grouping, Vec<Row>)> = match self.0.selection.by {
            Some(grouping) => vec![(grouping, all.rows(grouping))],
            None => {
                Grouping::VARIANTS.iter().map(|&by| (by, all.first_rows(by, TABLE_ROWS))).collect()
            }
        };
        tables.retain(|(_, rows)| !rows.is_empty());
        tables
    }

    fn forecast(&self) -> Option<String> {
        self.total(|figures| figures.forecast.keep_warm)
    }

    /// `None` if no window is recommended.
    fn forecast_with_window(&self) -> Option<String> {
        self.0.agents.iter().find_map(|agent| agent.figures.forecast.recommended_window())?;
        self.total(|figures| {
            let window = figures.forecast.recommended_window();
            window.map(|(_, window)| window.with_keep_warm).or(figures.forecast.keep_warm)
        })
    }

    fn ceiling(&self) -> Option<String> {
        self.total(|figures| Some(figures.autopilot.ceiling))
    }

    /// Adds up a share of each agent's spend, since the autopilot decides for each agent apart.
    fn total(&self, share: impl Fn(&Figures) -> Option<f64>) -> Option<String> {
        let agents = self.0.agents.iter();
        let amounts = agents.filter_map(|agent| Some(share(&agent.figures)? * agent.figures.usd?));
        amounts.reduce(|sum, usd| sum + usd).map(Dollars::dollars)
    }
}

/// Over a long time, a bar stands for several days.
fn chart(grouping: Grouping, series: &Series) -> Option<Chart> {
    let days = || series.values().flat_map(BTreeMap::keys).copied();
    let first = days().min()?;
    let last = days().max()?;
    let length = (last - first).num_days();
    let days_per_bar = length / MAX_BARS + 1;
    let label = |bar: i64| {
        let from = first + TimeDelta::days(bar * days_per_bar);
        let to = last.min(from + TimeDelta::days(days_per_bar - 1));
        if from == to { from.to_string() } else { format!("{from} to {to}") }
    };
    let labels: Vec<String> = (0..=length / days_per_bar).map(label).collect();
    let series = series.iter().map(|(name, by_day)| {
        let mut bars = vec![0.0; labels.len()];
        by_day.iter().for_each(|(day, usd)| {
            bars[((*day - first).num_days() / days_per_bar) as usize] += usd
        });
        (name.clone(), bars)
    });
    let series = series.collect();
    Some(Chart::stacked(&format!("Spend by {grouping}"), labels, series))
}

impl Report {
    pub fn html(&self) -> askama::Result<String> {
        Page(self).render()
    }
}
