//! What one call adds to the books, and what the savers learn of an app from it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::autopilot::Cap;
use super::{Ceilings, Losses, Watch, holdout, plan, warm};
use crate::keys::Key;
use crate::ledger::{Counts, Scope};

/// What the savers have learned of an app, over all its conversations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AppState {
    #[serde(flatten)]
    pub gates: plan::AppGates,
    #[serde(skip_serializing_if = "warm::AppState::is_blank")]
    pub warm: warm::AppState,
    #[serde(skip_serializing_if = "Losses::is_blank")]
    pub losses: Losses,
    #[serde(skip_serializing_if = "Watch::is_blank")]
    pub watch: Watch,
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
        if let Some(cap) = &facts.cap {
            self.losses.post(of_app, facts.at_ms, cap);
        }
        if facts.ceilings.answers > 0 {
            self.watch.post(&facts.ceilings, !self.gates.pairs.is_empty());
        }
        // A person has chosen plain plans, and their samples are no evidence for wide ones.
        if facts.plan.step.is_some() && !facts.plan.settings.wide {
            self.watch.has_chosen_wide = false;
        }
        sums
    }

    /// Whether a request would be decided alike under both. Pods need to hear only of other changes.
    pub fn decides_like(&self, other: &Self) -> bool {
        self.gates.decides_like(&other.gates)
            && self.warm.decides_like(&other.warm)
            && self.losses.past_cap == other.losses.past_cap
            && self.watch.decides_like(&other.watch)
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
    /// Blank unless the unit is in an arm.
    pub signs: super::outcomes::Signs,
    /// The loss cap in force. Absent for a call that no saver saw.
    pub cap: Option<Cap>,
    /// Blank unless a model has answered.
    pub ceilings: Ceilings,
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
