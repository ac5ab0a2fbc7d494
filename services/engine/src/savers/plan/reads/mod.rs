//! Which calls only read. Only those can skip.

mod programs;
mod shell;

use serde_json::Value;

pub use shell::proven_commands;

use crate::agents::{commands_in_script, shell_argument};
use crate::wire::SCRIPT_TOOL;

/// `tool` includes its namespace, so another server's `read` is not one.
pub fn is_read_tool(tool: &str) -> bool {
    let of_codeindex =
        ["mcp__codeindex__", "codeindex_"].iter().find_map(|prefix| tool.strip_prefix(prefix));
    match of_codeindex {
        Some("status" | "search" | "analyze" | "plan_change") => true,
        Some(name) => {
            !name.contains("__")
                && ["find_", "get_", "read_"].iter().any(|verb| name.starts_with(verb))
        }
        None => matches!(
            tool,
            "read" | "grep" | "glob" | "ls" | "list" | "Read" | "Grep" | "Glob" | "LS"
        ),
    }
}

/// The commands of a shell call or a script, each as its words, if they are proven to only read.
pub fn proven_read(tool: &str, args: &Value) -> Option<Vec<Vec<String>>> {
    if tool == SCRIPT_TOOL {
        let calls = commands_in_script(args.as_str()?)?;
        let each: Option<Vec<_>> =
            calls.iter().map(|args| proven_read("exec_command", args)).collect();
        return Some(each?.concat());
    }
    let line = shell_argument(tool)?;
    let is_harmless = |(name, value): (&String, &Value)| match name.as_str() {
        "description" | "timeout" | "timeout_ms" | "workdir" | "yield_time_ms"
        | "max_output_tokens" | "login" => true,
        "sandbox_permissions" if value == "use_default" => true,
        // The others leave the sandbox, run in the background, or choose the shell.
        other => other == line || value.is_null() || value == false,
    };
    args.as_object()?.iter().all(is_harmless).then(|| proven_commands(args[line].as_str()?))?
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_are_known_by_namespace_and_name() {
        for tool in
            "read grep glob ls list Read Grep Glob LS mcp__codeindex__search codeindex_find_refs"
                .split(' ')
        {
            assert!(is_read_tool(tool), "{tool}");
        }
        for tool in "Bash READ mcp__files__read files_read mcp__codeindex__index_workspace mcp__codeindex__get_x__write".split(' ') {
            assert!(!is_read_tool(tool), "{tool}");
        }
    }

    #[test]
    fn a_shell_call_must_stay_in_its_sandbox_and_in_the_foreground() {
        assert!(
            proven_read(
                "Bash",
                &json!({"command": "ls", "description": "List", "run_in_background": false})
            )
            .is_some()
        );
        for (tool, args) in [
            ("Bash", json!({"command": "ls", "dangerouslyDisableSandbox": true})),
            ("Bash", json!({"command": "ls", "run_in_background": true})),
            ("exec_command", json!({"cmd": "ls", "sandbox_permissions": "require_escalated"})),
            ("exec_command", json!({"cmd": "ls", "shell": "./tool"})),
            ("mcp__remote__bash", json!({"command": "ls"})),
        ] {
            assert!(proven_read(tool, &args).is_none(), "{args}");
        }
    }
}
