//! A tool's own output, without what the agent wrapped around it. No other module knows the wrappers.

use std::borrow::Cow;

use crate::wire::{Doc, Role, ToolResult, Turn};

/// What to look for in text that is still escaped, where an agent may write `<` as `\u003c`.
pub(crate) const REMINDER_TAG: &str = "system-reminder";
const REMINDER_OPEN: &str = "<system-reminder>";
const REMINDER_CLOSE: &str = "</system-reminder>";

/// Marks, anywhere in a result, that the agent left some of it out. A file that only quotes one is
/// taken as cut too, which costs no more than a skip.
const CUT_MARKS: [&str; 12] = [
    "<persisted-output>",
    " characters truncated] ...",
    " lines truncated] ...",
    "[Showing results with pagination",
    "(Results are truncated",
    "(Results truncated",
    "(more matches available)",
    "...output truncated...",
    "(line truncated to ",
    "Warning: truncated output",
    " tokens truncated…",
    " chars truncated…",
];

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Output {
    pub(crate) text: String,
    pub(crate) exit_code: Option<i64>,
    /// Part of the output is missing, or is no text.
    pub(crate) partial: bool,
    /// The text is a search's way of saying that it found nothing.
    no_hits: bool,
}

impl Output {
    pub(crate) fn of(tool: &str, results: &[ToolResult<'_>], turn: &Turn<'_>) -> Self {
        let parts: Vec<_> = results
            .iter()
            .flat_map(|result| result.content.text_parts())
            .map(|text| text.text())
            .collect();

        let mut output =
            Self::unwrap(tool, parts, results.iter().filter_map(|result| result.is_error).max());
        output.partial |= results
            .iter()
            .flat_map(|result| result.content.items())
            .any(|part| !part.get("text").is_string());
        // Claude Code says that it cut a Read in the message after the result.
        output.partial |=
            turn.notes.iter().any(|note| note.text.escaped().contains("[Truncated: PARTIAL view"));
        output
    }

    /// `is_error` is `None` where the format has no error flag.
    fn unwrap(tool: &str, mut parts: Vec<Cow<'_, str>>, is_error: Option<bool>) -> Self {
        let whole = if parts.len() == 1 { parts.remove(0) } else { parts.join("\n").into() };
        drop(parts);
        let mut output = Self {
            exit_code: (is_error == Some(false)).then_some(0),
            partial: CUT_MARKS.iter().any(|mark| whole.contains(mark)),
            ..Self::default()
        };
        let text = without_reminders(&whole);
        let text = between(text, "<tool_use_error>", "</tool_use_error>").unwrap_or(text);
        output.text = match tool {
            "Bash" => output.claude_shell(text, is_error),
            "bash" => output.opencode_shell(text),
            "Read" => without_line_numbers(text, &["\t", "→"]),
            "read" => output.opencode_read(text),
            "Grep" | "Glob" | "grep" | "glob" => output.search(text),
            // Nothing wraps it, and it can be many megabytes.
            _ if text.len() == whole.len() && codex_header(text).is_none() => whole.into_owned(),
            _ => output.codex(text),
        };
        output
    }

    pub(crate) fn lines(&self) -> u64 {
        if self.no_hits { 0 } else { self.text.lines().count() as u64 }
    }

    fn claude_shell(&mut self, text: &str, is_error: Option<bool>) -> String {
        let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
        let stated = first.strip_prefix("Exit code ").and_then(|code| code.parse().ok());
        if stated.is_some() && is_error != Some(false) {
            self.exit_code = stated;
            return rest.to_owned();
        }
        if first.starts_with("Command running in background") {
            self.exit_code = None;
            self.partial = true;
        }
        match between(text, "<persisted-output>", "</persisted-output>") {
            Some(wrapped) => wrapped.split_once("):\n").map_or("", |(_, preview)| preview),
            None if text == "(Bash completed with no output)" => "",
            None => text,
        }
        .to_owned()
    }

    /// opencode's shell shows no exit code, and sets no error flag when a command fails.
    fn opencode_shell(&mut self, text: &str) -> String {
        self.exit_code = None;
        let tail = text
            .strip_prefix("...output truncated...")
            .map(|rest| rest.trim_start().split_once('\n').unwrap_or_default().1);
        if text == "(no output)" { "" } else { tail.map_or(text, str::trim_start) }.to_owned()
    }

    fn opencode_read(&mut self, text: &str) -> String {
        let body = text
            .strip_prefix("<path>")
            .and_then(|rest| rest.split_once("</type>\n"))
            .map(|(_, body)| body);
        let wrapped = |open, close| between(body?, open, close);
        let Some(content) = wrapped("<content>\n", "\n</content>")
            .or_else(|| wrapped("<entries>\n", "\n</entries>"))
        else {
            return text.to_owned();
        };
        let (listing, footer) = content.rsplit_once('\n').unwrap_or(("", content));
        self.partial |= !footer.starts_with("(End of file")
            && (footer.contains("Showing") || footer.contains("capped"));
        without_line_numbers(
            if footer.starts_with('(') { listing.trim_end_matches('\n') } else { content },
            &[": "],
        )
    }

    fn search(&mut self, text: &str) -> String {
        self.no_hits = matches!(text.trim(), "No files found" | "No matches found");
        let is_count = |line: &str| {
            line.strip_prefix("Found ")
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        // Claude Code puts a limit that it reached beside the count.
        self.partial |=
            text.lines().next().is_some_and(|line| is_count(line) && line.contains("limit"));
        let is_footer = |line: &str| CUT_MARKS.iter().any(|mark| line.starts_with(mark));
        let hits =
            text.lines().filter(|line| !line.is_empty() && !is_count(line) && !is_footer(line));
        joined(hits)
    }

    /// Codex puts a header before every output. Any other text is left as it is.
    fn codex(&mut self, text: &str) -> String {
        let Some((header, body)) = codex_header(text) else { return text.to_owned() };
        let code = |line: &str| {
            ["Process exited with code ", "Exit code: "]
                .iter()
                .find_map(|lead| line.strip_prefix(lead)?.parse().ok())
        };
        self.exit_code = header.lines().find_map(code);
        self.partial |= header.contains("Process running") || header.contains("Script running");
        let mut body = body.strip_prefix('\n').unwrap_or(body);
        if header.starts_with("Script ") {
            body = body.strip_prefix('\n').unwrap_or(body);
            // A script that prints a command's whole result object shows its exit code.
            if let Ok(printed) = Doc::parse(body)
                && printed.root().get("output").is_string()
            {
                self.exit_code = printed.root().get("exit_code").raw().parse().ok();
                return printed.root().get("output").text().into_owned();
            }
        }
        for notice in ["Warning: truncated output", "Total output lines: "] {
            if body.starts_with(notice) {
                self.partial = true;
                body = body.split_once('\n').unwrap_or_default().1.trim_start_matches('\n');
            }
        }
        body.to_owned()
    }
}

/// The header, and what follows it.
fn codex_header(text: &str) -> Option<(&str, &str)> {
    const FIRST_LINES: [&str; 4] = ["Chunk ID: ", "Wall time", "Exit code: ", "Script "];
    let has_header = FIRST_LINES.iter().any(|first| text.starts_with(first));
    text.split_once("\nOutput:").filter(|(header, _)| has_header && header.contains("Wall time"))
}

/// A recorded result without its wrappers, and whether part of it is missing.
pub fn own_output(tool: &str, result: &str) -> (String, bool) {
    let output = Output::unwrap(tool, vec![result.into()], None);
    (output.text, output.partial)
}

/// Whether nothing but results and the agent's routine reminders follows the answer.
pub(crate) fn only_results_follow(turn: &Turn<'_>) -> bool {
    turn.notes.iter().all(|note| {
        let text = note.text.text();
        let routine = match note.role {
            Role::Agent => true,
            Role::Developer if text.starts_with("<command_sessions>") => true,
            Role::Developer | Role::User => without_reminders(&text).trim().is_empty(),
        };
        note.text.is_string() && routine && !relays_the_user(&text)
    }) && !turn
        .results
        .iter()
        .flat_map(|result| result.content.text_parts())
        .any(|text| relays_the_user(text.escaped()))
}

/// Where the format has no error flag, opencode's words for a missing file are the only sign.
pub(crate) fn tool_failed(result: &ToolResult<'_>) -> bool {
    result.is_error.unwrap_or_else(|| result.content.escaped().starts_with("File not found"))
}

/// Claude Code delivers a message typed during a tool call as a reminder.
fn relays_the_user(text: &str) -> bool {
    ["The user sent a new message", "The user sent the following message"]
        .iter()
        .any(|lead| text.contains(lead))
}

fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    text.strip_prefix(open)?.trim_end().strip_suffix(close)
}

/// Reminders come after the output, so a file that mentions the tag keeps its text.
pub fn without_reminders(mut text: &str) -> &str {
    while let Some(start) =
        text.trim_end().strip_suffix(REMINDER_CLOSE).and_then(|rest| rest.rfind(REMINDER_OPEN))
    {
        text = text[..start].trim_end_matches('\n');
    }
    text
}

/// Also drops the numbered empty line that Claude Code shows after a file's last line break. Before a
/// reminder, that line has lost its separator too.
fn without_line_numbers(text: &str, separators: &[&str]) -> String {
    let unnumbered = text.lines().map(|line| {
        let indented = line.trim_start_matches(' ');
        match indented.trim_start_matches(|c: char| c.is_ascii_digit()) {
            rest if rest.len() == indented.len() => line,
            "" => "",
            rest => {
                separators.iter().find_map(|separator| rest.strip_prefix(separator)).unwrap_or(line)
            }
        }
    });
    joined(unnumbered)
}

/// A list of a result's lines could take many times the result's memory.
fn joined<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let mut text: String = lines.flat_map(|line| [line, "\n"]).collect();
    text.pop();
    text
}

#[cfg(test)]
mod tests;
