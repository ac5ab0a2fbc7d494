//! A conversation's marks, and a call's part in pruning, in the form that is stored for people to read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::state::Listed;
use super::{Metric, State};
use crate::ledger::{Counts, counted};
use crate::units::estimate_tokens;

/// Sums are kept in thousandths of an input token.
pub const THOUSANDTHS: i64 = 1000;

/// One mark, and what came of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct MarkLine {
    pub source: String,
    pub id: String,
    /// The tool that gave the output, and its length. Null where they were not recorded.
    #[serde(default)]
    pub tool: Option<String>,
    #[serde(default)]
    pub lines: Option<usize>,
    /// Where a request log has it.
    #[serde(default)]
    pub conversation: Option<String>,
    /// `prune` or `keep`.
    pub mode: String,
    /// The model call that wrote it, from 1.
    pub turn: u32,
    /// False for a mark on the last turn, one that waits until it pays, and one that would remove nothing.
    pub applied: bool,
    pub removed_tokens: u64,
    pub original_tokens: u64,
    pub benefiting_turns: u32,
    pub saved: i64,
}

impl MarkLine {
    /// One conversation's marks, the newest first.
    pub fn newest_first(mut marks: Vec<Self>) -> Vec<Self> {
        marks.sort_by_key(|mark| std::cmp::Reverse(mark.turn));
        marks
    }

    /// Such as "Read, 240 lines".
    pub fn output(&self) -> String {
        match (&self.tool, self.lines) {
            (Some(tool), Some(lines)) => format!("{tool}, {}", counted(lines as u64, "line")),
            _ => self.id.clone(),
        }
    }
}

/// One call's part in pruning, for people to read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "PruningTrace")]
pub struct Trace {
    /// The outputs that its answer marked.
    pub marked: Vec<String>,
    /// The tokens that its request went without.
    pub removed_tokens: i64,
}

impl Trace {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl State {
    /// Of the call that has just left this state, and these counts.
    pub(crate) fn trace(&self, counts: &Counts) -> Trace {
        let is_new =
            |listed: &&Listed| listed.mark.as_ref().is_some_and(|mark| mark.turn == self.turns);
        let marked = self.outputs.iter().filter(is_new);
        Trace {
            marked: marked
                .map(|listed| format!("{}, {}", listed.tool, counted(listed.lines as u64, "line")))
                .collect(),
            removed_tokens: counts.get(Metric::RemovedTokens),
        }
    }

    pub(crate) fn marks(&self, source: &str) -> Vec<MarkLine> {
        let lines = self.outputs.iter().filter_map(|listed| {
            let mark = listed.mark.as_ref()?;
            Some(MarkLine {
                source: source.to_owned(),
                id: listed.id.clone(),
                tool: Some(listed.tool.clone()).filter(|tool| !tool.is_empty()),
                lines: Some(listed.lines),
                conversation: None,
                mode: if mark.filters { "keep" } else { "prune" }.to_owned(),
                turn: mark.turn,
                applied: listed.applied().is_some(),
                removed_tokens: listed.applied().map_or(0, |mark| mark.removed_tokens),
                original_tokens: estimate_tokens(listed.chars),
                benefiting_turns: mark.benefiting_turns,
                saved: mark.saved / THOUSANDTHS,
            })
        });
        lines.collect()
    }
}
