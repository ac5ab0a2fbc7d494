//! What is kept of a plan whose result came back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Entry, GuardKind};
use crate::journal::CallPlan;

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
    /// False where the entries are the rest of a chain, which an earlier step paid for.
    pub fresh: bool,
}

impl Checked {
    pub(super) fn new(plan: &CallPlan, verdicts: Vec<BTreeMap<GuardKind, bool>>, result: &str) -> Self {
        let result = result.chars().take(MAX_RESULT_CHARS).collect();
        Self { entries: plan.entries.clone(), verdicts, result, fresh: plan.fresh }
    }
}

/// Enough to judge, with no model, how another instruction would have done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedStep {
    pub checks: Vec<Checked>,
    /// For each check and each of its entries, whether the model made that call next.
    pub taken: Vec<Vec<bool>>,
    /// The tools that the model called next.
    pub next_tools: Vec<String>,
    /// That call's input and output tokens.
    pub tokens: u64,
}
