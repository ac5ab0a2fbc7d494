//! Arguments that are streamed.

use std::borrow::Cow;

use super::answer::Cut;
use super::json::{Doc, quote, unescape};

/// A call's arguments, arriving in pieces. They stay escaped until the end, because a piece can stop
/// between the halves of a surrogate pair.
#[derive(Debug, Default)]
pub(super) struct Fragments {
    escaped: String,
    nesting: Nesting,
}

impl Fragments {
    pub(super) fn push(&mut self, escaped: &str) {
        self.escaped.push_str(escaped);
        self.nesting.scan(&unescape(escaped));
    }

    pub(super) fn len(&self) -> usize {
        self.escaped.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.escaped.is_empty()
    }

    pub(super) fn text(&self) -> Cow<'_, str> {
        unescape(&self.escaped)
    }

    /// Whether the JSON's outer braces have closed.
    pub(super) fn is_closed(&self) -> bool {
        self.nesting.closed
    }

    pub(super) fn holds_half_a_plan(&self) -> bool {
        super::mentions_an_argument(&self.escaped) && Doc::parse(&self.text()).is_err()
    }

    /// The JSON string to send in place of the pieces.
    pub(super) fn quoted(&self, cut: &Cut<'_>) -> String {
        if cut.changed() { quote(&cut.arguments) } else { format!("\"{}\"", self.escaped) }
    }
}

/// Follows brackets and strings across pieces of JSON, to see where it closes without parsing it again
/// for every piece.
#[derive(Debug, Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    after_backslash: bool,
    closed: bool,
}

impl Nesting {
    fn scan(&mut self, piece: &str) {
        for byte in piece.bytes() {
            match byte {
                _ if self.after_backslash => self.after_backslash = false,
                b'\\' => self.after_backslash = self.in_string,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if !byte.is_ascii_whitespace() {
                self.closed = byte == b'}' && self.depth == 0 && !self.in_string;
            }
        }
    }
}
