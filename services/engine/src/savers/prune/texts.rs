//! What the provider reads of pruning. Prompt caches and signed thinking cover these texts, so they can
//! never change.

use std::borrow::Cow;

use crate::units::estimate_tokens;

const HEADING: &str = "Large outputs:";
const MAX_COMMAND_CHARS: usize = 100;

/// A conversation's first inventory starts with this.
pub(super) fn legend(in_argument: bool) -> String {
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
            legend: tokens(legend(false)),
            heading: tokens(inventory("", "")) + crate::wire::MESSAGE_TOKENS,
            line: tokens(inventory_line("k3Fq", 100, command)),
            placeholder: tokens(placeholder(100, command, false)),
            mark: tokens("PRUNE: k3Fq\n".to_owned()),
        }
    }
}
