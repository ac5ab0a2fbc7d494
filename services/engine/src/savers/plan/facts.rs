//! What one call adds to plan reuse's gates and records.

use serde::{Deserialize, Serialize};

use super::{Checked, Entry, Miss, Mode, Pair, RecordedStep, Regret, Settings, Wait, Withheld};
use crate::keys::Key;
use crate::ledger::Counts;
use crate::units::Money;
use crate::wire::Repair;

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// The thresholds in force when the call was made.
    pub settings: Settings,
    /// Whether the fill gate counts this answer: it has tool calls, and the mode is on.
    pub fills: bool,
    pub step: Option<Step>,
    pub wait: Option<Wait>,
    /// The step is a sample for a gate that a few more could open.
    pub is_gate_near: bool,
    pub verdicts: Vec<Verdict>,
    pub recorded: Option<(Key, RecordedStep)>,
}

/// What became of a selected entry. It counts once for the answer that it follows.
#[derive(Clone, Debug)]
pub struct Step {
    pub after: Key,
    pub pair: Pair,
    pub decision: Decision,
    /// A skip's saving.
    pub saved: Counts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum Decision {
    Sample { miss: Option<Miss>, alone: bool, withheld: Option<Withheld> },
    Skip,
}

/// How a skip was judged. It counts once for that skip.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// The answer that the skip followed.
    pub after: Key,
    pub pair: Pair,
    pub regret: Option<Regret>,
    pub tool_failed: bool,
    pub credit: Money,
    pub assumed_credit: Option<Money>,
}

impl Verdict {
    pub(super) fn key(&self) -> Key {
        self.after.derive("verdict")
    }
}

impl Facts {
    /// Whether posting it could change whether the next request skips.
    pub fn may_turn_a_gate(&self) -> bool {
        let is_sample = self
            .step
            .as_ref()
            .is_some_and(|step| step.decision != Decision::Skip && !step.pair.never_skips());
        self.settings.mode == Mode::Skip
            && ((is_sample && self.is_gate_near)
                || self.verdicts.iter().any(|verdict| verdict.regret.is_some()))
    }

    /// The keys of what must count only once, each with whether it is a skip.
    pub fn claims(&self) -> impl Iterator<Item = (Key, bool)> {
        let step = self.step.iter().map(|step| (step.after, step.decision == Decision::Skip));
        step.chain(self.verdicts.iter().map(|verdict| (verdict.key(), false)))
            .chain(self.wait.map(|wait| (wait.claim(), false)))
    }
}

/// One call's part in plan reuse, for people to read. It holds no results.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    /// The plans that this request brought results for.
    pub checks: Vec<Checked>,
    pub step: Option<TracedStep>,
    pub verdicts: Vec<TracedVerdict>,
    pub repairs: Vec<Repair>,
    pub calls: Vec<TracedCall>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TracedStep {
    pub pair: Pair,
    #[serde(flatten)]
    pub decision: Decision,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TracedVerdict {
    pub pair: Pair,
    pub regret: Option<Regret>,
}

/// A tool that the answer called, and the plan written beside it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TracedCall {
    pub tool: String,
    pub plan: Vec<Entry>,
    /// The start of its arguments, if a plan had foreseen this tool with others.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub arguments: String,
}
