//! The Proof page.

use std::collections::BTreeSet;

use askama::Template;
use proxium_engine::proof::{Arm, ArmOutcomes, Verdict};
use proxium_pages::chart::Chart;
use proxium_pages::show::{Count, Dollars, Percent};
use proxium_reports::SettingsRow;

use super::frame::{Frame, PERIOD};
use super::visit::Visit;
use super::{Shown, render};
use crate::operations::proof::{Measured, ReadProof, in_words};

#[derive(Template)]
#[template(path = "proof.html")]
struct Page<'a> {
    frame: Frame<'a>,
    measured: Measured,
    chart: Chart,
}

impl Page<'_> {
    /// `*` and each app that the page is about.
    fn sources(&self) -> BTreeSet<&str> {
        let only = self.frame.parameter("source");
        let apps = self
            .frame
            .projects
            .apps
            .iter()
            .chain(self.measured.settings.iter().map(|row| &row.source));
        apps.map(String::as_str)
            .filter(|app| only.is_empty() || *app == only)
            .chain(["*"])
            .collect()
    }

    fn arms(&self) -> [(&str, &Arm); 2] {
        [
            ("With the savers", &self.measured.proof.treated),
            ("Without", &self.measured.proof.holdout),
        ]
    }

    fn outcomes(&self) -> [(&str, &ArmOutcomes); 2] {
        let outcomes = &self.measured.proof.outcomes;
        [("With the savers", &outcomes.treated), ("Without", &outcomes.holdout)]
    }

    fn shares(arm: &ArmOutcomes) -> [(&'static str, String); 5] {
        let counts = arm.counts;
        [
            ("Ended in an error", counts.ended_in_error),
            ("Interrupted", counts.interrupted),
            ("Commit", counts.committed),
            ("Last tests passed", counts.tests_passed),
            ("Posted success", counts.posted_successes),
        ]
        .map(|(name, count)| (name, count.share_of(counts.sessions)))
    }

    fn user_turns(ArmOutcomes { counts, .. }: &ArmOutcomes) -> String {
        Self::mean(
            &(counts.sessions > 0).then(|| counts.user_turns as f64 / counts.sessions as f64),
        )
    }

    fn mean(value: &Option<f64>) -> String {
        value.map_or_else(|| "–".to_owned(), |mean| format!("{mean:.2}"))
    }
}

pub(super) async fn page(visit: Visit) -> Shown {
    // A day is too short for a verdict.
    let has_period = PERIOD.iter().any(|name| !visit.parameter(name).is_empty());
    let measured =
        visit.read::<ReadProof>(if has_period { &[] } else { &[("window", "30d")] }).await?;
    let points = measured.series.iter().map(|point| {
        (
            measured.period.bar_label(point.start),
            [point.saving.low, point.saving.share, point.saving.high],
        )
    });
    let chart = Chart::intervals(
        "The measured saving, as conversations added up",
        points.collect(),
        measured.proof.ledger_share,
    );
    render(&Page { frame: visit.frame().await?, measured, chart })
}
