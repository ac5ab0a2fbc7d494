//! The pages of what holds for the whole organisation: budgets, alerts, names and single sign-on.

use askama::Template;
use proxium_pages::show::{Dollars, Moment};
use proxium_store::{BudgetScope, SsoConfig};
use serde_json::{Value, json};

use super::frame::Frame;
use super::visit::{A_PAGE, Visit};
use super::{Shown, render};
use crate::operations::alerts::{Alerts, ReadAlerts};
use crate::operations::budgets::{Budgets, ListBudgets};
use crate::operations::sso::{ReadSso, Sso};

#[derive(Template)]
#[template(path = "budgets.html")]
struct BudgetsPage<'a> {
    frame: Frame<'a>,
    list: Budgets,
    /// For those who may see them.
    alerts: Option<Alerts>,
}

pub(super) async fn budgets(visit: Visit) -> Shown {
    let frame = visit.frame().await?;
    let alerts =
        if frame.may("read_alerts") { Some(visit.read::<ReadAlerts>(&[]).await?) } else { None };
    render(&BudgetsPage { frame, list: visit.read::<ListBudgets>(&A_PAGE).await?, alerts })
}

#[derive(Template)]
#[template(path = "settings.html")]
struct SettingsPage<'a> {
    frame: Frame<'a>,
    sso: Sso,
    /// What its form starts with.
    config: SsoConfig,
}

impl SettingsPage<'_> {
    fn named(name: &str) -> Value {
        json!({"name": name})
    }
}

pub(super) async fn settings(visit: Visit) -> Shown {
    let sso = visit.read::<ReadSso>(&[]).await?;
    render(&SettingsPage {
        frame: visit.frame().await?,
        config: sso.settings.clone().unwrap_or_default(),
        sso,
    })
}
