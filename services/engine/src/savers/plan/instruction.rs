//! The text that asks the model for plans.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{GuardKind, first_wording};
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
    #[serde(default = "Wording::first")]
    pub wording: Wording,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wording {
    /// Only conversations that began with it have it.
    First,
    /// It describes only the tools that the agent has.
    Second { has_shell: bool, has_scripts: bool },
}

impl Wording {
    fn first() -> Self {
        Self::First
    }
}

impl Default for Wording {
    fn default() -> Self {
        Self::Second { has_shell: true, has_scripts: false }
    }
}

impl Injection {
    pub fn text(&self) -> String {
        match self.wording {
            Wording::First => first_wording::text(self),
            Wording::Second { has_shell, has_scripts } => {
                let additions = [
                    (!self.keep_plans, PLANS_ARE_HIDDEN),
                    (self.wide && (has_shell || has_scripts), SHELL_READS),
                    (self.wide, GROUPS_AND_ARGUMENTS),
                    (self.wide && has_scripts, SCRIPTS),
                ];
                additions
                    .into_iter()
                    .filter(|(applies, _)| *applies)
                    .fold(self.instruction.rules(), |text, (_, more)| text + "\n" + more)
            }
        }
    }

    /// What it adds to every call of an agent with this many tools.
    pub fn tokens(&self, tools: usize) -> u64 {
        estimate_tokens(self.text().len() + tools * PLAN_PROPERTY_CHARS)
    }
}

const PLANS_ARE_HIDDEN: &str = "The history does not show your earlier plans.";
const SHELL_READS: &str =
    "Read-only shell commands (cat, rg, sed -n, git diff; no globs or variables) count as reads.";
const GROUPS_AND_ARGUMENTS: &str = r#"For up to 8 reads at once, write "calls":[{"tool":...,"args":...},...] in place of "tool" and "args".
An argument may come from the result: {"$from":"path"} is the one file that it names, and {"$from":"line","plus":-20} the one line number, shifted."#;
const SCRIPTS: &str = r#"In an exec script, put the array on a last line of its own: // proxium_next: [...]
To plan a script, write "tool":"exec","args":{"input":"<script>"}; it may only print tools.exec_command results with text()."#;

impl Instruction {
    /// As a new conversation gets it, with plain plans.
    pub fn text(&self) -> String {
        Injection { instruction: self.clone(), ..Injection::default() }.text()
    }

    pub(super) fn guard_lines(&self) -> String {
        self.guards.iter().map(|kind| format!("- {kind}: {}\n", explain(*kind))).collect()
    }

    fn rules(&self) -> String {
        format!(
            "# Planning ahead\n\
             The user runs you through Proxium, a gateway that lowers their bill, and asks for your help where it costs the work nothing.\n\
             If you know which read or search will follow a tool call, write it in that call's proxium_next argument, with a guard on the result. \
             Proxium may then make it for you. At first it only compares your plans with what you do, so a plan may seem to have no effect.\n\
             [{{\"tool\":\"<name>\",\"args\":{{...}},\"guard\":{{...}}}}]\n\
             That is a JSON array of at most {limit} entries (in a string, where the schema says string). All parts of a guard must hold:\n\
             {guards}\
             To chain reads, give an entry a \"label\", and the next one \"after\":\"<that label>\".",
            limit = self.max_entries,
            guards = self.guard_lines(),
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
    fn no_wording_ever_changes() {
        let stored = |wide: bool| serde_json::json!({"instruction": Instruction::default(), "wide": wide, "keep_plans": wide});
        let text = |wide: bool| serde_json::from_value::<Injection>(stored(wide)).unwrap().text();
        assert_eq!(text(false), include_str!("instruction-v1.txt"));
        assert_eq!(text(true), include_str!("instruction-v1-wide-kept.txt"));
        let wording = Wording::Second { has_shell: true, has_scripts: true };
        assert_eq!(
            Injection { wide: true, wording, ..Injection::default() }.text(),
            include_str!("instruction-v2-wide.txt")
        );
    }

    #[test]
    fn it_describes_no_tool_that_the_agent_lacks() {
        let wording = Wording::Second { has_shell: false, has_scripts: false };
        let text = Injection { wide: true, wording, ..Injection::default() }.text();
        assert!(!text.contains("shell") && !text.contains("exec") && text.contains("8 reads"));
    }
}
