//! Finds where each value of a JSON text lies, in one pass, with nothing decoded.
//!
//! An agent's request is mostly source code in strings, with an escape every few bytes. JSON crates
//! stop at each one, and this passes over the common ones a block at a time.

use wide::u8x32;

use super::json::unescape;

const MAX_DEPTH: usize = 128;
/// Bounds the index's memory. A 32 MB conversation has about a million values.
pub(super) const MAX_VALUES: usize = 4_000_000;
/// Past this many, room is made for all that the text can hold. Doubling would need the old and the new at once.
const GROWN_VALUES: usize = 1 << 17;
const BLOCK: usize = 32;
/// No key has it, since no UTF-8 starts with 0xff.
const NO_KEY: u32 = u32::MAX;

#[derive(Debug, thiserror::Error)]
pub enum InvalidJson {
    #[error("invalid JSON: {0}")]
    Syntax(String),
    #[error("invalid JSON: the text is not UTF-8 at byte {0}")]
    NotUtf8(usize),
    #[error("the JSON is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("the JSON holds more than {MAX_VALUES} values")]
    TooLarge,
    #[error("the JSON must be an object")]
    NotAnObject,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    /// Where the member starts: at its key's opening quote, or at the value if it has no key.
    pub(super) member: u32,
    /// The [`tag`] of its key.
    pub(super) tag: u32,
    pub(super) start: u32,
    pub(super) end: u32,
    /// Nodes in this subtree, itself included.
    pub(super) size: u32,
}

/// Tells most keys apart in one comparison, by their length and their first and last bytes.
#[inline]
pub(super) fn tag(key: &[u8]) -> u32 {
    let byte = |byte: Option<&u8>| u32::from(byte.copied().unwrap_or(0));
    (key.len().min(0xffff) as u32) << 16 | byte(key.first()) << 8 | byte(key.last())
}

/// The values in the order in which they begin.
pub(super) fn index(text: &str, max_values: usize) -> Result<Vec<Node>, InvalidJson> {
    if u32::try_from(text.len()).is_err() {
        return Err(InvalidJson::TooLarge);
    }
    let mut indexer =
        Indexer { text, at: 0, nodes: Vec::with_capacity(32 + text.len() / 128), max_values };
    indexer.value(None, 0)?;
    match indexer.peek() {
        None => Ok(indexer.nodes),
        Some(_) => Err(expected("the end", indexer.at)),
    }
}

#[cold]
fn expected(what: &str, at: usize) -> InvalidJson {
    InvalidJson::Syntax(format!("expected {what} at byte {at}"))
}

struct Indexer<'a> {
    text: &'a str,
    at: usize,
    nodes: Vec<Node>,
    max_values: usize,
}

impl<'a> Indexer<'a> {
    fn value(&mut self, key: Option<(u32, u32)>, depth: usize) -> Result<(), InvalidJson> {
        let first = self.peek();
        let place = self.nodes.len();
        let start = self.at as u32;
        if place == self.max_values {
            return Err(InvalidJson::TooLarge);
        }
        if place == GROWN_VALUES {
            self.nodes.reserve_exact(self.max_values.min(self.text.len() / 2));
        }
        let (member, tag) = key.unwrap_or((start, NO_KEY));
        self.nodes.push(Node { member, tag, start, end: 0, size: 0 });
        match first {
            Some(b'"') => drop(self.string()?),
            Some(b'{' | b'[') if depth == MAX_DEPTH => return Err(InvalidJson::TooDeep),
            Some(b'{') => self.children(b'}', depth + 1)?,
            Some(b'[') => self.children(b']', depth + 1)?,
            _ if self.take(b"null")
                || self.take(b"true")
                || self.take(b"false")
                || self.number() => {}
            _ => return Err(expected("a value", start as usize)),
        }
        self.nodes[place].end = self.at as u32;
        self.nodes[place].size = (self.nodes.len() - place) as u32;
        Ok(())
    }

    fn children(&mut self, closing: u8, depth: usize) -> Result<(), InvalidJson> {
        self.at += 1;
        let mut more = self.peek() != Some(closing);
        while more {
            let key = if closing == b'}' { Some(self.key()?) } else { None };
            self.value(key, depth)?;
            more = self.peek() == Some(b',');
            self.at += usize::from(more);
        }
        self.take(&[closing])
            .then_some(())
            .ok_or_else(|| expected("a comma or a closing bracket", self.at))
    }

    /// Returns where it starts, and its tag.
    fn key(&mut self) -> Result<(u32, u32), InvalidJson> {
        if self.peek() != Some(b'"') {
            return Err(expected("a key", self.at));
        }
        let start = self.at;
        let may_have_escapes = self.string()?;
        let written = &self.text[start + 1..self.at - 1];
        let tag = if may_have_escapes {
            tag(unescape(written).as_bytes())
        } else {
            tag(written.as_bytes())
        };
        if self.peek() != Some(b':') {
            return Err(expected("a colon", self.at));
        }
        self.at += 1;
        Ok((start as u32, tag))
    }

    /// Returns whether it may have escapes. Half a surrogate pair is valid, and JavaScript agents do send it.
    #[inline(always)]
    fn string(&mut self) -> Result<bool, InvalidJson> {
        let bytes = self.text.as_bytes();
        let mut at = self.at + 1;
        let mut may_have_escapes = false;
        loop {
            let (stops, backslashes) = scan(&bytes[at..]);
            may_have_escapes |= backslashes != 0;
            if stops == 0 {
                at += BLOCK;
                continue;
            }
            at += stops.trailing_zeros() as usize;
            at += match bytes[at..] {
                [b'"', ..] => break,
                [b'\\', b'n' | b't' | b'r' | b'b' | b'f' | b'/' | b'"' | b'\\', ..] => 2,
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => {
                    6
                }
                [b'\\', ..] => return Err(expected("a valid escape", at)),
                _ => return Err(expected("an escape or a closing quote", at)),
            };
        }
        self.at = at + 1;
        Ok(may_have_escapes)
    }

    fn number(&mut self) -> bool {
        self.take(b"-");
        let has_mantissa =
            (self.take(b"0") || self.digits()) && (!self.take(b".") || self.digits());
        if has_mantissa && (self.take(b"e") || self.take(b"E")) {
            _ = self.take(b"+") || self.take(b"-");
            return self.digits();
        }
        has_mantissa
    }

    fn digits(&mut self) -> bool {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        count > 0
    }

    fn take<const N: usize>(&mut self, word: &[u8; N]) -> bool {
        let is_next = self.rest().first_chunk() == Some(word);
        self.at += if is_next { N } else { 0 };
        is_next
    }

    /// Passes over white space first.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                other => return other.copied(),
            }
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }
}

/// Two masks for the first block. Before the lowest bit of the first there is only text and `\n`, `\t` or `\"`.
/// The second has the backslashes. Bytes past the end count as control characters.
#[inline(always)]
fn scan(bytes: &[u8]) -> (u32, u32) {
    let block = u8x32::from_array(bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; BLOCK];
        padded[..bytes.len()].copy_from_slice(bytes);
        padded
    }));
    let is = |byte: u8| block.simd_eq(u8x32::splat(byte));
    let controls = block.min(u8x32::splat(0x1f)).simd_eq(block).to_bitmask();
    let (quotes, backslashes) = (is(b'"').to_bitmask(), is(b'\\').to_bitmask());
    let common = (is(b'n') | is(b't')).to_bitmask() | quotes;
    (controls | (quotes & !(backslashes << 1)) | (backslashes & !(common >> 1)), backslashes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;
    use serde::de::IgnoredAny;

    use super::*;

    fn agrees_with_serde(text: &str) {
        assert_eq!(
            index(text, MAX_VALUES).is_ok(),
            serde_json::from_str::<IgnoredAny>(text).is_ok(),
            "{text}"
        );
    }

    #[test]
    fn an_escape_is_read_alike_at_every_place_in_a_block() {
        let endings = [
            r#"\"""#,
            r#"\\""#,
            r#"\\\"""#,
            r#"\""#,
            r#"\u00e9""#,
            r#"\u00e""#,
            r#"\x""#,
            r#"\\n\n\t""#,
            "\\",
            "\n\"",
            "é\"",
            "",
        ];
        for (length, ending) in
            (0..3 * BLOCK).flat_map(|length| endings.map(|ending| (length, ending)))
        {
            agrees_with_serde(&format!("\"{}{ending}", "a".repeat(length)));
            agrees_with_serde(&format!(
                "{{\"{}{ending}:\"{}\"}}",
                "\\".repeat(length),
                "b".repeat(BLOCK)
            ));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_same_texts_are_valid_as_for_serde(
            (before, after) in select(&[("", ""), ("[", "]"), ("{", "}"), ("{\"a\":", "}"), ("[1", "]")][..]),
            words in prop::collection::vec(select(&[
                "{", "}", "[", "]", ",", ":", " ", "\n", "\"", "\"a\"", "\"b\":", "0", "12", "-", "+", ".", "e", "E", "null", "true", "fals", "\u{c}",
            ][..]), 0..5),
        ) {
            agrees_with_serde(&format!("{before}{}{after}", words.concat()));
        }
    }

    #[test]
    fn an_error_says_what_was_expected_and_where() {
        let error = |text| index(text, MAX_VALUES).unwrap_err().to_string();
        assert_eq!(error(r#"{"a":1,}"#), "invalid JSON: expected a key at byte 7");
        assert_eq!(error(r#"{"a":NaN}"#), "invalid JSON: expected a value at byte 5");
        assert_eq!(error(r#"{"a":"\ud8"}"#), "invalid JSON: expected a valid escape at byte 6");
        assert_eq!(
            error(r#"{"a":"cut"#),
            "invalid JSON: expected an escape or a closing quote at byte 9"
        );
        assert_eq!(error(r#"{"a":1} x"#), "invalid JSON: expected the end at byte 8");
    }

    #[test]
    fn nesting_is_allowed_to_128_levels() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(index(&nested(128), MAX_VALUES).is_ok());
        assert!(matches!(index(&nested(129), MAX_VALUES), Err(InvalidJson::TooDeep)));
    }
}
