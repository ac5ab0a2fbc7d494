//! The text that asks the model for plans.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::GuardKind;
use crate::units::estimate_tokens;
use crate::wire::PLAN_PROPERTY_CHARS;

/// A version of the instruction. Signed thinking covers its text, so what [`Self::text`] returns for
/// given values can never change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Instruction {
    pub version: u32,
    pub guards: Vec<GuardKind>,
    pub max_entries: u8,
}

impl Default for Instruction {
    fn default() -> Self {
        Self { version: 1, guards: GuardKind::VARIANTS.to_vec(), max_entries: 4 }
    }
}

/// What a conversation is asked to plan with. It is frozen, like the text that it makes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Injection {
    pub instruction: Instruction,
    pub wide: bool,
    pub keep_plans: bool,
}

const PLANS_ARE_HIDDEN: &str = " Your plans are not shown in the history, so keep writing them even though earlier calls appear to have none.";
const WIDE: &str = r#"
Read-only shell commands (cat, rg, sed -n, git diff; no globs or variables) suit too.
For up to 8 reads at once, write "calls":[{"tool":...,"args":...},...] in place of "tool" and "args". An entry after them follows the last one's result.
An argument may come from the result: {"$from":"path"} is the one file that it names, and {"$from":"line","plus":-20} the one line number, shifted.
In an exec script, put the array on a last line of its own: // proxium_next: [...]
To plan a script, write "tool":"exec","args":{"input":"<script>"}; it may only print tools.exec_command results with text()."#;

impl Injection {
    pub fn text(&self) -> String {
        let hidden = if self.keep_plans { "" } else { PLANS_ARE_HIDDEN };
        let wide = if self.wide { WIDE } else { "" };
        format!("{}{hidden}{wide}", self.instruction.rules())
    }

    /// What it adds to every call of an agent with this many tools.
    pub fn tokens(&self, tools: usize) -> u64 {
        estimate_tokens(self.text().len() + tools * PLAN_PROPERTY_CHARS)
    }
}

impl Instruction {
    pub fn text(&self) -> String {
        self.rules() + PLANS_ARE_HIDDEN
    }

    fn rules(&self) -> String {
        let guards: String =
            self.guards.iter().map(|kind| format!("- {kind}: {}\n", explain(*kind))).collect();
        format!(
            "# Planning ahead\n\
             Tools take an extra argument, proxium_next. When you can tell which call you will make after this one, \
             write it there with a condition on this call's result. If the condition holds, that call may be made \
             for you at once. Otherwise leave the argument out, or null.\n\
             It is a JSON array (in a string, where the schema says string) of at most {limit} entries:\n\
             {{\"label\":\"a\",\"after\":\"root\",\"tool\":\"<name>\",\"args\":{{...}},\"guard\":{{...}}}}\n\
             \"after\" is \"root\" for this call's result, or an earlier label to follow that entry's result. \
             \"args\" are the complete, literal arguments. \"guard\" needs one or more of these, and all must hold:\n\
             {guards}\
             Plan only a call that you would make whatever else the result says. Reads and searches suit best. \
             Entries after the same step need guards that exclude each other.",
            limit = self.max_entries,
        )
    }
}

fn explain(kind: GuardKind) -> &'static str {
    match kind {
        GuardKind::Contains => "the result has this string, or every string of this list",
        GuardKind::ExitCode => "the command exits with this number",
        GuardKind::FileExists => "this path exists",
        GuardKind::MaxLines => "the result has at most this many lines",
        GuardKind::MinLines => "the result has at least this many lines",
        GuardKind::NotContains => "the result lacks this string, or every string of this list",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_one_offers_six_guards_and_four_entries_within_its_budget() {
        let text = Instruction::default().text();
        assert!(text.chars().count() <= 1400, "{}", text.len());
        assert!(text.contains("at most 4 entries"));
        assert_eq!(text.lines().filter(|line| line.starts_with("- ")).count(), 6);
    }

    #[test]
    fn the_text_of_version_one_never_changes() {
        assert_eq!(Instruction::default().text(), include_str!("instruction-v1.txt"));
        assert_eq!(Injection::default().text(), Instruction::default().text());
    }

    #[test]
    fn the_wide_text_is_within_its_budget_and_never_changes() {
        assert!(WIDE.len() <= 700);
        let text = Injection { wide: true, keep_plans: true, ..Injection::default() }.text();
        assert_eq!(text, include_str!("instruction-v1-wide-kept.txt"));
    }
}
