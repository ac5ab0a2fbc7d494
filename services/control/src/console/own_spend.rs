//! A person's own spend, and what is left of their budgets.

use askama::Template;
use proxium_pages::show::{Count, Dollars, Moment};

use super::frame::{Frame, PERIOD};
use super::spend::{MAX_SHOWN_ROWS, shown_name};
use super::visit::Visit;
use super::{Shown, render};
use crate::operations::budgets::{Budgets, ListBudgets};
use crate::operations::spend::{NOT_RECORDED, ReadSpend, Spend};

#[derive(Template)]
#[template(path = "own_spend.html")]
struct Page<'a> {
    frame: Frame<'a>,
    spend: Spend,
    list: Budgets,
}

pub(super) async fn page(visit: Visit) -> Shown {
    let has_period = PERIOD.iter().any(|name| !visit.parameter(name).is_empty());
    let own = [
        ("person", visit.who.email.as_deref().unwrap_or("first owner")),
        ("group_by", "app,model,repository"),
        ("window", if has_period { "" } else { "30d" }),
    ];
    let spend =
        visit.read_without::<ReadSpend>(&["project", "source", "person", "group_by"], &own).await?;
    let list = visit.read_without::<ListBudgets>(&["own"], &[("own", "true")]).await?;
    render(&Page { frame: visit.frame().await?, spend, list })
}
