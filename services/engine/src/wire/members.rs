//! Changes to a request's members, for a host that spells a few of them its own way.

use bytes::Bytes;

use super::InvalidJson;
use super::json::{Doc, quote};
use super::splice::Splice;

/// The members to remove, and the strings to set.
#[derive(Debug, Default)]
pub struct MemberEdits<'a> {
    /// Each is a top-level name, or a path of two with a dot between. A path into a list stands for each item.
    pub remove: Vec<&'a str>,
    pub set: Vec<(&'a str, &'a str)>,
}

impl MemberEdits<'_> {
    pub fn is_empty(&self) -> bool {
        self.remove.is_empty() && self.set.is_empty()
    }

    /// Returns the new body, and whether it asks for a stream.
    pub fn apply(&self, body: &Bytes) -> Result<(Vec<Bytes>, bool), InvalidJson> {
        let doc = Doc::from_bytes(body)?;
        let root = doc.root();
        let mut splice = Splice::default();
        splice.remove_where(root, |member| self.remove.iter().any(|name| member.has_key(name)));
        for (outer, inner) in self.remove.iter().filter_map(|path| path.split_once('.')) {
            let holder = root.get(outer);
            for object in holder.items().chain([holder]).filter(|value| value.is_object()) {
                splice.remove_where(object, |member| member.has_key(inner));
            }
        }
        for (name, text) in &self.set {
            splice.set(root, name, &quote(text));
        }
        Ok((splice.apply_shared(body), root.get("stream").is_true()))
    }
}
