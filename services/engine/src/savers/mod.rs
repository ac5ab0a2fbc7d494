//! The savers. Each has a folder with its `Settings`, its `State` for a conversation, its `Metric`s and its report.
//!
//! Each takes part in a call through its `Pass`, in three steps:
//!
//! 1. `begin` looks at the [`Incoming`] request and the conversation's state, and decides.
//! 2. `edit` changes what the provider gets. It runs again if the request is repaired.
//! 3. `settle` looks at the [`Answered`] call, adds to the [`Facts`], and returns the new state.
//!
//! This file has the values that gather all savers, which other crates pass on without looking inside.

pub mod autopilot;
pub mod holdout;
pub mod plan;
mod policy;
pub mod prune;
mod statuses;
pub mod warm;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

pub use self::policy::{AgentFiles, Endpoint, Policy};
pub use self::statuses::{AllSavers, AutopilotApp, AutopilotReport, Reports, SaverStatus};
use crate::cache::PromptCache;
use crate::keys::{Key, Keyer};
use crate::ledger::{Counts, Price, Scope, settings_for};
use crate::units::{BasisPoints, Money};
use crate::wire::{Answer, Request};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, VariantArray,
)]
#[serde(rename_all = "snake_case")]
pub enum Saver {
    #[strum(to_string = "Plan reuse")]
    PlanReuse,
    Pruning,
    #[strum(to_string = "Cache keeping")]
    Caching,
}

impl Saver {
    /// What it saved, less all that it cost.
    pub fn net_all_in(self, counts: &Counts) -> Money {
        match self {
            Self::PlanReuse => plan::net_all_in(counts),
            Self::Pruning => prune::net_all_in(counts),
            Self::Caching => warm::net_all_in(counts),
        }
    }

    /// The same for calls with no price, at the cautious rate.
    fn assumed_net(self, counts: &Counts) -> Money {
        match self {
            Self::PlanReuse => counts.money(plan::Metric::AssumedNet),
            Self::Pruning => counts.money(prune::Metric::AssumedNet),
            Self::Caching => counts.money(warm::Metric::AssumedNet),
        }
    }
}

/// One saver's settings for an app.
pub trait SaverSettings:
    Copy + Default + Serialize + DeserializeOwned + Send + Sync + Unpin + 'static
{
    /// Its field in [`ProjectSettings`], under which its rows are stored.
    const SAVER: &'static str;
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AppSettings {
    pub plan: plan::Settings,
    pub prune: prune::Settings,
    pub warm: warm::Settings,
    pub autopilot: autopilot::Settings,
    pub holdout: holdout::Settings,
}

impl AppSettings {
    /// The autopilot's modes take the place of the app's own. The thresholds stay.
    pub fn in_force(mut self) -> Self {
        if self.autopilot.is_on() {
            self.plan.mode = plan::Mode::Skip;
            self.prune.mode = prune::Mode::On;
            self.prune.drop_thinking = false;
            self.warm.mode = warm::Mode::On;
        }
        self
    }

    pub(crate) fn without(mut self, savers: &[Saver]) -> Self {
        for saver in savers {
            match saver {
                Saver::PlanReuse => self.plan.mode = plan::Mode::Off,
                Saver::Pruning => self.prune.mode = prune::Mode::Off,
                Saver::Caching => self.warm.mode = warm::Mode::Off,
            }
        }
        self
    }
}

/// For each saver, its rows by app, or `*`. A later release's savers are passed over.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ProjectSettings {
    pub plan: BTreeMap<String, plan::Settings>,
    pub prune: BTreeMap<String, prune::Settings>,
    pub warm: BTreeMap<String, warm::Settings>,
    pub autopilot: BTreeMap<String, autopilot::Settings>,
    pub holdout: BTreeMap<String, holdout::Settings>,
}

impl ProjectSettings {
    pub fn for_every_app(settings: AppSettings) -> Self {
        Self {
            plan: star_row(settings.plan),
            prune: star_row(settings.prune),
            warm: star_row(settings.warm),
            autopilot: star_row(settings.autopilot),
            holdout: BTreeMap::new(),
        }
    }

    pub fn set_for_app(&mut self, app: &str, settings: AppSettings) {
        self.plan.insert(app.to_owned(), settings.plan);
        self.prune.insert(app.to_owned(), settings.prune);
        self.warm.insert(app.to_owned(), settings.warm);
        self.autopilot.insert(app.to_owned(), settings.autopilot);
    }

    /// Those in force, with the autopilot's modes where that is on.
    pub fn of_app(&self, app: &str) -> AppSettings {
        AppSettings {
            plan: settings_for(&self.plan, app),
            prune: settings_for(&self.prune, app),
            warm: settings_for(&self.warm, app),
            autopilot: settings_for(&self.autopilot, app),
            holdout: settings_for(&self.holdout, app),
        }
        .in_force()
    }

    pub fn has_row_for(&self, app: &str) -> bool {
        self.named_apps().any(|named| named == app)
    }

    /// Each app that has a row, once for each of its rows.
    pub fn named_apps(&self) -> impl Iterator<Item = &String> {
        let of_savers = self.plan.keys().chain(self.prune.keys()).chain(self.warm.keys());
        of_savers.chain(self.autopilot.keys()).chain(self.holdout.keys()).filter(|app| *app != "*")
    }
}

fn star_row<S>(settings: S) -> BTreeMap<String, S> {
    BTreeMap::from([("*".to_owned(), settings)])
}

/// What the savers have learned of an app, over all its conversations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AppState {
    #[serde(flatten)]
    pub gates: plan::AppGates,
    #[serde(skip_serializing_if = "warm::AppState::is_blank")]
    pub warm: warm::AppState,
    #[serde(skip_serializing_if = "autopilot::Losses::is_blank")]
    pub losses: autopilot::Losses,
}

impl AppState {
    /// Learns from a call, and returns the sums that it adds. `is_first` says whether this call
    /// won a key of [`Facts::claims`]; what a retry repeats is left out.
    pub fn post(
        &mut self,
        asked_for: &str,
        facts: &Facts,
        mut is_first: impl FnMut(Key) -> bool,
    ) -> BTreeMap<(Scope, String), Counts> {
        let mut sums = self.gates.post(asked_for, facts, &mut is_first);
        let of_app = sums.entry((Scope::App, String::new())).or_default();
        self.warm.post(&facts.warm, facts.warm.claim().is_none_or(is_first), of_app);
        if let Some(max_loss) = facts.max_loss_bp {
            self.losses.post(of_app, facts.at_ms, max_loss);
        }
        sums
    }

    /// Whether a request would be decided alike under both. Pods need to hear only of other changes.
    pub fn decides_like(&self, other: &Self) -> bool {
        self.gates.decides_like(&other.gates)
            && self.warm.decides_like(&other.warm)
            && self.losses.past_cap == other.losses.past_cap
    }
}

/// What one call adds to the books.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub at_ms: i64,
    /// The model that answered.
    pub model: String,
    /// Sums that count for every attempt, retries too.
    pub counts: Counts,
    pub plan: plan::Facts,
    pub warm: warm::Facts,
    pub unit: Option<holdout::Unit>,
    /// The loss cap in force. Absent for a call that no saver saw.
    pub max_loss_bp: Option<BasisPoints>,
}

impl Facts {
    /// Whether posting it could change how the very next request is decided.
    pub fn is_urgent(&self) -> bool {
        self.plan.may_turn_a_gate()
    }

    /// The keys of what must count only once, each with whether it is a skip.
    pub fn claims(&self) -> impl Iterator<Item = (Key, bool)> {
        self.plan.claims().chain(self.warm.claim().map(|key| (key, false)))
    }
}

/// What all savers saved, less all that they cost.
pub fn net_all_in(counts: &Counts) -> Money {
    Saver::VARIANTS.iter().map(|saver| saver.net_all_in(counts)).sum()
}

/// A request, as each saver's `begin` gets it.
pub(crate) struct Incoming<'a> {
    pub(crate) request: &'a Request<'a>,
    pub(crate) policy: &'a Policy<'a>,
    pub(crate) keyer: Keyer,
    /// The journal could not be read, so the saver's state is blank where it may not have been.
    pub(crate) is_state_unknown: bool,
    /// The model checks its signed thinking against all that came before.
    pub(crate) checks_signatures: bool,
    /// It does, and the history has such thinking. So nothing before that may change.
    pub(crate) is_bound: bool,
    /// The first turn whose thinking the provider still sees.
    pub(crate) first_kept_thinking: Option<usize>,
}

/// A call that has ended, as each saver's `settle` gets it.
pub(crate) struct Answered<'a> {
    pub(crate) answer: &'a Answer,
    pub(crate) price: Option<Price>,
    pub(crate) cache: &'a PromptCache,
}
