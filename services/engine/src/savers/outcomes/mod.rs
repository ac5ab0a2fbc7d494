//! What a request shows of how its session is going. Only flags leave this module, and never a command.

mod commands;

use serde::Serialize;

pub use self::commands::{Ran, read_command};
use super::{Circumstances, Purpose};
use crate::agents::{Output, commands_in_script, shell_argument, without_reminders};
use crate::wire::{Call, Doc, Request, Role, SCRIPT_TOOL, Turn};

/// How Claude Code, Codex and opencode tell the model that the user has stopped it.
const INTERRUPTIONS: [&str; 3] =
    ["[Request interrupted by user", "<turn_aborted>", "Tool execution aborted"];
/// The calls of one answer that are looked at.
const MAX_CALLS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TestRun {
    Passed,
    Failed,
    Unknown,
}

/// What has happened since the model's last answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Signs {
    /// The call is of the session's own conversation, and no subagent's or side call.
    pub is_main: bool,
    pub has_user_spoken: bool,
    pub was_interrupted: bool,
    pub has_committed: bool,
    pub tests: Option<TestRun>,
}

impl Signs {
    pub(crate) fn of(request: &Request<'_>, circumstances: Circumstances) -> Self {
        let is_main = !circumstances.is_subagent && circumstances.purpose == Purpose::Turn;
        let Some(turn) = request.history.turns.last() else {
            // Titles and the like are asked for with no tools.
            let is_main = is_main && request.has_tools();
            return Self { is_main, has_user_spoken: is_main, ..Self::default() };
        };
        let mut signs = Self {
            is_main,
            has_user_spoken: is_main && has_user_spoken(turn),
            was_interrupted: was_interrupted(turn),
            ..Self::default()
        };
        for ran in turn.calls.iter().take(MAX_CALLS).filter_map(|call| ran(*call, turn)) {
            signs.has_committed |= ran.has_committed;
            signs.tests = ran.tests.or(signs.tests);
        }
        signs
    }
}

fn is_interruption(text: &str) -> bool {
    INTERRUPTIONS.iter().any(|mark| text.trim_start().starts_with(mark))
}

fn was_interrupted(turn: &Turn<'_>) -> bool {
    let results = turn.results.iter().flat_map(|result| result.content.text_parts());
    let notes = turn.notes.iter().map(|note| note.text);
    results.chain(notes).any(|text| is_interruption(text.escaped()))
}

fn has_user_spoken(turn: &Turn<'_>) -> bool {
    turn.notes.iter().filter(|note| note.role == Role::User).any(|note| {
        let text = note.text.text();
        let words = without_reminders(&text).trim();
        // The agents put their own notices in tags.
        !words.is_empty() && !words.starts_with('<') && !is_interruption(words)
    })
}

fn ran(call: Call<'_>, turn: &Turn<'_>) -> Option<Ran> {
    let tool = call.name.text();
    let arguments = call.arguments_text();
    if !commands::may_matter(&arguments) {
        return None;
    }
    let line = if tool == SCRIPT_TOOL {
        let [only] = <[_; 1]>::try_from(commands_in_script(&arguments)?).ok()?;
        only["cmd"].as_str()?.to_owned()
    } else {
        Doc::parse(&arguments).ok()?.root().get(shell_argument(&tool)?).text().into_owned()
    };
    let output = Output::of(&tool, &turn.results_of(call.id.escaped()), turn);
    Some(read_command(&line, &output.text, output.exit_code))
}
