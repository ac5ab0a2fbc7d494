//! Closes the brackets of an unfinished program, so that it can be parsed.
//!
//! It only has to be right most of the time: a prefix that does not parse starts nothing.

use super::MAX_ANALYSED_BYTES;

const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub(crate) struct Prefix {
    text: String,
    within: Within,
    /// What closes each open bracket and template.
    open: Vec<u8>,
    previous: u8,
    /// The last byte that is neither space nor comment.
    significant: u8,
    /// The last place where a call or a statement may have ended, and what was open there.
    cut: (usize, Vec<u8>),
    too_deep: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Within {
    #[default]
    Code,
    Slash,
    /// A string, a template or a regular expression, with the byte that ends it.
    Text(u8),
    Escape(u8),
    LineComment,
    BlockComment,
}

impl Prefix {
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn push(&mut self, code: &str) {
        let start = self.text.len();
        self.text.push_str(code);
        for (at, byte) in (start..MAX_ANALYSED_BYTES).zip(code.bytes()) {
            self.previous = self.step(at, byte);
        }
    }

    /// The length of the text that `closed` would keep.
    pub(crate) fn cut(&self) -> usize {
        self.cut.0
    }

    pub(crate) fn closed(&self) -> String {
        let closers = self.cut.1.iter().rev().map(|byte| char::from(*byte));
        self.text[..self.cut.0].chars().chain(closers).collect()
    }

    pub(crate) fn is_analysable(&self) -> bool {
        !self.too_deep && self.text.len() <= MAX_ANALYSED_BYTES
    }

    /// Returns the byte as the next step should remember it.
    fn step(&mut self, at: usize, byte: u8) -> u8 {
        self.within = match (self.within, byte) {
            (Within::Slash, b'/') => Within::LineComment,
            (Within::Slash, b'*') => {
                self.within = Within::BlockComment;
                return 0;
            }
            (Within::Slash, _) => {
                let follows_value =
                    self.significant.is_ascii_alphanumeric() || b")]_$".contains(&self.significant);
                let divides = follows_value && !self.text[..at - 1].trim_end().ends_with("return");
                self.within = if divides { Within::Code } else { Within::Text(b'/') };
                return self.step(at, byte);
            }
            (Within::Escape(end), _) => {
                self.within = Within::Text(end);
                return 0;
            }
            (Within::Text(end), b'\\') => Within::Escape(end),
            (Within::Text(b'`'), b'{') if self.previous == b'$' => {
                self.open.extend(b"`}");
                Within::Code
            }
            (Within::Text(end), _) if byte == end || (byte == b'\n' && end != b'`') => {
                self.significant = b')';
                Within::Code
            }
            (Within::LineComment, b'\n') => Within::Code,
            (Within::BlockComment, b'/') if self.previous == b'*' => Within::Code,
            (Within::Code, b'/') => Within::Slash,
            (Within::Code, b'\'' | b'"' | b'`') => Within::Text(byte),
            (Within::Code, _) => self.code(at, byte),
            (same, _) => same,
        };
        byte
    }

    fn code(&mut self, at: usize, byte: u8) -> Within {
        match byte {
            b'(' => self.open.push(b')'),
            b'[' => self.open.push(b']'),
            b'{' => self.open.push(b'}'),
            b')' | b']' | b'}' => drop(self.open.pop()),
            _ => {}
        }
        self.too_deep |= self.open.len() > MAX_DEPTH;
        if byte == b'}' && self.open.pop_if(|open| *open == b'`').is_some() {
            return Within::Text(b'`');
        }
        if matches!(byte, b')' | b';' | b'}') && !self.too_deep {
            self.cut = (at + 1, self.open.clone());
        }
        if !byte.is_ascii_whitespace() {
            self.significant = byte;
        }
        Within::Code
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_text_and_comments_do_not_count() {
        for (written, closed) in [
            ("if (a) { f([g('(')", "if (a) { f([g('(')])}"),
            ("f(`${g(\"\\\")\")", "f(`${g(\"\\\")\")}`)"),
            ("f(`${a})`, /[(]\\)/, a / 2, g() /* ) */ // )", "f(`${a})`, /[(]\\)/, a / 2, g())"),
            ("a(); const b = 'c;", "a();"),
            ("{ return /\\(/.test(a)", "{ return /\\(/.test(a)}"),
        ] {
            let mut prefix = Prefix::default();
            written.chars().for_each(|character| prefix.push(&character.to_string()));
            assert_eq!(prefix.closed(), closed);
        }
    }
}
