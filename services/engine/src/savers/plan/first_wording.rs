//! The text that conversations of 0.1.0 and 0.2.0 began with. Their providers have cached it, so it can never change.

use super::{Injection, Instruction};

const PLANS_ARE_HIDDEN: &str = " Your plans are not shown in the history, so keep writing them even though earlier calls appear to have none.";
const WIDE: &str = r#"
Read-only shell commands (cat, rg, sed -n, git diff; no globs or variables) suit too.
For up to 8 reads at once, write "calls":[{"tool":...,"args":...},...] in place of "tool" and "args". An entry after them follows the last one's result.
An argument may come from the result: {"$from":"path"} is the one file that it names, and {"$from":"line","plus":-20} the one line number, shifted.
In an exec script, put the array on a last line of its own: // proxium_next: [...]
To plan a script, write "tool":"exec","args":{"input":"<script>"}; it may only print tools.exec_command results with text()."#;

pub(super) fn text(injection: &Injection) -> String {
    let hidden = if injection.keep_plans { "" } else { PLANS_ARE_HIDDEN };
    let wide = if injection.wide { WIDE } else { "" };
    format!("{}{hidden}{wide}", rules(&injection.instruction))
}

fn rules(instruction: &Instruction) -> String {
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
        limit = instruction.max_entries,
        guards = instruction.guard_lines(),
    )
}
