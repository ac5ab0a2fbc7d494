//! The savers' reports together, and what each saver is doing for each app.

use std::collections::BTreeMap;
use std::ops::Range;

use proxium_engine::ledger::{Counts, Metric, Scope, Series};
use proxium_engine::savers::{
    self, AnySaver, AppSettings, AppState, ProjectSettings, Saver, net_all_in,
};
use proxium_engine::units::{BasisPoints, Money};
use proxium_engine::{autopilot, plan, prune, warm};
use schemars::JsonSchema;
use serde::Serialize;

use crate::plan::PlanReport;
use crate::prune::PruneReport;
use crate::warm::CachingReport;
use crate::{Activity, Controls, Coverage, SettingsRow, Status};

pub struct Reports {
    pub plans: PlanReport,
    pub pruning: PruneReport,
    pub caching: CachingReport,
    pub autopilot: AutopilotReport,
}

/// Money is null when nothing could be priced.
#[derive(Debug, Serialize, JsonSchema)]
pub struct AutopilotReport {
    pub settings: Vec<SettingsRow<autopilot::Settings>>,
    /// The modes that hold where the autopilot is off.
    pub plan_reuse_settings: Vec<SettingsRow<plan::Settings>>,
    pub pruning_settings: Vec<SettingsRow<prune::Settings>>,
    pub caching_settings: Vec<SettingsRow<warm::Settings>>,
    pub apps: Vec<AutopilotApp>,
    #[serde(flatten)]
    pub totals: AllSavers,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct AutopilotApp {
    pub source: String,
    #[serde(flatten)]
    pub autopilot: autopilot::Settings,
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
    #[serde(flatten)]
    pub status: Status,
    pub net_all_in_usd: Option<f64>,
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

impl Reports {
    /// `sums` covers `window_ms`, which ends now, for the apps in `states`.
    pub fn new(
        settings: &ProjectSettings,
        states: &BTreeMap<String, AppState>,
        sums: &BTreeMap<Series, Counts>,
        window_ms: &Range<i64>,
        controls: Controls,
    ) -> Self {
        let of_app = |app: &String| {
            let series = Series { app: app.clone(), scope: Scope::App, name: String::new() };
            (app.clone(), sums.get(&series).cloned().unwrap_or_default())
        };
        let totals: BTreeMap<String, Counts> = states.keys().map(of_app).collect();
        let plans = PlanReport::new(settings, states, sums, window_ms, controls);
        let pruning = PruneReport::new(settings, &totals, controls);
        let caching = CachingReport::new(settings, &totals, controls);

        let mut all = Counts::default();
        let mut apps = Vec::new();
        for (place, ((app, state), counts)) in states.iter().zip(totals.values()).enumerate() {
            let in_force = settings.of_app(app);
            let autopilot: autopilot::Settings = in_force.get();
            let paused = state.losses.past(autopilot.max_loss_bp, window_ms.end);
            let savers = savers::all().iter().map(|saver| {
                let mut status = match saver.name {
                    plan::PlanReuse::NAME => plans.apps[place].status.clone(),
                    prune::Pruning::NAME => pruning.apps[place].status.clone(),
                    warm::CacheKeeping::NAME => caching.apps[place].status.clone(),
                    _ => plain_status(saver, &in_force, counts),
                };
                if autopilot.is_on() && paused.iter().any(|name| name == saver.name) {
                    status = paused_by_cap(&status, autopilot.max_loss_bp);
                }
                SaverStatus {
                    saver: saver.name,
                    title: saver.title,
                    status,
                    net_all_in_usd: counts.usd((saver.net)(counts)),
                }
            });
            all.merge(counts);
            apps.push(AutopilotApp {
                source: app.clone(),
                autopilot,
                totals: counts.into(),
                savers: savers.collect(),
            });
        }
        let autopilot = AutopilotReport {
            settings: SettingsRow::list(settings),
            plan_reuse_settings: SettingsRow::list(settings),
            pruning_settings: SettingsRow::list(settings),
            caching_settings: SettingsRow::list(settings),
            apps,
            totals: (&all).into(),
        };
        Self { plans, pruning, caching, autopilot }
    }
}

fn paused_by_cap(otherwise: &Status, max_loss: BasisPoints) -> Status {
    let percent = f64::from(max_loss.0) / 100.0;
    Status::new(
        Activity::Paused,
        format!(
            "It has cost over {percent}% of the spend, so new conversations go without it until the spend has grown. {}",
            otherwise.sentence
        ),
    )
}

/// For a saver that has no advice of its own.
fn plain_status(saver: &AnySaver, settings: &AppSettings, counts: &Counts) -> Status {
    let state = if !(saver.is_on)(settings) {
        Activity::Off
    } else if (saver.net)(counts) > Money(0) {
        Activity::Saving
    } else {
        Activity::Learning
    };
    Status::new(state, saver.description)
}
