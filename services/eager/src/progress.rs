//! What a plan has done apart from its finished run: its calls so far, and its discarded tries.

use crate::Execution;
use crate::broker::{Call, State};
use crate::shorten::{MAX_KEPT_CHARS, shorten};

const MAX_ARGUMENT_CHARS: usize = 500;

#[derive(Clone, Default)]
pub(crate) struct Progress {
    /// The calls of the try that is under way.
    pub(crate) calls: Vec<CallSummary>,
    pub(crate) discarded: Vec<DiscardedTry>,
}

#[derive(Clone)]
pub(crate) struct CallSummary {
    pub(crate) tool: String,
    pub(crate) arguments: String,
    pub(crate) state: &'static str,
    pub(crate) error: Option<String>,
}

/// An answer of the planner that gave no program to run.
#[derive(Clone)]
pub(crate) struct DiscardedTry {
    pub(crate) why: String,
    /// What the planner said before its program, or in place of one.
    pub(crate) words: String,
    pub(crate) program: String,
    /// The calls that started early.
    pub(crate) calls: Vec<CallSummary>,
}

impl CallSummary {
    pub(crate) fn all(execution: &Execution) -> Vec<Self> {
        execution.broker.calls.iter().map(Self::of).collect()
    }

    fn of(call: &Call) -> Self {
        let (state, error) = match &call.state {
            State::Waiting => ("waiting", None),
            State::Running => ("running", None),
            State::Answered(Ok(_)) => ("answered", None),
            State::Answered(Err(error)) => ("failed", Some(shorten(error, MAX_KEPT_CHARS))),
            State::Cancelled => ("cancelled", None),
        };
        let arguments = shorten(&call.request.arguments, MAX_ARGUMENT_CHARS);
        Self { tool: call.request.tool.clone(), arguments, state, error }
    }
}

impl DiscardedTry {
    pub(crate) fn new(why: &str, answer: &str, execution: &Execution) -> Self {
        let program = execution.program();
        let words = match answer.split_once("```") {
            Some((before, _)) if !program.is_empty() => before,
            _ => answer,
        };
        Self {
            why: why.to_owned(),
            words: shorten(words.trim(), MAX_KEPT_CHARS),
            program: shorten(program, MAX_KEPT_CHARS),
            calls: CallSummary::all(execution),
        }
    }
}
