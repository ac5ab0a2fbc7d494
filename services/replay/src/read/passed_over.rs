//! What a reader met in a file and could not use.

use std::collections::BTreeMap;

use proxium_engine::ledger::label;

#[derive(Debug, Default)]
pub struct PassedOver {
    /// Lines or rows that were no JSON object.
    pub(crate) damaged_lines: usize,
    /// The number of records of each type that no reader knows.
    pub(crate) unknown: BTreeMap<String, usize>,
}

impl PassedOver {
    pub(super) fn add_unknown(&mut self, kind: &str, count: usize) {
        let kind = if kind.is_empty() { "(no type)" } else { kind };
        *self.unknown.entry(label(kind)).or_default() += count;
    }
}
