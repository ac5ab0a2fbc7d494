//! What the provider reads of pruning. Prompt caches and signed thinking cover these texts, so they can
//! never change.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::units::estimate_tokens;

const HEADING: &str = "Large outputs:";
const MAX_COMMAND_CHARS: usize = 100;

/// How the model is told of pruning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Legend {
    /// The note that conversations of 0.1.0 and 0.2.0 got with their first inventory.
    #[default]
    FirstNote,
    /// With the first inventory, where pruning began after the conversation did.
    Note,
    SystemPrompt,
}

impl Legend {
    pub(super) fn is_first(&self) -> bool {
        *self == Self::FirstNote
    }

    /// What a conversation's first inventory starts with.
    pub(super) fn note(self, in_argument: bool) -> String {
        match self {
            Self::FirstNote => first_note(in_argument),
            Self::Note => announcement(in_argument) + "\n",
            Self::SystemPrompt => String::new(),
        }
    }
}

pub(super) fn announcement(in_argument: bool) -> String {
    let place = if in_argument {
        "In the proxium_prune argument of a tool call, write"
    } else {
        "End your text with"
    };
    format!(
        "# Dropping finished output\n\
         The user runs you through Proxium, a gateway that lowers their bill, and asks you to drop tool output that you have finished with. \
         After large results, Proxium adds a list headed \"Large outputs\", which gives each an id. {place} a line for each that you no longer need:\n\
         PRUNE: <id>\n\
         KEEP: <id> \"string\" \"another\"\n\
         PRUNE removes the output from your context. KEEP leaves only its lines that hold one of the strings. Running the call again brings it back."
    )
}

fn first_note(in_argument: bool) -> String {
    let place = match in_argument {
        true => "write one line for it in the proxium_prune argument of a tool call",
        false => "end your text with one line for it, before any tool call",
    };
    format!(
        "Note from the gateway, not the user. Large tool outputs get an id below. Once you have taken what you \
         need from one, {place}:\n\
         PRUNE: <id>\n\
         KEEP: <id> \"string\" \"another\"\n\
         PRUNE removes the output from your context. KEEP leaves only its lines that hold one of the strings. \
         Leave alone what you will edit or quote. The user does not see these lines; do not mention them.\n"
    )
}

/// Each of `lines` starts with its line break.
pub(super) fn inventory(legend: &str, lines: &str) -> String {
    [legend, HEADING, lines].concat()
}

pub(super) fn inventory_line(id: &str, lines: usize, command: &str) -> String {
    ["\n- ", id, " · ", &lines.to_string(), " lines · ", &shortened(command)].concat()
}

pub(super) fn placeholder(lines: usize, command: &str, filters: bool) -> String {
    let kept = if filters { " The lines you kept:" } else { "" };
    format!(
        "[pruned: {lines} lines from `{}`. Run it again to bring the text back.{kept}]",
        shortened(command)
    )
}

fn shortened(command: &str) -> Cow<'_, str> {
    if command.len() <= MAX_COMMAND_CHARS && !command.contains(char::is_control) {
        return command.into();
    }
    let mut letters = command.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
    let start: String = letters.by_ref().take(MAX_COMMAND_CHARS).collect();
    if letters.next().is_some() { start + "…" } else { start }.into()
}

/// The tokens that pruning adds for one output, for estimates.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub legend: u64,
    pub heading: u64,
    pub line: u64,
    pub placeholder: u64,
    pub mark: u64,
}

impl Sizes {
    pub fn of(command: &str) -> Self {
        let tokens = |text: String| estimate_tokens(text.chars().count());
        Self {
            legend: tokens(announcement(false)),
            heading: tokens(inventory("", "")) + crate::wire::MESSAGE_TOKENS,
            line: tokens(inventory_line("k3Fq", 100, command)),
            placeholder: tokens(placeholder(100, command, false)),
            mark: tokens("PRUNE: k3Fq\n".to_owned()),
        }
    }
}
