//! Skips in Claude Code's auto mode. The tests of the real agent show what it passes by its own rules.

use proxium_simulator::{Agent, Api, Call};
use serde_json::{Value, json};

use crate::support::*;

fn safeguards(changes: Value) -> Value {
    let folders = json!({"primary": {"path": "/work/repo"}});
    let context = json!({"v": 1, "permission_mode": "auto", "live_cwd": "/work/repo/src", "trusted_directories": folders});
    json!([{"type": "dangerous_tool_use", "classifier_context": merged(context, changes)}])
}

fn read_of(path: &str) -> Call {
    Call::new("Read", json!({"file_path": path}))
}

fn bash(line: &str) -> Call {
    Call::new("Bash", json!({"command": line}))
}

fn grep_in(path: &str) -> Call {
    Call::new("Grep", json!({"pattern": "a", "path": path}))
}

fn glob(pattern: &str) -> Call {
    Call::new("Glob", json!({"pattern": pattern}))
}

/// Turns `agent` into one whose next request selects `call`.
pub(crate) async fn plan(agent: &mut Agent, mock: &Mock, call: &Call, safeguards: &Value) {
    agent.offer("Read", &["file_path"]);
    agent.offer("Bash", &["command"]);
    agent.offer("Grep", &["pattern", "path"]);
    agent.offer("Glob", &["pattern"]);
    agent.extra.insert("safeguards".into(), safeguards.clone());
    mock.will(
        read_of("first").planning(
            json!([{"tool": call.name, "args": call.args, "guard": {"contains": "hit"}}]),
        ),
    );
    agent.ask().await.unwrap();
    agent.give(&["hit"]);
}

async fn planning(app: &App, call: &Call, safeguards: &Value) -> Agent {
    let mut agent = app.agent(Api::Messages);
    agent.system += "\nPrimary working directory: /told/the/model\n";
    plan(&mut agent, &app.mock, call, safeguards).await;
    agent
}

async fn skips(app: &App, call: &Call, safeguards: &Value) -> bool {
    let heard = app.step(&mut planning(app, call, safeguards).await, call.clone()).await;
    assert!(
        heard.was_skipped() != heard.raw.contains("safeguard_results") || !safeguards.is_array()
    );
    heard.was_skipped()
}

async fn with_open_gates() -> App {
    let app = App::new().await;
    app.set(json!({"mode": "skip", "min_samples": 1, "wide": true})).await;
    for call in [read_of("a"), bash("ls"), grep_in("."), glob("*"), read("a")] {
        assert!(!skips(&app, &call, &Value::Null).await);
    }
    app
}

#[tokio::test]
async fn only_reads_inside_the_working_folder_skip_and_no_verdict_is_written() {
    let (app, usual) = (with_open_gates().await, safeguards(json!({})));
    for call in [
        read_of("/work/repo/a.rs"),
        read_of("a.rs"),
        grep_in("/work/repo"),
        glob("**/*.rs"),
        bash("sed -n '1,20p' /work/repo/a.rs | grep -n 'fn main'"),
    ] {
        assert!(skips(&app, &call, &usual).await, "{call:?}");
    }
    let outside = [
        "/work/other/a.rs",
        "/work/repository/a.rs",
        "/work/repo/../a.rs",
        "../../a.rs",
        "~/a.rs",
        " /etc/hosts",
    ];
    let shell = [
        "cat /etc/hosts",
        "cat ../../a.rs",
        "cat .env",
        "git show HEAD:.env",
        "grep -r a --include=/etc/hosts",
        "cd /tmp && ls",
        "rg --files",
        "rg -N a",
        "rg --hidden a",
        "rg 'a$'",
        "rg 'a{2,3}'",
        r"rg a\ b",
        "grep '-r' a",
        "sed -n '/a/,/b/p' a.rs",
        "sed -n '1p;' a.rs",
        "git -C src status",
        "git log -n3",
    ];
    let others = [grep_in("/etc"), glob("/etc/*"), glob("../../*"), read("a")];
    let withheld: Vec<Call> =
        outside.map(read_of).into_iter().chain(shell.map(bash)).chain(others).collect();
    for call in &withheld {
        assert!(!skips(&app, call, &usual).await, "{call:?}");
    }
    assert_has!(app.report().await, {"withheld": {"safeguards": withheld.len()}});
}

#[tokio::test]
async fn an_unknown_check_withholds_everything_and_a_tightened_one_every_shell_read() {
    let app = with_open_gates().await;
    let known = &safeguards(json!({}))[0];
    for (safeguards, read_skips) in [
        (json!([known, {"type": "prompt_injection"}]), false),
        (json!([{"type": "prompt_injection"}]), false),
        (safeguards(json!({"v": 2})), false),
        (safeguards(json!({"live_cwd": "/tmp"})), false),
        (safeguards(json!({"classify_all_shell": true})), true),
        (safeguards(json!({"permission_mode": "plan"})), true),
        (safeguards(json!({"auto_mode": {"soft_deny": ["Never read customer data"]}})), true),
    ] {
        assert_eq!(skips(&app, &read_of("a.rs"), &safeguards).await, read_skips, "{safeguards}");
        assert!(!skips(&app, &bash("cat a.rs"), &safeguards).await, "{safeguards}");
    }
    let bare = json!([{"type": "dangerous_tool_use"}]);
    assert!(skips(&app, &read_of("/told/the/model/a.rs"), &bare).await);
    assert!(!skips(&app, &read_of("/work/repo/a.rs"), &bare).await);
}

#[tokio::test]
async fn a_conversation_that_stops_sending_safeguards_after_a_skip_regrets_it() {
    let app = with_open_gates().await;
    for keeps_them in [true, false] {
        let mut agent = planning(&app, &read_of("a.rs"), &safeguards(json!({}))).await;
        assert!(agent.ask().await.unwrap().was_skipped());
        agent.give(&["text"]);
        agent.extra.retain(|_, _| keeps_them);
        agent.ask().await.unwrap();
    }
    assert_has!(app.report().await, {"decided_skips": 2, "regrets": 1, "regrets_by_kind": {"safeguards_lost": 1}});
}
