//! The demo's traffic: three made-up agents that search, read, edit and test, and a model that plans and prunes.

use std::time::Duration;

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Agent, Api, Call, Move, Script, Seen};

/// Each conversation goes round search, read, read, edit and test this often.
const ROUNDS: usize = 4;
/// The step whose tests can take long.
const SLOW_STEP: usize = 14;

#[derive(Clone, Copy, Debug)]
pub struct App {
    pub name: &'static str,
    pub model: &'static str,
    api: Api,
    /// Its tools for searching, reading, editing and running.
    tools: [&'static str; 4],
}

pub const APPS: [App; 3] = [
    App {
        name: "claude-code",
        model: "simulated-large",
        api: Api::Messages,
        tools: ["Grep", "Read", "Edit", "Bash"],
    },
    App {
        name: "opencode",
        model: "simulated-small",
        api: Api::Chat,
        tools: ["grep", "read", "edit", "bash"],
    },
    App {
        name: "codex",
        model: "simulated-large",
        api: Api::Responses,
        tools: ["exec_command"; 4],
    },
];

/// The model. It keeps nearly every promise to read, and is less sure of what it will search for next.
pub fn model(seen: &Seen) -> Script {
    let app = APPS.into_iter().find(|app| app.api == seen.api).unwrap_or(APPS[0]);
    let [search, read, edit, run] = app.tools;
    let step = seen.results().len();
    let round = step / 5;
    let task = seen
        .history()
        .iter()
        .find(|item| item["role"] == "user")
        .map(Value::to_string)
        .unwrap_or_default();
    let dice = xxh3_64(format!("{task}{step}").as_bytes()) % 1000;
    let on = |tool: &str, target: String| Call::new(tool, json!({"target": target}));
    let entry = |label: &str, after: &str, call: Call, guard: Value| json!({"label": label, "after": after, "tool": call.name, "args": call.args, "guard": guard});
    let source = format!("src/part_{round}.rs");
    let tests = format!("tests/part_{round}.rs");

    let (call, plan) = match step % 5 {
        _ if round == ROUNDS => return Move::says("Done. The tests pass.").into(),
        0 => {
            let first = entry("a", "root", on(read, source.clone()), json!({"contains": source}));
            let second = entry("b", "a", on(read, tests), json!({"contains": "mod tests"}));
            (
                on(search, format!("symbol_{}", if dice < 120 { 99 } else { round })),
                json!([first, second]),
            )
        }
        1 => (on(read, if dice < 3 { "README.md".to_owned() } else { source }), Value::Null),
        2 => (on(read, tests), Value::Null),
        3 => (on(edit, source), Value::Null),
        _ if round + 1 == ROUNDS => (on(run, "cargo test".to_owned()), Value::Null),
        _ => (
            on(run, "cargo test".to_owned()),
            json!([entry(
                "a",
                "root",
                on(search, format!("symbol_{}", round + 1)),
                json!({"not_contains": "FAILED"})
            )]),
        ),
    };
    let call = if seen.is_instructed() && !plan.is_null() { call.planning(plan) } else { call };
    let text = match seen.listed().as_slice() {
        _ if step % 5 == 3 && dice < 3 => "That read was not needed.".to_owned(),
        [.., tests] if step % 5 == 3 => format!("The tests need no change.\nPRUNE: {tests}"),
        _ => String::new(),
    };
    Move { text, thinks: true, delay: Duration::from_millis(10 + dice / 50), ..Move::calls([call]) }
        .into()
}

/// Runs one conversation, and returns how many of its calls were skipped. It pauses once, for `pause`.
pub async fn converse(
    client: &reqwest::Client,
    app: App,
    url: &str,
    key: &str,
    number: u64,
    pause: Duration,
) -> reqwest::Result<usize> {
    let files: Vec<String> =
        (0..ROUNDS).map(|part| format!("src/part_{part}.rs and tests/part_{part}.rs")).collect();
    let mut agent = Agent::new(
        client,
        app.api,
        url,
        key,
        &format!("Fix bug {number}, in {}.", files.join(", ")),
    );
    agent.headers.push(("x-proxium-source", app.name.to_owned()));
    agent.model = app.model.to_owned();
    agent.system = "Work carefully, and run the tests after each change. ".repeat(600);
    let mut tools = app.tools.to_vec();
    tools.dedup();
    tools.into_iter().for_each(|tool| agent.offer(tool, &["target"]));

    let mut skips = 0;
    for step in 0.. {
        let heard = agent.ask().await?;
        skips += usize::from(heard.was_skipped());
        if heard.calls.is_empty() {
            break;
        }
        if step == SLOW_STEP {
            tokio::time::sleep(pause).await;
        }
        agent.give(&[&match step % 5 {
            0 => format!("src/part_{}.rs:12: a match", step / 5),
            1 | 2 => "fn work() { let total = parts.iter().sum(); }\n".repeat(240) + "mod tests;",
            3 => "Edited.".to_owned(),
            _ => "test result: ok".to_owned(),
        }]);
    }
    Ok(skips)
}
