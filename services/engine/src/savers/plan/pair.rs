//! A tool with a set of guard kinds: the unit that earns the right to skip.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Entry, is_read_tool};
use crate::ledger::label;

pub(super) const GROUP: &str = "group";
/// A group that is not all reads. Its samples must not open the gate of those that are.
pub(super) const MIXED_GROUP: &str = "group:mixed";
/// After a shell tool's name, for commands that are proven to only read.
pub(super) const PROVEN: &str = ":read";

/// Such as `read|contains` or `Grep|contains+max_lines`.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Pair(pub String);

impl Pair {
    pub(crate) fn new(tool: &str, entry: &Entry) -> Self {
        let mut kinds: Vec<String> = entry.guard.0.keys().map(ToString::to_string).collect();
        kinds.extend(entry.from.then(|| "from".to_owned()));
        kinds.sort();
        Self(format!("{}|{}", label(tool), kinds.join("+")))
    }

    pub fn never_skips(&self) -> bool {
        !self
            .0
            .rsplit_once('|')
            .is_some_and(|(tool, _)| is_read_tool(tool) || tool == GROUP || tool.ends_with(PROVEN))
    }
}
