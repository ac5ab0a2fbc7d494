//! What a conversation remembers of pruning. It holds hashes and counts, and no output.

use serde::{Deserialize, Serialize};

use super::texts::Legend;
use crate::savers::SaverState;
use crate::units::Money;
use crate::wire::{MAX_MARKS, Mark};

/// Past this many, a conversation's outputs are no longer listed.
pub const MAX_LISTED: usize = MAX_MARKS;
const MAX_KEEP_STRINGS: usize = 32;
const ALPHABET: &[u8] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// In the order in which they were listed.
    pub(super) outputs: Vec<Listed>,
    /// Real model calls so far.
    pub(super) turns: u32,
    /// The tools carry the argument for marks.
    pub(super) argument: bool,
    /// The legend told the model to use that argument.
    pub(super) explained_argument: bool,
    #[serde(skip_serializing_if = "Legend::is_first")]
    pub(super) legend: Legend,
    /// The legend went into a message, which a provider that holds the history still has.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) legend_in_history: bool,
    /// The signatures of the thinking blocks that are left out, hashed.
    pub(super) dropped_thinking: Vec<u64>,
    /// The size of the last call's new inventory.
    pub(super) last_inventory_tokens: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Listed {
    pub(super) id: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) tool: String,
    /// Its call's id, hashed.
    pub(super) key: u64,
    /// The key of the last result before the inventory that lists it.
    pub(super) after: u64,
    /// The call, hashed, to notice when the model makes it again.
    pub(super) command: u64,
    pub(super) lines: usize,
    pub(super) chars: usize,
    /// The model call that first saw it.
    pub(super) turn: u32,
    /// It fetches again what was pruned.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) again: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) mark: Option<Marked>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Marked {
    pub(super) turn: u32,
    pub(super) filters: bool,
    pub(super) stage: Stage,
    /// The lines that stay, by number from 0.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) kept: Vec<usize>,
    pub(super) removed_tokens: u64,
    pub(super) benefiting_turns: u32,
    /// In thousandths of an input token.
    pub(super) saved: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    /// Not yet held against the output, which only the next request brings. With the strings to keep.
    Written(Vec<String>),
    Waiting,
    Applied,
    /// It would remove nothing, or the conversation became bound.
    #[default]
    Dropped,
}

impl Marked {
    /// Credits one more call that went without the output. `read_rate` is for a million tokens.
    pub(super) fn count_benefit(&mut self, read_rate: Money) {
        self.benefiting_turns = self.benefiting_turns.saturating_add(1);
        self.saved = self.saved.saturating_add(read_rate.share(self.removed_tokens, 1_000_000).0);
    }
}

impl Listed {
    pub(super) fn applied(&self) -> Option<&Marked> {
        self.mark.as_ref().filter(|mark| mark.stage == Stage::Applied)
    }
}

impl SaverState for State {
    fn has_edited(&self) -> bool {
        !self.is_unused()
    }

    fn dropped_thinking(&self) -> &[u64] {
        &self.dropped_thinking
    }

    fn weight(&self) -> usize {
        self.outputs.len() * 200 + (self.kept_lines() + self.dropped_thinking.len()) * 8
    }
}

impl State {
    pub(crate) fn is_unused(&self) -> bool {
        self.outputs.is_empty() && !self.argument && self.legend != Legend::SystemPrompt
    }

    pub(crate) fn is_blank(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn kept_lines(&self) -> usize {
        self.outputs.iter().filter_map(|output| Some(output.mark.as_ref()?.kept.len())).sum()
    }

    /// Four characters, or more if those are taken.
    pub(super) fn new_id(&self, key: u64) -> String {
        let digits = std::iter::successors(Some(key), |rest| Some(rest / ALPHABET.len() as u64));
        let mut id = String::new();
        for rest in digits {
            id.push(char::from(ALPHABET[(rest % ALPHABET.len() as u64) as usize]));
            if id.len() >= 4 && self.outputs.iter().all(|output| output.id != id) {
                break;
            }
        }
        id
    }

    /// An unknown or ambiguous id does nothing, and neither does a second mark once one is applied.
    pub(super) fn take(&mut self, Mark { id, mut keep }: Mark) {
        let exact = self.outputs.iter().any(|output| output.id == id);
        let mut meant = self
            .outputs
            .iter_mut()
            .filter(|output| if exact { output.id == id } else { output.id.ends_with(&id) });
        if let (Some(output), None) = (meant.next(), meant.next())
            && output.applied().is_none()
            && keep.len() <= MAX_KEEP_STRINGS
        {
            let filters = !keep.is_empty();
            keep.dedup();
            output.mark = Some(Marked {
                turn: self.turns,
                filters,
                stage: Stage::Written(keep),
                ..Marked::default()
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_stay_unique_and_a_suffix_must_name_one_output() {
        let mut state = State::default();
        for key in [7, 7, 8] {
            let id = state.new_id(key);
            state.outputs.push(Listed { id, ..Listed::default() });
        }
        assert_eq!(
            state.outputs.iter().map(|output| &output.id).collect::<Vec<_>>(),
            ["9222", "92222", "A222"]
        );
        let marked = |id: &str| {
            let mut state = state.clone();
            state.take(Mark { id: id.into(), keep: vec![] });
            state.outputs.iter().position(|output| output.mark.is_some())
        };
        assert_eq!(["9222", "2222", "222", "zzzz"].map(marked), [Some(0), Some(1), None, None]);
    }
}
