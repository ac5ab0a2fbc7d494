//! The real agents, on their default models, pause for longer than the cache lasts.

use proxium_simulator::{Move, Provider};
use serde_json::{Value, json};

use crate::ledger::dollars;
use crate::support::*;
use crate::terminal::Terminal;
use crate::workplace::Workplace;

async fn start(profile: &str, mode: &str) -> (App, Workplace, Provider) {
    let app = App::new().await;
    let provider = crate::local::scripted(|seen| {
        Move::says(if seen.contains("Second task") { "Done with both." } else { "Done with one." })
    })
    .await;
    app.add_expiring_provider(&provider, profile).await;
    app.set_caching(json!({"mode": mode})).await;
    (app, Workplace::new(), provider)
}

/// The report and the bill, at the moment that the second answer has come.
async fn ending(app: &App, provider: &Provider) -> (Value, f64) {
    app.set_caching(json!({"mode": "off"})).await;
    (app.caching().await, dollars(provider.billed()))
}

fn check((off, without): (Value, f64), (on, with): (Value, f64)) {
    let (net, saved) = (on["net_all_in_usd"].as_f64().unwrap(), without - with);
    println!("reported {net:.6}, saved {saved:.6}, of a bill of {without:.6}");
    assert_has!(off, {"misses": {"expired": {"count": 1}}, "pings": {"count": 0}});
    assert_has!(on, {"misses": {}, "kept": {"count": 1}, "pings": {"failed": 0}});
    assert!((0.98 * saved..=saved + 1e-8).contains(&net), "{net} for {saved}: {on}");
}

#[tokio::test]
async fn claude_code_finds_its_cache_after_a_pause() {
    let session = async |mode: &str| {
        let (app, place, provider) = start("anthropic", mode).await;
        let mut terminal =
            Terminal::claude(&place, &provider, &place.recipe(&app, "Claude Code")).await;
        terminal.say("First task").await;
        terminal.wait_for("Done with one.").await;
        tokio::time::sleep(PAUSE).await;
        terminal.say("Second task").await;
        terminal.wait_for("Done with both.").await;
        ending(&app, &provider).await
    };
    let (off, on) = tokio::join!(session("off"), session("on"));
    check(off, on);
}

#[tokio::test]
async fn codex_finds_its_cache_after_a_pause_and_shows_dollars_with_no_price_set() {
    let session = async |mode: &str| {
        let (app, place, provider) = start("openai", mode).await;
        place.run(&app, &provider, "Codex", "exec --skip-git-repo-check 'First task'").await;
        tokio::time::sleep(PAUSE).await;
        place
            .run(&app, &provider, "Codex", "exec --skip-git-repo-check resume --last 'Second task'")
            .await;
        assert_eq!(pings(&provider).is_empty(), mode == "off");
        let (report, bill) = ending(&app, &provider).await;
        // Each list price of Codex's default model is twice that of Claude Code's.
        (report, 2.0 * bill)
    };
    let (off, on) = tokio::join!(session("off"), session("on"));
    assert!(on.0["pings"]["usd"].as_f64() > Some(0.0), "{}", on.0);
    check(off, on);
}
