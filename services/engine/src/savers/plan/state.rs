//! What a conversation remembers of plan reuse.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Entry, GuardKind, Injection, Pair};
use crate::keys::Key;
use crate::savers::SaverState;
use crate::units::Money;
use crate::wire::ToolName;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// As the provider last saw it.
    pub(crate) injection: Option<Injection>,
    /// The instruction went into a message, which a provider that holds the history still has.
    pub(crate) instruction_in_history: bool,
    /// The mode was on at the last call, and that call had tools.
    pub(crate) mode_on: bool,
    pub(crate) refuses_injection: bool,
    /// Skips that no real call has judged yet, oldest first.
    pub(crate) unjudged_skips: Vec<UnjudgedSkip>,
}

impl SaverState for State {
    fn has_edited(&self) -> bool {
        self.injection.is_some()
    }

    fn weight(&self) -> usize {
        self.unjudged_skips.len() * 500
    }
}

impl State {
    /// Whether the model is shown its earlier plans.
    pub(crate) fn keeps_plans(&self) -> bool {
        self.injection.as_ref().is_some_and(|injection| injection.keep_plans)
    }
}

/// The plan that came with one call of an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CallPlan {
    pub(crate) call_id: String,
    /// The tool whose result the guards will read.
    pub(crate) tool: String,
    pub(crate) entries: Vec<Entry>,
    /// For the rest of a chain: the guard kinds of each entry that led here.
    pub(crate) ancestors: Vec<Vec<GuardKind>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct UnjudgedSkip {
    /// The answer that the skip followed.
    pub(crate) after: Key,
    pub(crate) pair: Pair,
    /// Each with its id and arguments.
    pub(crate) calls: Vec<(String, ToolName, Value)>,
    /// The context's estimated size, with the skipped call in it.
    pub(crate) context_tokens: u64,
    /// The cautious saving, which counts once the skip is judged no regret.
    pub(crate) credit: Money,
    /// The same at the cautious rate, if the model has no price.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) assumed_credit: Option<Money>,
    /// Its request had `safeguards`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) in_auto_mode: bool,
}
