//! One conversation, whichever agent recorded it.

use chrono::{DateTime, Local, NaiveDate};
use proxium_engine::wire::{Effort, Metered, Usage};
use serde_json::Value;

use crate::identity::Identity;

/// A smaller time counts from its run's start, and is no date.
pub(crate) const FIRST_DATE_MS: i64 = 1_000_000_000_000;

#[derive(Debug, Default)]
pub struct Run {
    pub agent: String,
    /// The folder that the agent worked in.
    pub project: String,
    /// A subagent's is that of the session that started it.
    pub session: String,
    pub is_subagent: bool,
    /// One call that the agent made beside a conversation. It does not count as a run.
    pub(crate) is_side_call: bool,
    /// Codex's id for this conversation.
    pub(crate) thread: String,
    /// The threads whose history this one may repeat.
    pub(crate) ancestors: Vec<String>,
    /// What the user said before the first answer.
    pub task: String,
    /// The start of the first thing that the user typed.
    pub(crate) first_words: String,
    pub steps: Vec<Step>,
}

/// One model call.
#[derive(Debug, Default)]
pub struct Step {
    pub(crate) identity: Identity,
    /// A name that no other call has. Empty if the transcript gives none.
    pub(crate) id: String,
    /// Codex's counts after this call, which a copy keeps even if it keeps nothing else.
    pub(crate) running_counts: String,
    /// The session that the call's own record names. If empty, it is the run's.
    pub(crate) session: String,
    /// When the call began, in seconds.
    pub at: Option<f64>,
    pub model: String,
    /// If the transcript says.
    pub(crate) effort: Option<Effort>,
    pub text: String,
    pub calls: Vec<Call>,
    pub metered: Metered,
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
    /// Proxium answered with it, and called no model.
    pub(crate) is_skip: bool,
}

impl Run {
    /// A skip reports usage that nobody was billed for. So it is no step, and its calls join those of the step before.
    pub(crate) fn with_skips_folded(mut self) -> Self {
        for step in std::mem::take(&mut self.steps) {
            if !step.calls.iter().any(|call| call.is_skip) {
                self.steps.push(step);
            } else if let Some(before) = self.steps.last_mut() {
                before.calls.extend(step.calls);
                before.user += &step.user;
            }
        }
        self
    }
}

impl Step {
    pub fn usage(&self) -> Usage {
        self.metered.usage
    }

    pub(crate) fn time_ms(&self) -> Option<i64> {
        // Bounded, so that sums of times cannot overflow.
        self.at.map(|seconds| (seconds.clamp(0.0, 1e10) * 1000.0) as i64)
    }

    /// In this machine's time zone.
    pub(crate) fn day(&self) -> Option<NaiveDate> {
        let time =
            DateTime::from_timestamp_millis(self.time_ms().filter(|ms| *ms >= FIRST_DATE_MS)?)?;
        Some(time.with_timezone(&Local).date_naive())
    }

    pub(crate) fn call_chars(&self) -> usize {
        self.calls.iter().map(|call| call.tool.len() + call.chars).sum()
    }

    /// Some versions of Claude Code log the output count from the start of the stream, so a count far
    /// under what is visible is replaced by that.
    pub(crate) fn output_tokens(&self) -> u64 {
        let visible = proxium_engine::units::estimate_tokens(self.text.len() + self.call_chars());
        if self.usage().output < visible / 2 { visible } else { self.usage().output }
    }
}
