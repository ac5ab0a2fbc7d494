//! A tool with a set of guard kinds: the unit that earns the right to skip.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Guard;
use crate::ledger::label;

/// Such as `read|contains` or `Grep|contains+max_lines`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Pair(pub String);

impl Pair {
    pub(crate) fn new(tool: &str, guard: &Guard) -> Self {
        let kinds: Vec<String> = guard.0.keys().map(ToString::to_string).collect();
        Self(format!("{}|{}", label(tool), kinds.join("+")))
    }

    pub fn never_skips(&self) -> bool {
        !self.0.rsplit_once('|').is_some_and(|(tool, _)| is_read(tool))
    }
}

/// Only reads skip. `tool` includes its namespace, so another server's `read` is not one.
pub(crate) fn is_read(tool: &str) -> bool {
    let of_codeindex = ["mcp__codeindex__", "codeindex_"].iter().find_map(|prefix| tool.strip_prefix(prefix));
    match of_codeindex {
        Some("status" | "search" | "analyze" | "plan_change") => true,
        Some(name) => {
            !name.contains("__") && ["find_", "get_", "read_"].iter().any(|verb| name.starts_with(verb))
        }
        None => matches!(tool, "read" | "grep" | "glob" | "ls" | "list" | "Read" | "Grep" | "Glob" | "LS"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_are_known_by_namespace_and_name() {
        for tool in [
            "read",
            "grep",
            "glob",
            "ls",
            "list",
            "Read",
            "Grep",
            "Glob",
            "LS",
            "mcp__codeindex__search",
            "codeindex_find_refs",
        ] {
            assert!(is_read(tool), "{tool}");
        }
        for tool in [
            "Bash",
            "READ",
            "mcp__files__read",
            "files_read",
            "mcp__codeindex__index_workspace",
            "mcp__codeindex__get_x__write",
        ] {
            assert!(!is_read(tool), "{tool}");
        }
    }
}
