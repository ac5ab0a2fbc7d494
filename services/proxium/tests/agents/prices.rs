//! Every model that a real agent asks for on its defaults has a list price.

use std::collections::BTreeSet;

use proxium_simulator::Move;
use serde_json::json;

use crate::LAST_WORDS;
use crate::local::scripted;
use crate::support::*;
use crate::workplace::Workplace;

/// Runs an agent with no choice of model, and checks the price of each call, its side calls too.
/// `maker` is the provider's profile, and the only provider that opencode may choose from.
async fn check_default_models(agent: &str, maker: &str, arguments: &str) {
    let (app, place) = (App::new().await, Workplace::new());
    let provider = scripted(|_| Move::says(LAST_WORDS)).await;
    app.add_provider("mock", &provider, json!({"profile": maker, "passthrough": true})).await;
    let recipe = place.recipe(&app, agent);
    // This replaces the workplace's settings, which give opencode models of their own.
    let settings = json!({
        "autoupdate": false, "share": "disabled", "lsp": false, "formatter": false,
        "enabled_providers": [maker],
    });
    place.write(".config/opencode/opencode.json", &settings.to_string());
    let output = place.shell(&provider, &format!("{recipe} {arguments}")).await;
    assert!(output.contains(LAST_WORDS), "{output}");

    let seen = provider.seen();
    let asked_for: BTreeSet<&str> =
        seen.iter().filter_map(|call| call.body["model"].as_str()).collect();
    let total = app.op("read_overview", json!({})).await["total"].take();
    assert!(
        total["unpriced_requests"] == 0 && total["spend_usd"].as_f64() > Some(0.0),
        "{agent} asks for {asked_for:?}, and not all have a price. Run scripts/refresh-prices.py. {total}"
    );
}

#[tokio::test]
async fn claude_codes_default_models_have_a_price() {
    check_default_models("Claude Code", "anthropic", "-p Go").await;
}

#[tokio::test]
async fn codexs_default_models_have_a_price() {
    check_default_models("Codex", "openai", "exec --skip-git-repo-check Go").await;
}

#[tokio::test]
async fn opencodes_default_models_have_a_price_at_both_makers() {
    for maker in ["anthropic", "openai"] {
        check_default_models("opencode", maker, "run --pure --format json Go").await;
    }
}
