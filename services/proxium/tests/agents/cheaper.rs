//! The real agents under a cap on effort, and Claude Code's subagent on another model.

use proxium_simulator::{Call, Move, Seen};
use serde_json::{Value, json};

use crate::local::scripted;
use crate::support::*;
use crate::workplace::Workplace;
use crate::{LAST_WORDS, has_tools};

const SMALL: &str = "claude-sonnet-5";

/// The calls that had less effort. No call may have missed the cache through Proxium.
async fn capped_calls(app: &App) -> Vec<Value> {
    let mut requests =
        app.op("list_requests", json!({})).await["requests"].as_array().unwrap().clone();
    assert!(requests.iter().all(|request| request["cache_miss"].is_null()), "{requests:?}");
    requests.retain(|request| request["cheaper_call"]["effort"] == "low");
    requests
}

fn assert_capped_and_growing(calls: &[&Seen], holder: &str) {
    assert!(calls.len() > 1 && calls.iter().all(|seen| seen.body[holder]["effort"] == "low"));
    assert!(
        calls.windows(2).all(|pair| pair[1].extends(pair[0])),
        "the provider's view did not only grow"
    );
}

#[tokio::test]
async fn claude_code_runs_with_less_effort_and_its_subagent_on_another_model() {
    let (app, place) = (App::new().await, Workplace::new());
    let file = json!({"file_path": place.repository().join("c.txt")});
    let provider = scripted(move |seen| match (seen.headers.contains_key("x-claude-code-agent-id"), seen.results().len()) {
        (true, 0) => thinking([Call::new("Read", file.clone())]),
        (true, _) => Move::says("It has ended."),
        (false, 0) => {
            let task = json!({"description": "Read", "prompt": "Read c.txt.", "subagent_type": "general-purpose", "run_in_background": false});
            thinking([Call::new("Agent", task)])
        }
        (false, _) => Move::says(LAST_WORDS),
    })
    .await;
    app.add_provider("mock", &provider, json!({"passthrough": true})).await;
    app.op(
        "set_cheaper_calls",
        json!({"source": "*", "max_effort": "low", "subagent_model": SMALL}),
    )
    .await;
    let output = place
        .run(&app, &provider, "Claude Code", "-p 'Have it read.' --allowedTools Read,Agent")
        .await;
    assert!(output.contains(LAST_WORDS), "{output}");

    let seen = provider.seen();
    let (small, main): (Vec<&Seen>, Vec<&Seen>) = seen
        .iter()
        .map(|seen| &**seen)
        .filter(|seen| has_tools(seen))
        .partition(|seen| seen.body["model"] == SMALL);
    assert!(small.iter().all(|seen| seen.headers.contains_key("x-claude-code-agent-id")));
    assert_capped_and_growing(&small, "output_config");
    assert_capped_and_growing(&main, "output_config");
    let moved = |request: &&Value| {
        request["model"] == SMALL && request["cheaper_call"]["asked_model"] == main[0].body["model"]
    };
    assert_eq!(capped_calls(&app).await.iter().filter(moved).count(), small.len());
    let page = app.owner_session().await.get("/requests").await.text;
    assert!(page.contains("in place of claude-") && page.contains("effort low, asked"));
    assert!(app.op("read_cheaper_calls", json!({})).await["net_all_in_usd"].as_f64() > Some(0.0));
}

#[tokio::test]
async fn codex_runs_with_less_effort() {
    let (app, place) = (App::new().await, Workplace::new());
    let provider = scripted(|seen| match seen.results().len() {
        0 => Move::calls([Call::new("exec", json!("text('read')"))]),
        _ => Move::says(LAST_WORDS),
    })
    .await;
    app.add_provider("mock", &provider, json!({"passthrough": true})).await;
    app.op("set_cheaper_calls", json!({"source": "*", "max_effort": "low"})).await;
    let output = place
        .run(
            &app,
            &provider,
            "Codex",
            "exec --skip-git-repo-check -c model_reasoning_effort=high 'Read.'",
        )
        .await;
    assert!(output.contains(LAST_WORDS), "{output}");
    let seen = provider.seen();
    assert_capped_and_growing(
        &seen.iter().map(|seen| &**seen).filter(|seen| has_tools(seen)).collect::<Vec<_>>(),
        "reasoning",
    );
    assert_eq!(capped_calls(&app).await.len(), 2);
}
