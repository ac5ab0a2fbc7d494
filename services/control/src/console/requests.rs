//! The Requests page: what all savers netted, each app's switch for plan reuse, and the log.

use std::collections::BTreeSet;

use askama::Template;
use proxium_pages::show::{Count, Dollars, Moment};
use proxium_reports::Activity;
use proxium_store::{Group, Period, Refuser, RequestOutcome};
use strum::VariantArray;

use super::frame::{Frame, PERIOD};
use super::visit::Visit;
use super::{Shown, render};
use crate::operations::autopilot::{ReadAutopilot, Savings};
use crate::operations::requests::{ListRequests, Requests};
use crate::operations::spend::{NOT_RECORDED, ReadSpend, Spend};

#[derive(Template)]
#[template(path = "requests.html")]
struct Page<'a> {
    frame: Frame<'a>,
    period: Period,
    savings: Savings,
    page: Requests,
    /// By model, key and person, for the filters to offer.
    spend: Spend,
}

impl Page<'_> {
    fn choices(&self, group: &Group) -> BTreeSet<&str> {
        let names = self
            .spend
            .rows
            .iter()
            .map(|row| row.name(group))
            .chain([self.frame.parameter(&group.to_string())]);
        names.filter(|name| !name.is_empty() && *name != NOT_RECORDED).collect()
    }
}

pub(super) async fn page(visit: Visit) -> Shown {
    let frame = visit.frame().await?;
    // Whoever has a request's id wants it at any age.
    let ignored: &[&str] = if visit.parameter("id").is_empty() { &[] } else { &PERIOD };
    let choices = [("project", frame.project()), ("group_by", "model,key,person")];
    let (savings, page, spend) = tokio::try_join!(
        visit.read::<ReadAutopilot>(&[]),
        visit.read_without::<ListRequests>(ignored, &[("limit", "25")]),
        visit.read::<ReadSpend>(&choices)
    )?;

    render(&Page { frame, period: savings.period, savings, page, spend })
}
