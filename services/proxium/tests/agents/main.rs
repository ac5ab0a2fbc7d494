//! The real agents, started with the lines that Proxium prints, against a scripted model on loopback.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test does")]

#[path = "../support/mod.rs"]
mod support;

mod auto_mode;
mod cache_keeping;
mod cheaper;
mod clouds;
mod codex;
mod compose;
mod eager;
mod forks;
mod installed;
mod ledger;
mod local;
mod own_setup;
mod prices;
mod refusals;
mod sso;
mod terminal;
mod waits;
mod watching;
mod wide;
mod window;
mod workplace;

use std::sync::Arc;

use proxium_simulator::{Call, Move, Provider, Raw, Seen};
use serde_json::json;

use crate::support::*;
use crate::workplace::Workplace;

const LAST_WORDS: &str = "All three are read.";

fn has_tools(seen: &Seen) -> bool {
    seen.contains("\"parameters\"") || seen.contains("\"input_schema\"")
}

/// A model that reads a.txt, b.txt and c.txt, and plans each read beside the one before.
async fn reader(app: &App, read: impl Fn(&str) -> Call + Send + Sync + 'static) -> Provider {
    let provider = Provider::recording(move |seen| {
        if let Some(token) = granted_token(seen) {
            return token.into();
        }
        let files = ["a.txt", "b.txt", "c.txt"];
        let step = seen.results().len();
        let Some(call) = files.get(step).filter(|_| has_tools(seen)).map(|file| read(file)) else {
            let is_a_call = seen.uri.path().contains("/v1/");
            return if is_a_call {
                Move::says(LAST_WORDS).into()
            } else {
                Raw::error(403, "no way out").into()
            };
        };
        let next =
            files.get(step + 1).filter(|_| call.args.is_object()).map(|file| (file, read(file)));
        // One line only, so the guard passes only if the agent's wrapper is understood.
        let plan = next.map(|(file, next)| json!([{"tool": next.name, "args": next.args, "guard": {"contains": file, "max_lines": 1}}]));
        Move { thinks: true, ..Move::calls([plan.into_iter().fold(call, Call::planning)]) }.into()
    });
    let provider = provider.await.unwrap();
    app.add_provider("mock", &provider, json!({"passthrough": true})).await;
    app.set(json!({"mode": "skip", "min_samples": 1})).await;
    provider
}

/// Checks what every run must show, and returns the calls that reached the model.
fn check_run(provider: &Provider, output: &str) -> Vec<Arc<Seen>> {
    assert!(output.contains(LAST_WORDS) && !output.contains("proxium_next"), "{output}");
    let calls: Vec<_> = provider.seen().into_iter().filter(|seen| has_tools(seen)).collect();
    let last = calls.last().unwrap();
    assert!(
        last.results().len() == 3 && last.results()[2].contains("the end of the trail"),
        "{:?}",
        last.results()
    );
    assert!(
        !last.history().iter().any(
            |item| item["type"] == "function_call" && item.to_string().contains("proxium_next")
        )
    );
    assert!(
        calls.iter().all(|seen| seen.is_instructed()
            && format!("{:?}", seen.headers).contains(workplace::OWN_KEY))
    );
    assert!(
        calls.windows(2).all(|pair| pair[1].extends(&pair[0])),
        "the provider's view did not only grow"
    );
    calls
}

async fn check_one_sample_and_one_skip(
    app: &App,
    provider: &Provider,
    output: &str,
    source: &str,
    pair: &str,
) {
    let steps: Vec<usize> =
        check_run(provider, output).iter().map(|seen| seen.results().len()).collect();
    let report = app.report().await;
    assert_eq!(steps, [0, 1, 3], "the provider gets one call fewer: {report}");
    assert_has!(report, {
        "samples": 1, "matches": 1, "skips": 1, "decided_skips": 1, "regrets": 0, "errors": 0, "repairs": {},
        "pairs": [{"source": source, "pair": pair, "gate": "open"}],
    });
}

#[tokio::test]
async fn claude_code_runs_a_skipped_read() {
    // The older model thinks manually, and gets its reminders inside the results.
    for model in ["claude-opus-5-6", "claude-sonnet-4-5"] {
        let (app, place) = (App::new().await, Workplace::new());
        let repository = place.repository();
        let provider = reader(&app, move |file| {
            Call::new("Read", json!({"file_path": repository.join(file)}))
        })
        .await;
        let arguments = format!(
            "-p 'Follow the trail.' --model {model} --output-format stream-json --verbose --allowedTools Read"
        );
        let output = place.run(&app, &provider, "Claude Code", &arguments).await;
        check_one_sample_and_one_skip(
            &app,
            &provider,
            &output,
            "claude-code",
            "Read|contains+max_lines",
        )
        .await;
    }
}

#[tokio::test]
async fn opencode_runs_a_skipped_read_in_each_format() {
    let place = Workplace::new();
    for (model, endpoint) in [
        ("compatible/m", "/chat/completions"),
        ("anthropic/claude-opus-5-6", "/messages"),
        ("openai/m", "/responses"),
    ] {
        let (app, repository) = (App::new().await, place.repository());
        let provider =
            reader(&app, move |file| Call::new("read", json!({"filePath": repository.join(file)})))
                .await;
        let output = place
            .run(
                &app,
                &provider,
                "opencode",
                &format!("run --pure --format json --model {model} 'Follow the trail.'"),
            )
            .await;
        check_one_sample_and_one_skip(
            &app,
            &provider,
            &output,
            "opencode",
            "read|contains+max_lines",
        )
        .await;
        assert_eq!(app.last_request().await["endpoint"], endpoint);
    }
}

#[tokio::test]
async fn codex_with_function_tools_is_sampled_and_never_skips() {
    let (app, place) = (App::new().await, Workplace::new());
    let provider = reader(&app, |file| {
        Call::new("exec_command", json!({"cmd": format!("cat {file}"), "login": false}))
    })
    .await;
    let output = place
        .run(
            &app,
            &provider,
            "Codex",
            "exec --json --skip-git-repo-check --model gpt-5.5 'Follow the trail.'",
        )
        .await;
    assert_eq!(check_run(&provider, &output).len(), 4);
    assert_has!(app.report().await, {
        "samples": 2, "matches": 2, "skips": 0, "errors": 0,
        "pairs": [{"source": "codex", "pair": "exec_command|contains+max_lines", "never_skips": true}],
    });
}

#[tokio::test]
async fn codex_in_code_mode_is_unharmed() {
    let (app, place) = (App::new().await, Workplace::new());
    let script = |file: &str| {
        format!("text((await tools.exec_command({{cmd: 'cat {file}', login: false}})).output)")
    };
    let provider = reader(&app, move |file| Call::new("exec", json!(script(file)))).await;
    let output = place
        .run(&app, &provider, "Codex", "exec --json --skip-git-repo-check 'Follow the trail.'")
        .await;
    let calls = check_run(&provider, &output);
    assert!(calls.len() == 4 && calls[0].history()[0]["type"] == "additional_tools");
    assert_has!(app.report().await, {"requests": 4, "samples": 0, "errors": 0, "repairs": {}});
}
