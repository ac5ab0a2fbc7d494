//! The Proof page.

use std::collections::BTreeSet;

use askama::Template;
use proxium_engine::proof::{Arm, Verdict};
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
