//! Reads a JSON text through its index, and decodes only what is asked for.

use std::borrow::Cow;
use std::ops::Range;

use super::index::{InvalidJson, MAX_VALUES, Node, index, tag};

/// A JSON text and its index.
#[derive(Debug)]
pub struct Doc<'a> {
    text: &'a str,
    nodes: Vec<Node>,
}

impl<'a> Doc<'a> {
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self, InvalidJson> {
        Self::from_bytes_up_to(bytes, MAX_VALUES)
    }

    /// Fails with [`InvalidJson::TooLarge`] if the text has more values than this.
    pub fn from_bytes_up_to(bytes: &'a [u8], values: usize) -> Result<Self, InvalidJson> {
        let text = simdutf8::compat::from_utf8(bytes)
            .map_err(|error| InvalidJson::NotUtf8(error.valid_up_to()))?;
        Self::parse_up_to(text, values.min(MAX_VALUES))
    }

    /// The memory of an index of up to this many values.
    pub fn index_bytes(values: usize) -> usize {
        values.min(MAX_VALUES) * size_of::<Node>()
    }

    /// Roughly the memory of the index, and of a [`Request`](super::Request) that is read from it.
    pub fn request_bytes(&self) -> usize {
        /// The lists that make up a history's turns take about this much for each of their values.
        const HISTORY_BYTES_PER_VALUE: usize = 128;
        /// A longer history is not read.
        const MAX_HISTORY_VALUES: usize = 400_000;
        let values = self.nodes.len();
        Self::index_bytes(values) + HISTORY_BYTES_PER_VALUE * values.min(MAX_HISTORY_VALUES)
    }

    /// For a part of a body: an event, or a call's arguments.
    pub fn parse(text: &'a str) -> Result<Self, InvalidJson> {
        Self::parse_up_to(text, MAX_VALUES / 8)
    }

    pub(super) fn parse_up_to(text: &'a str, max_values: usize) -> Result<Self, InvalidJson> {
        Ok(Self { text, nodes: index(text, max_values)? })
    }

    pub fn root(&self) -> Json<'_> {
        Json { text: self.text, nodes: &self.nodes }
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

    /// How many values it is made of, itself included.
    pub fn values(self) -> usize {
        self.nodes.len()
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
        let escaped = self.escaped();
        if escaped.contains('\\') { unquote(self.raw()).into() } else { escaped.into() }
    }

    pub fn count(self) -> Option<u64> {
        self.raw().parse().ok()
    }

    /// A number that is not negative, also one in quotes.
    pub fn number(self) -> Option<f64> {
        let text = if self.is_string() { self.escaped().trim() } else { self.raw() };
        text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
    }

    #[inline]
    pub(crate) fn has_key(self, name: &str) -> bool {
        self.nodes.first().filter(|node| node.tag == tag(name.as_bytes())).is_some_and(|node| {
            let key = node.member as usize + 1..node.start as usize;
            self.text.as_bytes()[key.start..].starts_with(name.as_bytes())
                || spells(&self.text[key], name)
        })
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
    #[inline]
    pub fn get(self, name: &str) -> Self {
        self.member(tag(name.as_bytes()), name)
    }

    fn member(self, tag: u32, name: &str) -> Self {
        let mut found = Self::default();
        for child in self.children() {
            if child.nodes[0].tag == tag && child.has_key(name) {
                found = child;
            }
        }
        found
    }

    /// The strings of a `content`, which is one string or a list of parts.
    pub fn text_parts(self) -> impl Iterator<Item = Self> + use<'a> {
        std::iter::once(self)
            .chain(self.items().map(|part| part.get("text")))
            .filter(|text| text.is_string())
    }
}

/// Whether a key with escapes, which its closing quote and colon follow, means `name`.
#[cold]
fn spells(written: &str, name: &str) -> bool {
    written.rsplit_once('"').is_some_and(|(key, _)| unescape(key) == name)
}

/// Decodes a JSON string's content.
pub(crate) fn unescape(escaped: &str) -> Cow<'_, str> {
    if escaped.contains('\\') {
        unquote(&["\"", escaped, "\""].concat()).into()
    } else {
        escaped.into()
    }
}

/// Half a surrogate pair becomes replacement characters.
fn unquote(quoted: &str) -> String {
    let bytes: serde_bytes::ByteBuf = serde_json::from_str(quoted).unwrap_or_default();
    String::from_utf8(bytes.into_vec())
        .unwrap_or_else(|half| String::from_utf8_lossy(half.as_bytes()).into_owned())
}

/// The lines of a JSON string's content, each with its line break and whether it has one.
pub(crate) fn escaped_lines(mut rest: &str) -> impl Iterator<Item = (&str, bool)> {
    std::iter::from_fn(move || {
        let bytes = rest.as_bytes();
        let mut from = 0;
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
    fn a_key_is_found_by_its_meaning_and_the_last_wins() {
        let doc =
            Doc::parse(r#"{"ab":1,"a\u0062" :2,"ac":3,"abc":4,"a\"":5,"":6,"l":["ab"]}"#).unwrap();
        let found = ["ab", "ac", "a", "a\"", "", "ad"].map(|key| doc.root().get(key).count());
        assert_eq!(found, [Some(2), Some(3), None, Some(5), Some(6), None]);
        assert!(!doc.root().get("l").get("ab").exists());
    }

    #[test]
    fn a_huge_key_is_not_taken_for_its_start() {
        let text = format!(r#"{{"model":1,"model{}":2}}"#, "a".repeat(1 << 24));
        assert_eq!(Doc::parse(&text).unwrap().root().get("model").count(), Some(1));
    }

    #[test]
    fn half_a_surrogate_pair_is_valid_json() {
        let doc = Doc::parse(r#"{"a":"cut \ud83d","b":"\ud83d\ude00"}"#).unwrap();
        assert_eq!(doc.root().get("a").raw(), r#""cut \ud83d""#);
        assert_eq!(doc.root().get("b").text(), "😀");
    }

    #[test]
    fn a_text_that_is_not_utf8_is_refused() {
        assert!(matches!(Doc::from_bytes(b"{\"a\":\"\xff\"}"), Err(InvalidJson::NotUtf8(6))));
    }
}
