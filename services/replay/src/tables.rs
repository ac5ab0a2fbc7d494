//! Spend by day, project, model and session.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use proxium_engine::ledger::{Usage, label};
use proxium_engine::units::Money;
use serde::Serialize;
use strum::VariantArray;

use crate::names::{SessionFacts, project_names};
use crate::{Run, Step};

const UNKNOWN: &str = "(not recorded)";
/// The one series of the chart by day.
const ALL_CALLS: &str = "all calls";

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
    /// The key as it is shown.
    #[serde(skip)]
    pub(crate) name: String,
    /// A session's project, date and first words. Empty in other tables.
    #[serde(skip)]
    pub(crate) about: String,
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
    /// By the rows' keys.
    over_time: BTreeMap<Grouping, Series>,
    sessions: BTreeMap<String, SessionFacts>,
}

/// The dollars of each name, by day.
pub(crate) type Series = BTreeMap<String, BTreeMap<NaiveDate, f64>>;

impl Tables {
    pub(crate) fn add(&mut self, run: &Run, step: &Step, cost: Option<Money>) {
        let day = step.day();
        let own = Row {
            steps: 1,
            usd: cost.map(Money::usd),
            unpriced_steps: cost.is_none().into(),
            tokens: step.metered.total(),
            ..Row::default()
        };
        for &grouping in Grouping::VARIANTS {
            let key = grouping.key(run, step, day);
            if let (Some(day), Some(usd)) = (day, own.usd) {
                let name = if grouping == Grouping::Day { ALL_CALLS } else { key.as_str() };
                let series = self.over_time.entry(grouping).or_default();
                *series.entry(name.to_owned()).or_default().entry(day).or_default() += usd;
            }
            if grouping == Grouping::Session {
                self.add_session_facts(&key, run, step, day);
            }
            self.rows.entry(grouping).or_default().entry(key).or_default().add(&own);
        }
    }

    fn add_session_facts(&mut self, key: &str, run: &Run, step: &Step, day: Option<NaiveDate>) {
        let facts = self.sessions.entry(key.to_owned()).or_default();
        facts.first_day = facts.first_day.into_iter().chain(day).min();
        if facts.project.is_empty() && !run.project.is_empty() {
            facts.project = Grouping::Project.key(run, step, day);
        }
        // A subagent's task was written by the model.
        if facts.first_words.is_empty() && !run.is_subagent {
            facts.first_words.clone_from(&run.first_words);
        }
    }

    fn project_names(&self) -> BTreeMap<String, String> {
        let rows = self.rows.get(&Grouping::Project).into_iter().flatten();
        project_names(&rows.map(|(path, _)| path.as_str()).collect::<Vec<_>>())
    }

    fn about_session(&self, key: &str, projects: &BTreeMap<String, String>) -> String {
        let Some(facts) = self.sessions.get(key).filter(|_| key != UNKNOWN) else {
            return String::new();
        };
        let mut parts = vec![
            projects.get(&facts.project).cloned().unwrap_or_default(),
            facts.first_day.map(|day| day.to_string()).unwrap_or_default(),
            facts.first_words.clone(),
        ];
        parts.retain(|part| !part.is_empty());
        parts.join(" · ")
    }

    /// By the rows' names.
    pub(crate) fn over_time(&self, grouping: Grouping) -> Series {
        let names =
            if grouping == Grouping::Project { self.project_names() } else { BTreeMap::new() };
        let series = self.over_time.get(&grouping).into_iter().flatten();
        series.map(|(key, days)| (names.get(key).unwrap_or(key).clone(), days.clone())).collect()
    }

    /// Days in their order, and all else with the dearest first.
    pub(crate) fn rows(&self, grouping: Grouping) -> Vec<Row> {
        let rows = self.rows.get(&grouping).into_iter().flatten();
        let projects = self.project_names();
        let named = |key: &String, row: &Row| {
            let mut row = Row { key: key.clone(), name: key.clone(), ..row.clone() };
            match grouping {
                Grouping::Project => row.name = projects.get(key).unwrap_or(key).clone(),
                Grouping::Session => row.about = self.about_session(key, &projects),
                Grouping::Day | Grouping::Model => {}
            }
            row
        };
        let mut rows: Vec<Row> = rows.map(|(key, row)| named(key, row)).collect();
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
            let mut rest = Row { name: format!("{} others", others.len()), ..Row::default() };
            others.iter().for_each(|row| rest.add(row));
            rows.push(rest);
        }
        rows.pop_if(|row| row.key == UNKNOWN && self.rows[&grouping].len() == 1);
        rows
    }
}
