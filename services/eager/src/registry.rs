//! The tools that a plan may call, and what the configuration says of each.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flags {
    /// It may start early, and be thrown away.
    pub speculatable: bool,
    /// It changes nothing that another call could see.
    pub side_effect_free: bool,
    /// Identical calls may share one result.
    pub deterministic: bool,
}

impl Flags {
    pub(crate) fn may_start_early(self) -> bool {
        self.speculatable && self.side_effect_free
    }

    pub(crate) fn may_share(self) -> bool {
        self.deterministic && self.side_effect_free
    }
}

/// By tool name.
pub type Registry = BTreeMap<String, Flags>;

/// A tool's value as JSON, or its error's message.
pub type Answer = Result<std::sync::Arc<str>, String>;
