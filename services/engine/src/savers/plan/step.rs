//! What is kept of a plan whose result came back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{CallPlan, Entry, GuardKind};

const MAX_RESULT_CHARS: usize = 8000;

/// One call's plan, checked against its result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    pub entries: Vec<Entry>,
    /// For each entry, each guard part's verdict on the whole result.
    pub verdicts: Vec<BTreeMap<GuardKind, bool>>,
    /// The start of the result. It is users' source code.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub result: String,
    /// Where the entries are the rest of a chain, the guard kinds of each entry that led here.
    pub ancestors: Vec<Vec<GuardKind>>,
}

impl Checked {
    pub(super) fn new(
        plan: &CallPlan,
        entries: Vec<Entry>,
        verdicts: Vec<BTreeMap<GuardKind, bool>>,
        result: &str,
    ) -> Self {
        let mut rest = result.chars();
        rest.nth(MAX_RESULT_CHARS - 1);
        let result = result[..result.len() - rest.as_str().len()].to_owned();
        Self { entries, verdicts, result, ancestors: plan.ancestors.clone() }
    }
}

/// Enough to judge, with no model, how another instruction would have done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedStep {
    /// The instruction that the plans were written under.
    pub version: Option<u32>,
    pub wide: bool,
    /// The user spoke, so nothing could be selected.
    pub interrupted: bool,
    /// It was skipped, and that was regretted. This is learnt later, and stored beside the step.
    #[serde(skip)]
    pub regretted: bool,
    pub checks: Vec<Checked>,
    /// For each check and each of its entries, whether the model made that call next.
    pub taken: Vec<Vec<bool>>,
    /// The tools that the model called next.
    pub next_tools: Vec<String>,
    /// That call's input and output tokens.
    pub tokens: u64,
}
