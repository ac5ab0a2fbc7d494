//! Spend by day, project, model and session.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use proxium_engine::ledger::{Usage, label};
use proxium_engine::units::Money;
use serde::Serialize;
use strum::VariantArray;

use crate::{Run, Step};

const UNKNOWN: &str = "(not recorded)";

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Grouping {
    Day,
    Project,
    Model,
    Session,
}

impl Grouping {
    fn key(self, run: &Run, step: &Step, day: Option<NaiveDate>) -> String {
        let key = match self {
            Self::Day => day.map(|day| day.to_string()).unwrap_or_default(),
            Self::Project => run.project.chars().take(300).collect(),
            Self::Model => label(&step.model),
            Self::Session if step.session.is_empty() => label(&run.session),
            Self::Session => label(&step.session),
        };
        if key.is_empty() { UNKNOWN.to_owned() } else { key }
    }
}

/// The calls to report on, and the table to show.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection {
    /// Both days are included.
    pub since: Option<NaiveDate>,
    pub until: Option<NaiveDate>,
    pub by: Option<Grouping>,
}

impl Selection {
    /// A call with no date is within no dates.
    pub(crate) fn has(&self, step: &Step) -> bool {
        self.since.is_none_or(|since| step.day().is_some_and(|day| day >= since))
            && self.until.is_none_or(|until| step.day().is_some_and(|day| day <= until))
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Row {
    pub(crate) key: String,
    pub(crate) steps: u64,
    /// Null when none of the steps is priced.
    pub(crate) usd: Option<f64>,
    pub(crate) unpriced_steps: u64,
    pub(crate) tokens: Usage,
}

impl Row {
    fn add(&mut self, other: &Self) {
        self.steps += other.steps;
        self.unpriced_steps += other.unpriced_steps;
        self.tokens = self.tokens + other.tokens;
        self.usd = [self.usd, other.usd]
            .into_iter()
            .flatten()
            .reduce(|a, b| (Money::from_usd(a) + Money::from_usd(b)).usd());
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tables {
    rows: BTreeMap<Grouping, BTreeMap<String, Row>>,
    /// The spend of each project and each model, by day.
    pub(crate) over_time: BTreeMap<Grouping, BTreeMap<String, BTreeMap<NaiveDate, f64>>>,
}

impl Tables {
    pub(crate) fn add(&mut self, run: &Run, step: &Step, cost: Option<Money>) {
        let day = step.day();
        let own = Row {
            steps: 1,
            usd: cost.map(Money::usd),
            unpriced_steps: cost.is_none().into(),
            tokens: step.metered.total(),
            key: String::new(),
        };
        for &grouping in Grouping::VARIANTS {
            let key = grouping.key(run, step, day);
            if let (Grouping::Project | Grouping::Model, Some(day), Some(usd)) =
                (grouping, day, own.usd)
            {
                *self
                    .over_time
                    .entry(grouping)
                    .or_default()
                    .entry(key.clone())
                    .or_default()
                    .entry(day)
                    .or_default() += usd;
            }
            self.rows.entry(grouping).or_default().entry(key).or_default().add(&own);
        }
    }

    /// Days in their order, and all else with the dearest first.
    pub(crate) fn rows(&self, grouping: Grouping) -> Vec<Row> {
        let rows = self.rows.get(&grouping).into_iter().flatten();
        let mut rows: Vec<Row> =
            rows.map(|(key, row)| Row { key: key.clone(), ..row.clone() }).collect();
        if grouping != Grouping::Day {
            rows.sort_by(|a, b| b.usd.unwrap_or(0.0).total_cmp(&a.usd.unwrap_or(0.0)));
        }
        rows
    }

    /// The latest days, or the dearest rows, and one more row for the rest. None if no call has such a key.
    pub(crate) fn first_rows(&self, grouping: Grouping, count: usize) -> Vec<Row> {
        let mut rows = self.rows(grouping);
        if grouping == Grouping::Day {
            rows.reverse();
        }
        if rows.len() > count + 1 {
            let others = rows.split_off(count);
            let mut rest = Row { key: format!("{} others", others.len()), ..Row::default() };
            others.iter().for_each(|row| rest.add(row));
            rows.push(rest);
        }
        rows.pop_if(|row| row.key == UNKNOWN && self.rows[&grouping].len() == 1);
        rows
    }
}
