//! The report as a page that needs no other file.

use std::collections::BTreeMap;

use askama::Template;
use chrono::{NaiveDate, TimeDelta};
use proxium_pages::assets::STYLE;
use proxium_pages::chart::Chart;
use proxium_pages::show::{Count, Dollars};
use strum::VariantArray;

use crate::show::{UNKNOWN_RECORDS, percent};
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
        self.0
            .tables
            .over_time
            .iter()
            .filter_map(|(grouping, series)| chart(*grouping, series))
            .collect()
    }
}

/// Over a long time, a bar stands for several days.
fn chart(grouping: Grouping, series: &BTreeMap<String, BTreeMap<NaiveDate, f64>>) -> Option<Chart> {
    let days = || series.values().flat_map(BTreeMap::keys).copied();
    let first = days().min()?;
    let length = (days().max()? - first).num_days();
    let days_per_bar = length / MAX_BARS + 1;
    let labels: Vec<String> = (0..=length / days_per_bar)
        .map(|bar| (first + TimeDelta::days(bar * days_per_bar)).to_string())
        .collect();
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
