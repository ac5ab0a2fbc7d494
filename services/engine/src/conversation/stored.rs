//! A conversation's fields as the journal has them. Release 0.1.0 wrote them side by side, and must read them so.

use serde::{Deserialize, Serialize};

use super::{Conversation, Key, Repairs};
use crate::cache::LastCall;
use crate::savers::holdout::Unit;
use crate::savers::{Saver, plan, prune, warm};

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
    paused: Option<Vec<Saver>>,
}

impl From<Stored> for Conversation {
    fn from(stored: Stored) -> Self {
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
            plan: plan::State {
                injection: stored.injection,
                instruction_in_history: stored.instruction_in_history,
                mode_on: stored.mode_on,
                refuses_injection: stored.refuses_injection,
                unjudged_skips: stored.undecided,
            },
            prune: stored.pruning,
            warm: stored.warm,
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
            plan,
            prune,
            warm,
            unit,
            paused,
            log: _,
        } = conversation;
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
            pruning: prune,
            warm,
            unit,
            paused,
        }
    }
}
