//! How the agents spell their shell tools and their results, and say where they work.

mod output;
mod script;

use std::path::PathBuf;

pub(crate) use self::output::{Output, REMINDER_TAG, only_results_follow, tool_failed};
pub use self::output::{own_output, without_reminders};
pub use self::script::commands_in_script;
use crate::wire::{Call, Doc, Request};

/// Has Claude Code say in a header which calls are compactions, side calls and subagents'.
pub const CLAUDE_HINTS_VARIABLE: &str = "CLAUDE_CODE_GATEWAY_HINT_HEADERS";
pub(crate) const MAX_FOLDER_BYTES: usize = 4096;

/// Each agent's shell tool, and its argument for the command line.
const SHELLS: [(&str, &str); 4] = [
    ("Bash", "command"),
    ("bash", "command"),
    ("exec_command", "cmd"),
    ("shell_command", "command"),
];

/// The argument that holds the command line, if this is an agent's own shell tool.
pub(crate) fn shell_argument(tool: &str) -> Option<&'static str> {
    SHELLS.into_iter().find(|(name, _)| *name == tool).map(|(_, argument)| argument)
}

/// A call in few words: its shell line, or the tool and its arguments.
pub(crate) fn command_of(call: Call<'_>) -> String {
    let tool = call.name.text();
    let arguments = call.arguments_text();
    let line = shell_argument(&tool)
        .and_then(|name| Some(Doc::parse(&arguments).ok()?.root().get(name).text().into_owned()));
    line.filter(|line| !line.is_empty()).unwrap_or_else(|| [&tool, " ", &arguments].concat())
}

/// The folder that the agent tells its model it is in.
pub(crate) fn working_folder(request: &Request<'_>) -> Option<PathBuf> {
    // Only before the first result, because a file that the agent read can say the same.
    let first_result = request.history.turns.iter().flat_map(|turn| &turn.results).next();
    let results =
        first_result.zip(request.history.turns.last().and_then(|turn| turn.results.last()));
    let (start, end) = results
        .map_or((0, 0), |(first, last)| (first.content.span().start, last.content.span().end));
    let text = request.text();
    let named = [text.get(..start)?, text.get(end..)?].into_iter().find_map(|text| {
        ["Primary working directory: ", "Working directory: ", "<cwd>"]
            .iter()
            .find_map(|lead| Some(text.split_once(lead)?.1))
    })?;
    let path =
        named.split(['\\', '<', '"']).next().filter(|path| path.len() <= MAX_FOLDER_BYTES)?;
    Some(PathBuf::from(path)).filter(|folder| folder.is_absolute())
}
