//! Edits to spans of a JSON text. What is not edited goes out byte for byte.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use bytes::{Bytes, BytesMut};

use super::json::Json;

/// Unedited runs this long are shared with the original; shorter ones are cheaper to copy.
const SHARE_FROM: usize = 1024;

#[derive(Debug, Default)]
pub(crate) struct Splice {
    edits: Vec<(Range<usize>, String)>,
    /// Where containers that were empty, and have been pushed to, end.
    filled: BTreeSet<usize>,
}

impl Splice {
    pub(crate) fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    pub(crate) fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.edits.push((at..at, text.into()));
    }

    pub(crate) fn replace(&mut self, value: Json<'_>, text: impl Into<String>) {
        if value.exists() {
            self.edits.push((value.span(), text.into()));
        }
    }

    /// Replaces what is between a string's quotes with already escaped text.
    pub(crate) fn replace_content(&mut self, string: Json<'_>, escaped: String) {
        if string.is_string() {
            self.edits.push((string.span().start + 1..string.span().end - 1, escaped));
        }
    }

    /// Adds a last member or item.
    pub(crate) fn push(&mut self, container: Json<'_>, text: &str) {
        if !container.is_object() && !container.is_array() {
            return;
        }
        let at = container.span().end - 1;
        let first = !container.is_filled() && self.filled.insert(at);
        self.insert(at, if first { text.to_owned() } else { [",", text].concat() });
    }

    /// Replaces a member's value, or adds the member.
    pub(crate) fn set(&mut self, object: Json<'_>, key: &str, value: &str) {
        match object.get(key) {
            old if old.exists() => self.replace(old, value),
            _ => self.push(object, &format!("\"{key}\":{value}")),
        }
    }

    /// Adds already escaped text at the end of a string.
    pub(crate) fn extend_string(&mut self, string: Json<'_>, escaped: impl Into<String>) {
        if string.is_string() {
            self.insert(string.span().end - 1, escaped);
        }
    }

    /// Removes members or items, with their commas. Call it once for a container.
    pub(crate) fn remove_where<'a>(
        &mut self,
        container: Json<'a>,
        mut unwanted: impl FnMut(Json<'a>) -> bool,
    ) {
        let mut kept_end = None;
        let mut run: Option<Range<usize>> = None;
        for child in container.children() {
            let span = child.member_span();
            if unwanted(child) {
                run = Some(run.map_or(span.start, |run| run.start)..span.end);
                continue;
            }
            if let Some(run) = run.take() {
                self.edits.push((run.start..span.start, String::new()));
            }
            kept_end = Some(span.end);
        }
        if let Some(run) = run {
            self.edits.push((kept_end.unwrap_or(run.start)..run.end, String::new()));
        }
    }

    pub(crate) fn remove_key(&mut self, object: Json<'_>, key: &str) {
        self.remove_where(object, |member| member.has_key(key));
    }

    /// The edited text as pairs of an unedited run and what follows it. An edit that lies inside a
    /// removed span goes with that span.
    fn pieces(mut self, len: usize) -> impl Iterator<Item = (Range<usize>, String)> {
        self.edits
            .sort_by_key(|(span, _)| (span.start, !span.is_empty(), std::cmp::Reverse(span.end)));
        self.edits.push((len..len, String::new()));
        let mut cursor = 0;
        self.edits.into_iter().filter_map(move |(span, text)| {
            (span.start >= cursor)
                .then(|| (std::mem::replace(&mut cursor, span.end)..span.start, text))
        })
    }

    pub(crate) fn apply(self, original: &str) -> Cow<'_, str> {
        if self.is_empty() {
            return Cow::Borrowed(original);
        }
        let mut edited = String::with_capacity(original.len());
        for (run, text) in self.pieces(original.len()) {
            edited.push_str(&original[run]);
            edited.push_str(&text);
        }
        Cow::Owned(edited)
    }

    /// Like [`Self::apply`], without copying the long runs.
    pub(crate) fn apply_shared(self, original: &Bytes) -> Vec<Bytes> {
        let pieces: Vec<(Range<usize>, String)> = self.pieces(original.len()).collect();
        let is_shared = |run: &Range<usize>| run.len() >= SHARE_FROM;
        let sizes = pieces
            .iter()
            .map(|(run, text)| text.len() + if is_shared(run) { 0 } else { run.len() });
        let mut chunks = Vec::new();
        let mut copied = BytesMut::with_capacity(sizes.sum());
        for (run, text) in pieces {
            if is_shared(&run) {
                chunks.extend([copied.split().freeze(), original.slice(run)]);
            } else {
                copied.extend_from_slice(&original[run]);
            }
            copied.extend_from_slice(text.as_bytes());
        }
        chunks.push(copied.freeze());
        chunks.retain(|chunk: &Bytes| !chunk.is_empty());
        chunks
    }
}

#[cfg(test)]
mod tests {
    use super::super::json::Doc;
    use super::*;

    #[test]
    fn any_subset_of_items_can_be_removed() {
        let text = "[0, 1 ,2,3]";
        let doc = Doc::parse(text).unwrap();
        for mask in 0..16u64 {
            let mut splice = Splice::default();
            splice.remove_where(doc.root(), |item| mask >> item.count().unwrap() & 1 == 1);
            let left: Vec<u64> = serde_json::from_str(&splice.apply(text)).unwrap();
            assert_eq!(left, (0..4).filter(|n| mask >> n & 1 == 0).collect::<Vec<_>>());
        }
    }

    #[test]
    fn members_pushed_into_an_empty_object_are_separated() {
        let doc = Doc::parse("{ }").unwrap();
        let mut splice = Splice::default();
        splice.set(doc.root(), "a", "1");
        splice.set(doc.root(), "b", "2");
        assert_eq!(splice.apply("{ }"), r#"{ "a":1,"b":2}"#);
    }

    #[test]
    fn an_edit_inside_a_removed_item_goes_with_it() {
        let text = r#"[{"a":1},2]"#;
        let doc = Doc::parse(text).unwrap();
        let mut splice = Splice::default();
        splice.set(doc.root().items().next().unwrap(), "a", "9");
        splice.remove_where(doc.root(), Json::is_object);
        assert_eq!(splice.apply(text), "[2]");
    }
}
