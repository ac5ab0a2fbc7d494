use super::*;

/// Text, lines, exit code and whether it is partial.
fn seen(tool: &str, parts: &[&str], is_error: Option<bool>) -> (String, u64, Option<i64>, bool) {
    let output = Output::unwrap(tool, parts.iter().map(|part| (*part).into()).collect(), is_error);
    (output.text.clone(), output.lines(), output.exit_code, output.partial)
}

fn is(
    text: &str,
    lines: u64,
    exit_code: Option<i64>,
    partial: bool,
) -> (String, u64, Option<i64>, bool) {
    (text.to_owned(), lines, exit_code, partial)
}

const OK: Option<bool> = Some(false);
const FAILED: Option<bool> = Some(true);

#[test]
fn claude_codes_shell_states_a_code_only_when_it_fails() {
    assert_eq!(seen("Bash", &["ok\ntwo"], OK), is("ok\ntwo", 2, Some(0), false));
    assert_eq!(seen("Bash", &["Exit code 2\nout\nerr"], FAILED), is("out\nerr", 2, Some(2), false));
    assert_eq!(seen("Bash", &["Exit code 2"], OK), is("Exit code 2", 1, Some(0), false));
    assert_eq!(seen("Bash", &["(Bash completed with no output)"], OK), is("", 0, Some(0), false));
    assert_eq!(seen("Bash", &["denied"], FAILED), is("denied", 1, None, false));
    assert_eq!(seen("Bash", &["Command running in background with ID: b1"], OK).2, None);
}

#[test]
fn claude_codes_long_outputs_are_partial() {
    let saved = "<persisted-output>\nToo large. Saved to: /x\n\nPreview (first 2KB):\na\nb\n</persisted-output>";
    assert_eq!(seen("Bash", &[saved], OK), is("a\nb\n", 2, Some(0), true));
    assert!(seen("Bash", &["Exit code 2\na\n... [900 characters truncated] ...\nz"], FAILED).3);
    let page = "a:1:x\n\n[Showing results with pagination = limit: 250]";
    assert_eq!(seen("Grep", &[page], OK), is("a:1:x", 1, Some(0), true));
}

#[test]
fn claude_codes_read_loses_its_numbers_and_reminders() {
    let reminder =
        "\n\n<system-reminder>\n<total_tokens>9 tokens left</total_tokens>\n</system-reminder>";
    assert_eq!(
        seen("Read", &[&format!("1\ta\n2\tb\n3\tc\n4\t{reminder}")], OK),
        is("a\nb\nc\n", 3, Some(0), false)
    );
    assert_eq!(seen("Read", &[&format!("1\t7\n2{reminder}")], OK), is("7\n", 1, Some(0), false));
    assert_eq!(seen("Read", &["     1→a"], OK).0, "a");
    assert_eq!(
        seen("Read", &["<system-reminder>empty</system-reminder>"], OK),
        is("", 0, Some(0), false)
    );
    assert_eq!(
        seen("Read", &["<tool_use_error>bad</tool_use_error>"], FAILED),
        is("bad", 1, None, false)
    );
}

#[test]
fn a_search_counts_only_its_hits() {
    assert_eq!(
        seen("Grep", &["Found 2 files\na.rs\nb.rs"], OK),
        is("a.rs\nb.rs", 2, Some(0), false)
    );
    assert_eq!(seen("Glob", &["No files found"], OK), is("No files found", 0, Some(0), false));
    let opencode = "Found 2 matches\n/a.rs:\n  Line 1: x\n\n/b.rs:\n  Line 2: x\n";
    assert_eq!(
        seen("grep", &[opencode], None),
        is("/a.rs:\n  Line 1: x\n/b.rs:\n  Line 2: x", 4, None, false)
    );
    assert!(seen("grep", &["Found 100 matches (more matches available)\n/a.rs:"], None).3);
}

#[test]
fn opencodes_shell_never_shows_a_code() {
    assert_eq!(seen("bash", &["(no output)"], OK), is("", 0, None, false));
    assert_eq!(
        seen("bash", &["...output truncated...\n\nSaved to: /x\n\ntail"], None),
        is("tail", 1, None, true)
    );
}

#[test]
fn opencodes_read_loses_its_six_extra_lines() {
    let read = |footer: &str| {
        format!("<path>/a</path>\n<type>file</type>\n<content>\n1: x\n2: y\n\n{footer}\n</content>")
    };
    let whole =
        read("(End of file - total 2 lines)") + "\n\n<system-reminder>\nrules\n</system-reminder>";
    assert_eq!(seen("read", &[&whole], None), is("x\ny", 2, None, false));
    assert_eq!(
        seen("read", &[&read("(Showing lines 1-2 of 9. Use offset=3)")], None),
        is("x\ny", 2, None, true)
    );
    assert_eq!(
        seen("read", &["File not found: /a"], FAILED),
        is("File not found: /a", 1, None, false)
    );
}

#[test]
fn codex_states_its_code_in_a_header() {
    let run = |status: &str, body: &str| {
        seen(
            "exec_command",
            &[&format!(
                "Chunk ID: 1\nWall time: 0.1 seconds\n{status}\nOriginal token count: 3\nOutput:\n{body}"
            )],
            None,
        )
    };
    assert_eq!(run("Process exited with code 0", "a\nb\n"), is("a\nb\n", 2, Some(0), false));
    assert_eq!(run("Process exited with code 1", ""), is("", 0, Some(1), false));
    assert_eq!(run("Process running with session ID 4", "a"), is("a", 1, None, true));
    let long = "Warning: truncated output (900 tokens)\nTotal output lines: 70\n\na…800 tokens truncated…z";
    assert_eq!(
        run("Process exited with code 0", long),
        is("a…800 tokens truncated…z", 1, Some(0), true)
    );
}

#[test]
fn a_codex_script_shows_a_code_only_if_it_prints_one() {
    let header = "Script completed\nWall time 0.1 seconds\nOutput:\n";
    assert_eq!(seen("exec", &[header, "a\nb"], None), is("a\nb", 2, None, false));
    assert_eq!(
        seen("exec", &[header, r#"{"exit_code":3,"output":"a\nb"}"#], None),
        is("a\nb", 2, Some(3), false)
    );
}
