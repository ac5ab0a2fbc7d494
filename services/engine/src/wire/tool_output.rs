//! All that a call returned, and the edits that pruning makes to it.

use std::borrow::Cow;
use std::collections::HashSet;

use super::history::{Call, ToolResult, Turn};
use super::json::{Json, escape, escaped_lines, quote, unescape};
use super::{Format, Rewrite};

/// What a provider counts for a message or block, beyond its text.
pub(crate) const MESSAGE_TOKENS: u64 = 9;

/// One call id can have several results, and each of them several parts.
#[derive(Clone, Copy)]
pub(crate) struct ToolOutput<'r, 'a> {
    turn: &'r Turn<'a>,
    /// From its first result on.
    results: &'r [ToolResult<'a>],
}

/// No real answer has more calls, and finding a call's results takes a pass over them.
const MAX_RESULTS: usize = 1024;

impl<'a> Turn<'a> {
    /// The place of each call's first result.
    pub(crate) fn outputs(&self) -> impl Iterator<Item = usize> {
        let mut seen = HashSet::new();
        (0..self.results.len().min(MAX_RESULTS))
            .filter(move |at| seen.insert(self.results[*at].call_id.escaped()))
    }

    pub(crate) fn output(&self, first_result: usize) -> ToolOutput<'_, 'a> {
        ToolOutput { turn: self, results: &self.results[first_result..] }
    }
}

impl<'a> ToolOutput<'_, 'a> {
    fn id(self) -> &'a str {
        self.results.first().map_or("", |result| result.call_id.escaped())
    }

    pub(crate) fn call(self) -> Call<'a> {
        self.turn
            .calls
            .iter()
            .take(MAX_RESULTS)
            .find(|call| call.id.escaped() == self.id())
            .copied()
            .unwrap_or_default()
    }

    fn texts(self) -> impl Iterator<Item = Json<'a>> {
        let own = self
            .results
            .iter()
            .take(MAX_RESULTS)
            .filter(move |result| result.call_id.escaped() == self.id());
        own.flat_map(|result| result.content.text_parts())
    }

    /// Its text's bytes as sent, which are never fewer than its characters.
    pub(crate) fn size(self) -> usize {
        self.texts().map(|text| text.escaped().len()).sum()
    }

    /// `word` must need no escapes.
    pub(crate) fn mentions(self, word: &str) -> bool {
        self.texts()
            .any(|text| memchr::memmem::find(text.escaped().as_bytes(), word.as_bytes()).is_some())
    }

    pub(crate) fn decoded_chars(self) -> usize {
        self.texts().map(|text| text.text().chars().count()).sum()
    }

    /// Without their line breaks.
    pub(crate) fn escaped_lines(self) -> impl Iterator<Item = &'a str> {
        let lines = self.texts().flat_map(|text| escaped_lines(text.escaped()));
        lines.map(|(line, ends)| if ends { &line[..line.len() - 2] } else { line })
    }

    pub(crate) fn decoded_lines(self) -> Vec<Cow<'a, str>> {
        self.escaped_lines().map(unescape).collect()
    }
}

impl<'a> Rewrite<'_, 'a> {
    /// Leaves only `placeholder` and the lines numbered in `kept`. Parts, images and cache marks stay.
    pub(crate) fn replace_output(
        &mut self,
        output: ToolOutput<'_, 'a>,
        placeholder: &str,
        kept: &[usize],
    ) {
        let lines = output.escaped_lines().take(kept.last().map_or(0, |last| last + 1)).enumerate();
        let lines = lines.filter(|(at, _)| kept.binary_search(at).is_ok());
        let mut text = Some(lines.fold(escape(placeholder), |text, (_, line)| text + "\\n" + line));
        for part in output.texts() {
            self.splice.replace_content(part, text.take().unwrap_or_else(|| "[pruned]".to_owned()));
        }
    }

    /// Adds the user's words after all that followed a turn.
    pub(crate) fn add_note(&mut self, turn: usize, text: &str, inside_result: bool) {
        let turns = &self.request.history.turns;
        let Some(result) = turns[turn].results.last() else { return };
        let message = match self.request.format {
            // A system message may follow the results, and only an answer may follow that.
            Format::Messages => {
                return self.splice.push(
                    result.item.get("content"),
                    &[r#"{"type":"text","text":"#, &quote(text), "}"].concat(),
                );
            }
            _ if inside_result => {
                let last = result.content.text_parts().last().unwrap_or_default();
                return self.splice.extend_string(last, escape(&format!("\n\n{text}")));
            }
            Format::Chat => format!(r#"{{"role":"user","content":{}}}"#, quote(text)),
            Format::Responses => {
                format!(
                    r#"{{"type":"message","role":"user","content":[{{"type":"input_text","text":{}}}]}}"#,
                    quote(text)
                )
            }
        };
        match turns.get(turn + 1).and_then(|next| next.items.first()) {
            Some(next) => self.splice.insert(next.span().start, message + ","),
            None => self.splice.push(self.request.history_list(), &message),
        }
    }
}
