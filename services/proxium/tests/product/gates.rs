//! What gates need of a gateway: apps, hang-ups and resets.

use proxium_simulator::{Api, End, Raw};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_gate_opens_at_its_count_and_precision_and_only_for_its_own_app() {
    let app = App::new().await;
    app.set(json!({"mode": "skip", "min_samples": 3, "min_precision_bp": 7500})).await;
    for matches in [true, false, true] {
        app.sample(matches).await;
    }
    assert_has!(app.report().await["pairs"], [{"gate": "shadow", "samples": 3, "precision_bp": 6666}]);
    app.sample(true).await;
    app.skipped(Api::Messages).await;

    let mut other = app.agent(Api::Chat);
    other.headers.push(("x-proxium-source", "other".into()));
    app.step(&mut other, grep().planning(json!([reading("a.rs")]))).await;
    other.give(&["a.rs"]);
    assert!(!app.step(&mut other, read("a.rs")).await.was_skipped());
    let waiting = app.report().await["pairs"][1].take();
    assert_has!(waiting, {"source": "other", "gate": "shadow", "samples_needed": 2});
    assert!(waiting["opens_in_seconds"].is_u64());
}

#[tokio::test]
async fn trouble_that_says_nothing_about_a_skip_leaves_it_to_the_retry() {
    let app = App::skipping().await;
    let mut agent = app.skipped(Api::Messages).await;
    let overloaded =
        Raw::events(["data: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}\n\n"]);
    for trouble in [401, 403, 429, 529]
        .map(|status| Raw::error(status, "later"))
        .into_iter()
        .chain([overloaded])
    {
        app.mock.will(trouble);
        agent.send().await.unwrap();
    }
    app.mock.will(Raw { end: End::Hang, ..Raw::events([": hello\n\n"]) });
    drop(agent.post("/v1/messages").json(&agent.body()).send().await.unwrap());
    eventually("the hang-up is booked", async || app.last_request().await["status"] == 499).await;
    assert_has!(app.report().await, {"decided_skips": 0});
    agent.ask().await.unwrap();
    assert_has!(app.report().await, {"decided_skips": 1, "regrets": 0});
}

#[tokio::test]
async fn a_reset_sends_gates_back_to_shadow_and_past_savings_stay() {
    let app = App::skipping().await;
    let mut agent = app
        .planned_with(
            Api::Chat,
            json!([merged(reading("a.rs"), json!({"guard": {"min_lines": 1}}))]),
            "x",
        )
        .await;
    app.step(&mut agent, read("a.rs")).await;
    app.skipped(Api::Chat).await;
    let saved = app.report().await["saved"].take();
    app.op("reset_plan_gates", json!({"source": "default", "pair": "read|contains"})).await;
    assert_has!(app.report().await, {"skips": 1, "saved": saved, "pairs": [{"gate": "shadow", "samples": 0}, {"gate": "open"}]});
    app.sample(false).await;
    app.op("reset_plan_gates", json!({"source": "default"})).await;
    assert_has!(app.report().await["pairs"], [{"gate": "shadow", "samples": 0}, {"gate": "shadow", "samples": 0}]);
    assert_eq!(
        app.try_op("reset_plan_gates", json!({"source": "default", "pair": "no|such"})).await.0,
        404
    );
}
