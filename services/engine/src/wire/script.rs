//! Codex's code mode has one tool, which takes a script. A plan rides in a comment line of that.

use std::borrow::Cow;

pub(crate) const SCRIPT_TOOL: &str = "exec";
pub(super) const PLAN_COMMENT: &str = "// proxium_next:";

/// The script less its plan lines, and the last of their plans.
pub(crate) fn without_plan_lines(script: &str) -> (Cow<'_, str>, Option<&str>) {
    fn plan_in(line: &str) -> Option<&str> {
        line.trim().strip_prefix(PLAN_COMMENT).map(str::trim)
    }
    match script.lines().filter_map(plan_in).next_back() {
        Some(plan) => (
            script.split_inclusive('\n').filter(|line| plan_in(line).is_none()).collect(),
            Some(plan),
        ),
        None => (Cow::Borrowed(script), None),
    }
}
