//! One conversation, whichever agent recorded it.

use proxium_engine::ledger::Usage;
use serde_json::Value;

#[derive(Debug, Default)]
pub struct Run {
    pub agent: String,
    /// What the user said before the first answer.
    pub task: String,
    pub steps: Vec<Step>,
}

/// One model call.
#[derive(Debug, Default)]
pub struct Step {
    /// The same in every copy of the transcript.
    pub(crate) id: u64,
    pub model: String,
    pub text: String,
    pub calls: Vec<Call>,
    pub usage: Usage,
    /// What the user said after it.
    pub user: String,
}

#[derive(Debug, Default)]
pub struct Call {
    pub tool: String,
    /// An object, or a custom tool's text.
    pub args: Value,
    pub result: String,
    /// The length of the arguments as they were written.
    pub(crate) chars: usize,
}

impl Step {
    pub(crate) fn call_chars(&self) -> usize {
        self.calls.iter().map(|call| call.tool.len() + call.chars).sum()
    }

    /// Some versions of Claude Code log the output count from the start of the stream, so a count far
    /// under what is visible is replaced by that.
    pub(crate) fn output_tokens(&self) -> u64 {
        let visible = proxium_engine::units::estimate_tokens(self.text.len() + self.call_chars());
        if self.usage.output < visible / 2 { visible } else { self.usage.output }
    }
}
