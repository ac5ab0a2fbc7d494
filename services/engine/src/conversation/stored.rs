//! A conversation's fields as the journal has them. The first three savers' states have places of their own there.

use serde::{Deserialize, Serialize};

use super::{Conversation, Key, Repairs};
use crate::cache::LastCall;
use crate::savers::States;
use crate::savers::holdout::Unit;
use crate::savers::plan::{self, PlanReuse};
use crate::savers::prune::{self, Pruning};
use crate::savers::warm::{self, CacheKeeping};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Stored {
    id: u128,
    target: String,
    injection: Option<plan::Injection>,
    instruction_in_history: bool,
    mode_on: bool,
    edited: bool,
    refuses_injection: bool,
    refuses_usage_option: bool,
    fold_except: Option<Vec<String>>,
    thinking_dropped_through: Option<Key>,
    last_call: Option<LastCall>,
    undecided: Vec<plan::UnjudgedSkip>,
    #[serde(skip_serializing_if = "prune::State::is_blank")]
    pruning: prune::State,
    #[serde(skip_serializing_if = "warm::State::is_blank")]
    warm: warm::State,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit: Option<Unit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    paused: Option<Vec<String>>,
    /// The other savers' states.
    #[serde(skip_serializing_if = "States::is_blank")]
    savers: States,
}

impl From<Stored> for Conversation {
    fn from(stored: Stored) -> Self {
        let mut states = stored.savers;
        states.set::<PlanReuse>(plan::State {
            injection: stored.injection,
            instruction_in_history: stored.instruction_in_history,
            mode_on: stored.mode_on,
            refuses_injection: stored.refuses_injection,
            unjudged_skips: stored.undecided,
        });
        states.set::<Pruning>(stored.pruning);
        states.set::<CacheKeeping>(stored.warm);
        Self {
            id: stored.id,
            target: stored.target,
            edited: stored.edited,
            last_call: stored.last_call,
            repairs: Repairs {
                refuses_usage_option: stored.refuses_usage_option,
                fold_except: stored.fold_except,
                thinking_dropped_through: stored.thinking_dropped_through,
            },
            states,
            unit: stored.unit,
            paused: stored.paused,
            log: None,
        }
    }
}

impl From<Conversation> for Stored {
    fn from(conversation: Conversation) -> Self {
        let Conversation {
            id,
            target,
            edited,
            last_call,
            repairs,
            mut states,
            unit,
            paused,
            log: _,
        } = conversation;
        let plan = states.cloned::<PlanReuse>();
        let pruning = states.cloned::<Pruning>();
        let warm = states.cloned::<CacheKeeping>();
        states.remove::<PlanReuse>();
        states.remove::<Pruning>();
        states.remove::<CacheKeeping>();
        Self {
            id,
            target,
            injection: plan.injection,
            instruction_in_history: plan.instruction_in_history,
            mode_on: plan.mode_on,
            edited,
            refuses_injection: plan.refuses_injection,
            refuses_usage_option: repairs.refuses_usage_option,
            fold_except: repairs.fold_except,
            thinking_dropped_through: repairs.thinking_dropped_through,
            last_call,
            undecided: plan.unjudged_skips,
            pruning,
            warm,
            unit,
            paused,
            savers: states,
        }
    }
}
