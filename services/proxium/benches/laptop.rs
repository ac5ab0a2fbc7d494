//! `proxium replay` beside ccusage, on 1 GB of made-up transcripts; and the status line on a large state file.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a benchmark that cannot run should say so")]

#[path = "../tests/support/mod.rs"]
mod support;

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use proxium_simulator::{Agent, Api};
use serde_json::{Value, json};

use crate::support::*;

const SESSIONS: usize = 500;
const STEPS: usize = 225;
const CCUSAGE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/peers/node_modules/.bin/ccusage");

/// Searches by shell and reads files in turn. Claude Code writes each result twice.
fn step(session: usize, step: usize) -> String {
    let id = format!("{session}_{step}");
    let time =
        chrono::DateTime::from_timestamp((1_780_000_000 + session * 20_000 + step * 20) as i64, 0)
            .unwrap();
    let record = |kind: &str, message: Value| {
        json!({"type": kind, "uuid": format!("{kind}{id}"), "requestId": id, "sessionId": format!("s{session}"), "version": "2.1.358",
               "cwd": format!("/project/{}", session % 9), "timestamp": time.to_rfc3339_opts(chrono::SecondsFormat::Millis, true), "message": message})
    };
    let (name, input) = match step % 3 {
        0 => ("Bash", json!({"command": format!("rg -n 'fn part_{step}' src | head -20")})),
        _ => ("Read", json!({"file_path": format!("/repo/src/part_{step}.rs"), "offset": 10})),
    };
    let output: String = (0..72)
        .map(|line| {
            format!("src/part_{}.rs:{line}:    let total = parts.get(\"n\");\n", step + line)
        })
        .collect();
    let usage = json!({"input_tokens": 3, "cache_read_input_tokens": 20_000 + step * 700, "cache_creation_input_tokens": 700, "output_tokens": 90});
    let call = json!([{"type": "tool_use", "id": id, "name": name, "input": input}]);
    let answer = record(
        "assistant",
        json!({"id": id, "role": "assistant", "model": "claude-opus-4-5", "content": call, "usage": usage}),
    );
    let mut result = record(
        "user",
        json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": output}]}),
    );
    result["toolUseResult"] = json!({"stdout": output});
    format!("{answer}\n{result}\n")
}

/// The median time, and what it printed.
fn timed(rounds: usize, mut command: impl FnMut() -> Command) -> (Duration, String) {
    let mut runs: Vec<_> = (0..rounds)
        .map(|_| (Instant::now(), succeed(&mut command())))
        .map(|(began, printed)| (began.elapsed(), printed))
        .collect();
    runs.sort();
    runs.swap_remove(rounds / 2)
}

fn replay(home: &Path) {
    let folder = home.join(".claude/projects/all");
    std::fs::create_dir_all(&folder).unwrap();
    let mut bytes = 0;
    for session in 0..SESSIONS {
        let text: String = (0..STEPS).map(|at| step(session, at)).collect();
        bytes += text.len();
        std::fs::write(folder.join(format!("s{session}.jsonl")), text).unwrap();
    }
    let at_home = |mut command: Command| {
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home);
        command
    };
    let (own, report) = timed(5, || at_home(proxium(&["replay", "--by", "day", "--json"])));
    let peak_kb = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss();
    let (peer, of_peer) = timed(5, || {
        let mut command = at_home(Command::new(CCUSAGE));
        command.args(["daily", "--json", "--offline"]);
        command
    });
    let [report, of_peer] =
        [report, of_peer].map(|json| serde_json::from_str::<Value>(&json).unwrap());
    assert_eq!(report["tokens"]["output"], of_peer["totals"]["outputTokens"]);
    println!(
        "{} MB of transcripts. Replay: {own:.2?}, ${}, peak {} MB.",
        bytes / 1_000_000,
        report["usd"],
        peak_kb / 1024
    );
    println!(
        "ccusage: {peer:.2?}, ${}. Replay is {:.2} times as fast.",
        of_peer["totals"]["totalCost"],
        peer.div_duration_f64(own)
    );
}

async fn status_line(home: &Path) {
    let (mock, state) = (Mock::new().await, home.join("state"));
    let state_flag = format!("--state-dir={}", state.display());
    let router = Process::start(&mut proxium(&[
        "local",
        &state_flag,
        "--upstream",
        &mock.provider.base_url(),
    ]));
    let mut agent = Agent::new(&client(), Api::Messages, &router.get("url"), "sk-own", "Go.");
    agent.headers.push(("x-claude-code-session-id", "0".to_owned()));
    agent.send().await.unwrap();
    Session::signed_out(&router.get("url")).get("/").await;
    let many = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
                INSERT INTO conversations SELECT randomblob(16), i / 50, called_ms, sums FROM n, conversations";
    rusqlite::Connection::open(state.join("state.sqlite")).unwrap().execute_batch(many).unwrap();
    std::fs::write(home.join("input"), r#"{"session_id": "0"}"#).unwrap();
    let (time, line) = timed(51, || {
        let mut command = proxium(&["stats", "--status-line", &state_flag]);
        command.stdin(File::open(home.join("input")).unwrap());
        command
    });
    assert!(line.contains("spent"), "{line}");
    println!(
        "The status line, for 50 of 100,000 conversations, with its process's start: {time:.1?}."
    );
}

#[tokio::main]
async fn main() {
    let home = tempfile::tempdir_in("/var/tmp").unwrap();
    replay(home.path());
    status_line(home.path()).await;
}
