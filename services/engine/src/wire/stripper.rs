//! Takes the marks off the end of a text, however it is cut into pieces.

use std::borrow::Cow;

use super::json::{Json, escaped_lines, unescape};
use super::mark::{Mark, might_become_mark};
use super::splice::Splice;

/// A longer line is no mark.
const MAX_LINE: usize = 2000;
/// A longer run of marks is text.
pub(super) const MAX_HELD: usize = 64 * 1024;

/// It works on escaped text, because a piece can stop between the halves of a surrogate pair.
#[derive(Debug, Default)]
pub(super) struct Stripper {
    /// Whole lines that are marks, and blank lines after them.
    held: String,
    marks: Vec<Mark>,
    /// The unfinished line, while it might still be one of those.
    line: String,
    /// The unfinished line is ordinary text, and has gone out.
    in_text: bool,
}

impl Stripper {
    /// Returns what can go out now.
    pub(super) fn push(&mut self, piece: &str) -> String {
        let mut out = String::new();
        for (part, ends_line) in escaped_lines(piece) {
            if self.in_text {
                out.push_str(part);
            } else {
                self.line.push_str(part);
                self.judge_line(ends_line, &mut out);
            }
            self.in_text &= !ends_line;
        }
        out
    }

    /// At the end of the text: what was held and is no mark, and the marks.
    pub(super) fn finish(&mut self) -> (String, Vec<Mark>) {
        let mut out = String::new();
        self.judge_line(true, &mut out);
        (out, std::mem::take(self).marks)
    }

    fn judge_line(&mut self, is_whole: bool, out: &mut String) {
        let line = unescape(&self.line);
        let fits = self.line.len() <= MAX_LINE && self.held.len() <= MAX_HELD;
        let trails = !self.held.is_empty() && line.trim().is_empty();
        if fits && !is_whole && (trails || might_become_mark(&line)) {
            return;
        }
        let mark = (fits && is_whole).then(|| Mark::read(&line)).flatten();
        let is_held = fits && (trails || mark.is_some());
        self.held.push_str(&std::mem::take(&mut self.line));
        if is_held {
            self.marks.extend(mark);
        } else {
            out.push_str(&std::mem::take(&mut self.held));
            self.marks.clear();
            self.in_text = true;
        }
    }
}

/// A whole text less its marks, and those.
pub(super) fn split(escaped: &str) -> (Cow<'_, str>, Vec<Mark>) {
    let mut stripper = Stripper::default();
    let start = stripper.push(escaped);
    let (rest, marks) = stripper.finish();
    (if marks.is_empty() { Cow::Borrowed(escaped) } else { Cow::Owned(start + &rest) }, marks)
}

/// Gives the string `text` this content. Returns whether that is a change.
pub(super) fn set_text(text: Json<'_>, escaped: &str, splice: &mut Splice) -> bool {
    let differs = text.is_string() && text.escaped() != escaped;
    if differs {
        splice.replace_content(text, escaped.to_owned());
    }
    differs
}
