//! The details of cheaper calls, with the holdout that can judge them.

use askama::Template;
use proxium_engine::cheaper::CheaperCalls;
use proxium_engine::holdout;
use proxium_engine::savers::Saver;
use proxium_engine::units::BasisPoints;
use proxium_engine::wire::Effort;
use proxium_pages::show::{Count, Dollars, Percent};
use proxium_reports::{Activity, SettingsRow};

use super::frame::Frame;
use super::visit::Visit;
use super::{Shown, render};
use crate::operations::autopilot::{ReadAutopilot, Savings};
use crate::operations::cheaper_calls::{ReadCheaperCalls, Report, in_words};

const CAPS: [Effort; 5] =
    [Effort::Minimal, Effort::Low, Effort::Medium, Effort::High, Effort::Xhigh];

#[derive(Template)]
#[template(path = "cheaper_calls.html")]
struct Page<'a> {
    frame: Frame<'a>,
    savings: Savings,
    report: Report,
}

impl Page<'_> {
    fn held_out(&self, source: &str) -> BasisPoints {
        self.savings.figures.project.of_app(source).get::<holdout::Settings>().share_bp
    }
}

pub(super) async fn page(visit: Visit) -> Shown {
    let report = visit.read::<ReadCheaperCalls>(&[]).await?;
    let savings = visit.read::<ReadAutopilot>(&[]).await?;
    render(&Page { frame: visit.frame().await?, savings, report })
}
