//! The three savers' reports together, and what each saver is doing for each app.

use std::collections::BTreeMap;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::plan::PlanReport;
use super::prune::PruneReport;
use super::warm::CachingReport;
use super::{AppState, ProjectSettings, Saver, autopilot, net_all_in, plan, prune, warm};
use crate::ledger::{
    Activity, Controls, Counts, Coverage, Metric, Scope, Series, SettingsRow, Status,
};
use crate::units::BasisPoints;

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
    pub saver: Saver,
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
            let autopilot = settings.of_app(app).autopilot;
            let paused = state.losses.past(autopilot.max_loss_bp, window_ms.end);
            let savers = Saver::VARIANTS.iter().map(|saver| {
                let own = match saver {
                    Saver::PlanReuse => &plans.apps[place].status,
                    Saver::Pruning => &pruning.apps[place].status,
                    Saver::Caching => &caching.apps[place].status,
                };
                let is_paused = autopilot.is_on() && paused.contains(saver);
                SaverStatus {
                    saver: *saver,
                    status: if is_paused {
                        paused_by_cap(own, autopilot.max_loss_bp)
                    } else {
                        own.clone()
                    },
                    net_all_in_usd: counts.usd(saver.net_all_in(counts)),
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
            settings: SettingsRow::list(&settings.autopilot),
            plan_reuse_settings: SettingsRow::list(&settings.plan),
            pruning_settings: SettingsRow::list(&settings.prune),
            caching_settings: SettingsRow::list(&settings.warm),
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
