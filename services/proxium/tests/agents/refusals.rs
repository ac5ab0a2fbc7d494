//! What real clients make of the bytes that Proxium writes itself: refusals and keep-alives.

use std::time::Duration;

use proxium_simulator::{Call, Move};
use serde_json::json;

use crate::LAST_WORDS;
use crate::local::scripted;
use crate::support::*;
use crate::workplace::Workplace;

#[tokio::test]
async fn each_agent_stops_and_shows_why_when_its_budget_is_spent() {
    let (mut app, place) = (App::new().await, Workplace::new());
    let spent = app.op("create_key", json!({"name": "spent", "monthly_budget_usd": 0})).await;
    app.key = spent["key"].as_str().unwrap().to_owned();
    for (agent, arguments) in [
        ("Claude Code", "-p Go"),
        ("Codex", "exec --skip-git-repo-check Go"),
        ("opencode", "run --pure --model anthropic/claude-opus-5-6 Go"),
        ("opencode", "run --pure --model openai/m Go"),
        ("opencode", "run --pure --model compatible/m Go"),
    ] {
        let (line, started) =
            (format!("{} {arguments}", place.recipe(&app, agent)), std::time::Instant::now());
        let (succeeded, output) = place.try_shell(&app.mock.provider, &line).await;
        println!("{agent} {arguments}: stopped after {:?}", started.elapsed());
        assert!(!succeeded && output.contains("used up its monthly budget"), "{agent}: {output}");
    }
    assert!(!app.mock.provider.seen().iter().any(|seen| seen.method == "POST"));
}

/// A call whose events take about 7 seconds, so that Proxium sends a keep-alive while it holds them.
fn slowly(call: Call) -> Move {
    let events = call.args.to_string().len().div_ceil(23) as u32 + 2;
    Move { pace: Duration::from_secs(7) / events, ..Move::calls([call]) }
}

#[tokio::test]
async fn openais_sdk_and_the_agents_accept_a_keep_alive_on_responses() {
    let (app, place) = (App::in_mode("shadow").await, Workplace::new());
    let file = place.repository().join("c.txt");
    let provider = scripted(move |seen| match seen.headers["user-agent"].to_str().unwrap() {
        _ if !seen.results().is_empty() => Move::says(LAST_WORDS),
        agent if agent.starts_with("codex") => slowly(Call::new("exec", json!("text('hello')"))),
        _ => slowly(Call::new("read", json!({"filePath": file}))),
    });
    let provider = provider.await;
    app.add_provider("mock", &provider, json!({"passthrough": true})).await;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/stream.mjs");
    let sdk = format!("OPENAI_BASE_URL={}/v1 OPENAI_API_KEY={} node {script}", app.url, app.key);
    let (sdk, codex, opencode) = tokio::join!(
        place.shell(&provider, &sdk),
        place.run(&app, &provider, "Codex", "exec --skip-git-repo-check Go"),
        place.run(&app, &provider, "opencode", "run --pure --model openai/m Go"),
    );
    assert!(sdk.contains("keepalive") && sdk.contains("c.txt"), "{sdk}");
    assert!(codex.contains(LAST_WORDS) && opencode.contains(LAST_WORDS), "{codex}\n{opencode}");
    assert_has!(app.report().await, {"errors": 0});
}
