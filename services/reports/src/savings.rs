//! The net of all savers, and what each is doing for each app.

use std::collections::BTreeSet;

use proxium_engine::autopilot::{self, Cap};
use proxium_engine::ledger::{Counts, Metric};
use proxium_engine::savers::{
    self, AnySaver, AppSettings, Potential, ProjectSettings, SaverSettings, net_all_in,
};
use proxium_engine::units::Money;
use proxium_engine::{plan, prune, warm};
use schemars::JsonSchema;
use serde::Serialize;

use crate::app::{App, total_of};
use crate::{Books, Coverage, SettingsRow, Status};

/// Money is null when nothing could be priced.
#[derive(Debug, Serialize, JsonSchema)]
pub struct AutopilotReport {
    pub settings: Vec<SettingsRow<Autopilot>>,
    pub plan_reuse_settings: Vec<SettingsRow<plan::Settings>>,
    pub pruning_settings: Vec<SettingsRow<prune::Settings>>,
    pub caching_settings: Vec<SettingsRow<warm::Settings>>,
    pub apps: Vec<AutopilotApp>,
    #[serde(flatten)]
    pub totals: AllSavers,
    #[serde(skip)]
    pub project: ProjectSettings,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Autopilot {
    /// `on` while any saver is in `auto`.
    #[schemars(extend("default" = "off"))]
    pub mode: autopilot::Mode,
    #[serde(flatten)]
    pub cap: autopilot::Settings,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct AutopilotApp {
    pub source: String,
    #[serde(flatten)]
    pub autopilot: Autopilot,
    /// What the savers in `auto` have lost in 30 days. One's gain makes up for no other's loss.
    pub loss_usd: f64,
    /// What they may lose now: the allowance, or their share of the spend if that is more.
    pub allowed_usd: f64,
    #[serde(flatten)]
    pub totals: AllSavers,
    pub savers: Vec<SaverStatus>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct AllSavers {
    pub requests: i64,
    pub errors: i64,
    /// Calls that a pod could not book during a database outage.
    pub dropped_events: i64,
    pub spend_usd: Option<f64>,
    pub net_all_in_usd: Option<f64>,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SaverStatus {
    #[schemars(extend("enum" = savers::all().iter().map(|saver| saver.name).collect::<Vec<_>>()))]
    pub saver: &'static str,
    #[serde(skip)]
    pub title: &'static str,
    /// What it risks, if it is a trade. Null for a saver that is safe to leave on.
    pub risk: Option<&'static str>,
    /// The mode that applies to the app: its own, or else that of `*`.
    pub in_force: String,
    #[serde(flatten)]
    pub status: Status,
    pub net_all_in_usd: Option<f64>,
    /// The most that it could have netted, with a model that does all that it is asked to.
    pub ceiling_usd: Option<f64>,
    /// What it would have netted on the calls that went without it.
    pub forecast_usd: Option<f64>,
}

impl From<&Counts> for AllSavers {
    fn from(counts: &Counts) -> Self {
        Self {
            requests: counts.get(Metric::Requests),
            errors: counts.get(Metric::Errors),
            dropped_events: counts.get(Metric::DroppedEvents),
            spend_usd: counts.usd(counts.money(Metric::Spend)),
            net_all_in_usd: counts.usd(net_all_in(counts)),
            coverage: counts.into(),
        }
    }
}

impl AllSavers {
    /// The net, as a share of what the bill would have been.
    pub fn share_saved(&self) -> Option<f64> {
        let (net, spend) = self.net_all_in_usd.zip(self.spend_usd)?;
        (spend + net > 0.0).then(|| net / (spend + net))
    }
}

impl Autopilot {
    pub fn of(settings: &AppSettings) -> Self {
        Self { mode: autopilot::Mode::of(settings), cap: settings.get() }
    }

    /// The apps that have a cap or a mode of their own, and `*` if it has.
    pub fn sources(project: &ProjectSettings) -> BTreeSet<&String> {
        let mut sources = project.sources(autopilot::Settings::NAME);
        for kind in autopilot::savers().map(|saver| saver.settings_name) {
            sources.extend(
                project.sources(kind).into_iter().filter(|app| project.has_own_mode(kind, app)),
            );
        }
        sources
    }
}

impl AutopilotReport {
    pub fn new(books: &Books<'_>) -> Self {
        let project = books.settings;
        let row = |source: &String| SettingsRow {
            source: source.clone(),
            settings: Autopilot::of(&project.of_app(source)),
        };
        let apps = books.apps();
        Self {
            settings: Autopilot::sources(project).into_iter().map(row).collect(),
            plan_reuse_settings: SettingsRow::list(project),
            pruning_settings: SettingsRow::list(project),
            caching_settings: SettingsRow::list(project),
            apps: apps.iter().map(AutopilotApp::new).collect(),
            totals: (&total_of(&apps)).into(),
            project: project.clone(),
        }
    }

    pub fn app(&self, name: &str) -> Option<&AutopilotApp> {
        self.apps.iter().find(|app| app.source == name)
    }

    pub fn dearest_first(&self) -> Vec<&AutopilotApp> {
        let mut apps = Vec::from_iter(&self.apps);
        apps.sort_by_key(|app| {
            std::cmp::Reverse((app.totals.spend_usd.map(Money::from_usd), app.totals.requests))
        });
        apps
    }
}

impl AutopilotApp {
    fn new(app: &App<'_>) -> Self {
        let cap = Cap::of(&app.settings);
        Self {
            source: app.name.to_owned(),
            autopilot: Autopilot::of(&app.settings),
            loss_usd: cap.loss(&app.state.losses, app.now_ms()).usd(),
            allowed_usd: cap.allowed(&app.state.losses, app.now_ms()).usd(),
            totals: (&app.total).into(),
            savers: savers::all().iter().map(|saver| SaverStatus::new(saver, app)).collect(),
        }
    }

    pub fn saver(&self, name: &str) -> Option<&SaverStatus> {
        self.savers.iter().find(|status| status.saver == name)
    }
}

impl SaverStatus {
    /// What it would save, in words, if that is a cent or more.
    pub fn potential(&self) -> Option<String> {
        let worth_a_cent = |usd: &f64| *usd >= 0.005;
        let forecast = self.forecast_usd.filter(worth_a_cent).map(|usd| format!("about ${usd:.2}"));
        forecast.or_else(|| {
            self.ceiling_usd.filter(worth_a_cent).map(|usd| format!("at most ${usd:.2}"))
        })
    }

    fn new(saver: &AnySaver, app: &App<'_>) -> Self {
        let (ceiling_usd, forecast_usd) = match (saver.potential)(&app.total) {
            Some(Potential::Ceiling(net)) => (app.total.usd(net), None),
            Some(Potential::Forecast(net)) => (None, app.total.usd(net)),
            None => (None, None),
        };
        Self {
            saver: saver.name,
            title: saver.title,
            risk: saver.risk,
            in_force: saver.mode(&app.settings).to_owned(),
            status: Status::of(saver, app),
            net_all_in_usd: app.total.usd((saver.net)(&app.total)),
            ceiling_usd,
            forecast_usd,
        }
    }
}
