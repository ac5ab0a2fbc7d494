//! An index of a JSON text: where each value lies, found in one pass, with nothing decoded.

use std::borrow::Cow;
use std::ops::Range;

use jiter::{Jiter, JiterError, Peek};

const MAX_DEPTH: usize = 128;
/// Bounds the index's memory. A 32 MB conversation has about a million values.
const MAX_VALUES: usize = 4_000_000;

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

impl From<JiterError> for InvalidJson {
    fn from(error: JiterError) -> Self {
        Self::Syntax(error.to_string())
    }
}

#[derive(Clone, Copy, Debug)]
struct Node {
    /// Where the member starts: at its key's opening quote, or at the value if it has no key.
    member: u32,
    key_len: u32,
    start: u32,
    end: u32,
    /// Nodes in this subtree, itself included.
    size: u32,
}

/// A JSON text and its index.
#[derive(Debug)]
pub struct Doc<'a> {
    text: &'a str,
    nodes: Vec<Node>,
}

impl<'a> Doc<'a> {
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self, InvalidJson> {
        Self::parse(
            simdutf8::compat::from_utf8(bytes).map_err(|error| InvalidJson::NotUtf8(error.valid_up_to()))?,
        )
    }

    pub fn parse(text: &'a str) -> Result<Self, InvalidJson> {
        if u32::try_from(text.len()).is_err() {
            return Err(InvalidJson::TooLarge);
        }
        let nodes = match Indexer::run(text) {
            // JavaScript agents cut text between the halves of a surrogate pair. That is valid JSON,
            // which jiter refuses, so index a copy of the same length that has no surrogates.
            Err(InvalidJson::Syntax(_)) if text.contains("\\ud") || text.contains("\\uD") => {
                Indexer::run(&text.replace("\\ud", "\\u0").replace("\\uD", "\\u0"))
            }
            indexed => indexed,
        }?;
        Ok(Self { text, nodes })
    }

    pub fn root(&self) -> Json<'_> {
        Json { text: self.text, nodes: &self.nodes }
    }
}

struct Indexer<'a> {
    base: usize,
    parser: Jiter<'a>,
    nodes: Vec<Node>,
}

impl<'a> Indexer<'a> {
    fn run(text: &'a str) -> Result<Vec<Node>, InvalidJson> {
        let nodes = Vec::with_capacity(32 + text.len() / 128);
        let mut indexer = Self { base: text.as_ptr().addr(), parser: Jiter::new(text.as_bytes()), nodes };
        let peek = indexer.parser.peek()?;
        indexer.value(peek, None, 0)?;
        indexer.parser.finish()?;
        Ok(indexer.nodes)
    }

    fn value(&mut self, peek: Peek, key: Option<(usize, usize)>, depth: usize) -> Result<(), InvalidJson> {
        let (at, start, base) = (self.nodes.len(), self.parser.current_index(), self.base);
        if at == MAX_VALUES {
            return Err(InvalidJson::TooLarge);
        }
        let (member, key_len) = key.unwrap_or((start, 0));
        self.nodes.push(Node {
            member: member as u32,
            key_len: key_len as u32,
            start: start as u32,
            end: 0,
            size: 0,
        });
        let locate = |key: &[u8]| (key.as_ptr().addr() - base - 1, key.len());
        match peek {
            Peek::Object | Peek::Array if depth == MAX_DEPTH => return Err(InvalidJson::TooDeep),
            Peek::Object => {
                let mut key = self.parser.next_object_bytes()?.map(locate);
                while key.is_some() {
                    let peek = self.parser.peek()?;
                    self.value(peek, key, depth + 1)?;
                    key = self.parser.next_key_bytes()?.map(locate);
                }
            }
            Peek::Array => {
                let mut next = self.parser.known_array()?;
                while let Some(peek) = next {
                    self.value(peek, None, depth + 1)?;
                    next = self.parser.array_step()?;
                }
            }
            Peek::String => drop(self.parser.known_bytes()?),
            _ => self.parser.known_skip(peek)?,
        }
        self.nodes[at].end = self.parser.current_index() as u32;
        self.nodes[at].size = (self.nodes.len() - at) as u32;
        Ok(())
    }
}

/// A value in a [`Doc`], or the absence of one, so that lookups chain.
#[derive(Clone, Copy, Debug, Default)]
pub struct Json<'a> {
    text: &'a str,
    nodes: &'a [Node],
}

impl<'a> Json<'a> {
    pub fn exists(self) -> bool {
        !self.nodes.is_empty()
    }

    /// Present and not `null`.
    pub(crate) fn is_set(self) -> bool {
        !matches!(self.first_byte(), None | Some(b'n'))
    }

    /// Set, and not `""`, `[]` or `{}`.
    pub(crate) fn is_filled(self) -> bool {
        match self.first_byte() {
            Some(b'{' | b'[') => self.nodes.len() > 1,
            Some(b'"') => !self.escaped().is_empty(),
            _ => self.is_set(),
        }
    }

    pub fn is_object(self) -> bool {
        self.first_byte() == Some(b'{')
    }

    pub(crate) fn is_array(self) -> bool {
        self.first_byte() == Some(b'[')
    }

    pub fn is_string(self) -> bool {
        self.first_byte() == Some(b'"')
    }

    pub fn is_true(self) -> bool {
        self.first_byte() == Some(b't')
    }

    /// Whether this is the string `word`, which must need no escapes.
    pub fn is(self, word: &str) -> bool {
        self.is_string() && self.escaped() == word
    }

    /// This value if it is set, else `other`.
    pub fn or(self, other: Self) -> Self {
        if self.is_set() { self } else { other }
    }

    fn first_byte(self) -> Option<u8> {
        self.text.as_bytes().get(self.nodes.first()?.start as usize).copied()
    }

    pub(crate) fn span(self) -> Range<usize> {
        self.nodes.first().map_or(0..0, |node| node.start as usize..node.end as usize)
    }

    /// The span with the member's key.
    pub(crate) fn member_span(self) -> Range<usize> {
        self.nodes.first().map_or(0..0, |node| node.member as usize..node.end as usize)
    }

    /// The value's text as it was sent.
    pub fn raw(self) -> &'a str {
        &self.text[self.span()]
    }

    /// `"key": value`, as it was sent.
    pub(crate) fn raw_member(self) -> &'a str {
        &self.text[self.member_span()]
    }

    /// A string's content with its escapes in place; empty for anything else.
    pub fn escaped(self) -> &'a str {
        self.raw().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default()
    }

    /// A string's content; empty for anything else.
    pub fn text(self) -> Cow<'a, str> {
        unescape(self.escaped())
    }

    pub fn count(self) -> Option<u64> {
        self.raw().parse().ok()
    }

    pub(crate) fn has_key(self, name: &str) -> bool {
        let Some(node) = self.nodes.first().filter(|node| node.key_len as usize >= name.len()) else {
            return false;
        };
        let key = &self.text.as_bytes()[node.member as usize + 1..][..node.key_len as usize];
        // Where they first differ, only an escape can still make them equal.
        match key.iter().zip(name.as_bytes()).position(|(written, wanted)| written != wanted) {
            None => key.len() == name.len(),
            Some(at) => key[at] == b'\\' && str::from_utf8(key).is_ok_and(|key| unescape(key) == name),
        }
    }

    /// An object's members or an array's items.
    pub(crate) fn children(self) -> impl Iterator<Item = Self> + use<'a> {
        let mut rest = self.nodes.get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let (nodes, after) = rest.split_at(rest.first()?.size as usize);
            rest = after;
            Some(Self { text: self.text, nodes })
        })
    }

    /// An array's items; nothing for anything else.
    pub fn items(self) -> impl Iterator<Item = Self> + use<'a> {
        if self.is_array() { self } else { Self::default() }.children()
    }

    /// Of repeated keys the last wins, as in the parsers on both sides.
    pub fn get(self, name: &str) -> Self {
        self.children().filter(|child| child.has_key(name)).last().unwrap_or_default()
    }

    /// The strings of a `content`, which is one string or a list of parts.
    pub fn text_parts(self) -> impl Iterator<Item = Self> + use<'a> {
        std::iter::once(self).chain(self.items().map(|part| part.get("text"))).filter(|text| text.is_string())
    }
}

/// Decodes a JSON string's content. Half a surrogate pair becomes replacement characters.
pub(crate) fn unescape(escaped: &str) -> Cow<'_, str> {
    if !escaped.contains('\\') {
        return Cow::Borrowed(escaped);
    }
    let bytes: serde_bytes::ByteBuf = serde_json::from_str(&format!("\"{escaped}\"")).unwrap_or_default();
    Cow::Owned(
        String::from_utf8(bytes.into_vec())
            .unwrap_or_else(|half| String::from_utf8_lossy(half.as_bytes()).into_owned()),
    )
}

/// The lines of a JSON string's content, each with its line break and whether it has one.
pub(crate) fn escaped_lines(mut rest: &str) -> impl Iterator<Item = (&str, bool)> {
    std::iter::from_fn(move || {
        let (bytes, mut from) = (rest.as_bytes(), 0);
        let end = loop {
            let Some(found) = bytes.get(from..).and_then(|rest| memchr::memchr(b'\\', rest)) else {
                break None;
            };
            from += found + 2;
            if bytes.get(from - 1) == Some(&b'n') {
                break Some(from);
            }
        };
        let (line, after) = rest.split_at(end.unwrap_or(rest.len()));
        rest = after;
        (!line.is_empty()).then_some((line, end.is_some()))
    })
}

/// `text` as a JSON string.
pub(crate) fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// `text` as the content of a JSON string.
pub(crate) fn escape(text: &str) -> String {
    let mut quoted = quote(text);
    quoted.pop();
    quoted.remove(0);
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_found_with_their_spelling_intact() {
        let doc = Doc::parse(r#" { "a" : [ 1.50 , {"b":"x\ny"} ] , "\u0063" : null } "#).unwrap();
        let items: Vec<_> = doc.root().get("a").items().collect();
        assert_eq!(items[0].raw(), "1.50");
        assert_eq!(items[1].get("b").text(), "x\ny");
        assert_eq!(doc.root().get("c").raw_member(), r#""\u0063" : null"#);
        assert!(!doc.root().get("missing").get("deeper").exists());
    }

    #[test]
    fn half_a_surrogate_pair_is_valid_json() {
        let doc = Doc::parse(r#"{"a":"cut \ud83d","b":"\ud83d\ude00"}"#).unwrap();
        assert_eq!(doc.root().get("a").raw(), r#""cut \ud83d""#);
        assert_eq!(doc.root().get("b").text(), "😀");
    }

    #[test]
    fn nesting_is_allowed_to_128_levels() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(Doc::parse(&nested(128)).is_ok());
        assert!(matches!(Doc::parse(&nested(129)), Err(InvalidJson::TooDeep)));
    }

    #[test]
    fn broken_texts_are_refused() {
        for text in ["", "{", r#"{"a":1,}"#, r#"{"a":1} x"#, r#"{"a":NaN}"#, r#"{"a":"\ud8"}"#] {
            assert!(Doc::parse(text).is_err(), "{text}");
        }
        assert!(matches!(Doc::from_bytes(b"{\"a\":\"\xff\"}"), Err(InvalidJson::NotUtf8(6))));
    }
}
