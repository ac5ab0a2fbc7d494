//! Both gates, through the gateway. The engine's own tests cover their arithmetic at the default thresholds.

use proxium_simulator::{Api, End, Move, Raw, Script};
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
async fn the_third_regret_closes_a_gate_and_empties_it() {
    let app = App::skipping().await;
    let regrets: [Script; 3] =
        [read("a.rs").into(), Move::says("That was not needed.").into(), Raw::error(500, "oops").into()];
    for (count, (answer, api)) in regrets.into_iter().zip(Api::ALL).enumerate() {
        assert_has!(app.report().await["pairs"], [{"gate": "open", "recent_skips": count, "recent_regrets": count}]);
        app.step(&mut app.skipped(api).await, answer).await;
    }
    assert_has!(app.report().await, {
        "skips": 3, "regrets": 3, "regrets_by_kind": {"repeated": 1, "disowned": 1, "provider_error": 1},
        "pairs": [{"gate": "shadow", "samples": 0, "matches": 0, "recent_skips": 0, "recent_regrets": 0}],
    });
    app.sample(true).await;
}

#[tokio::test]
async fn trouble_that_says_nothing_about_a_skip_leaves_it_to_the_retry() {
    let app = App::skipping().await;
    let mut agent = app.skipped(Api::Messages).await;
    let overloaded =
        Raw::events(["data: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}\n\n"]);
    for trouble in
        [401, 403, 429, 529].map(|status| Raw::error(status, "later")).into_iter().chain([overloaded])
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
async fn after_a_chain_a_repeat_falls_on_its_own_skip_and_the_text_on_the_last() {
    let app = App::skipping().await;
    let second = merged(reading("b.rs"), json!({"after": "a"}));
    for (answer, regrets) in [
        (Move::calls([read("a.rs")]), json!(["repeated", null])),
        (Move::says("The last call was wrong."), json!([null, "disowned"])),
    ] {
        let mut agent = app
            .planned_with(Api::Chat, json!([merged(reading("a.rs"), json!({"label": "a"})), second]), "a.rs")
            .await;
        for _ in 0..2 {
            assert!(agent.ask().await.unwrap().was_skipped());
            agent.give(&["b.rs"]);
        }
        app.step(&mut agent, answer).await;
        let steps =
            app.op("read_conversation", json!({"id": app.last_request().await["conversation"]})).await;
        assert_has!(steps["steps"][3]["plan_reuse"]["verdicts"], [{"regret": regrets[0]}, {"regret": regrets[1]}]);
    }
}

#[tokio::test]
async fn an_error_from_the_skipped_tool_is_counted_and_is_no_regret() {
    let app = App::skipping().await;
    let mut agent = app.skipped(Api::Messages).await;
    agent.history.last_mut().unwrap()["content"][0]["is_error"] = json!(true);
    agent.ask().await.unwrap();
    assert_has!(app.report().await, {"decided_skips": 1, "regrets": 0, "skipped_tool_errors": 1});
}

#[tokio::test]
async fn a_reset_sends_gates_back_to_shadow_and_past_savings_stay() {
    let app = App::skipping().await;
    let mut agent = app
        .planned_with(Api::Chat, json!([merged(reading("a.rs"), json!({"guard": {"min_lines": 1}}))]), "x")
        .await;
    app.step(&mut agent, read("a.rs")).await;
    app.skipped(Api::Chat).await;
    let saved = app.report().await["saved"].take();
    app.op("reset_plan_gates", json!({"source": "default", "pair": "read|contains"})).await;
    assert_has!(app.report().await, {"skips": 1, "saved": saved, "pairs": [{"gate": "shadow", "samples": 0}, {"gate": "open"}]});
    app.sample(false).await;
    app.op("reset_plan_gates", json!({"source": "default"})).await;
    assert_has!(app.report().await["pairs"], [{"gate": "shadow", "samples": 0}, {"gate": "shadow", "samples": 0}]);
    assert_eq!(app.try_op("reset_plan_gates", json!({"source": "default", "pair": "no|such"})).await.0, 404);
}

/// Starts a conversation whose answer has a call, and says whether the model was asked for plans.
async fn asked(app: &App, name: &str, answer: Move) -> bool {
    let mut agent = app.agent(Api::Chat);
    agent.model = name.to_owned();
    app.step(&mut agent, answer).await;
    app.report().await;
    app.mock.last().is_instructed()
}

#[tokio::test]
async fn a_model_that_writes_no_usable_plans_is_left_alone_and_later_tried_again() {
    let app = App::new().await;
    app.set(json!({"mode": "shadow", "fill_window": 2, "fill_retry": 3})).await;
    let unguarded = || Move::calls([grep().planning(json!([{"tool": "read"}]))]);
    assert!(
        asked(&app, "lazy", unguarded()).await
            && asked(&app, "lazy", Move::says("No call.")).await
            && asked(&app, "lazy", unguarded()).await
    );
    let report = app.report().await;
    assert_has!(report, {"plans": {"with_plan": 2, "instructed_answers": 2}});
    assert_has!(report["banks"], [{"model": "lazy", "answers": 2, "usable": 0, "last_window_bp": 0, "instructed": false}]);
    assert!(report["advice"][0].as_str().unwrap().contains("lazy wrote too few plans"));

    assert!(asked(&app, "keen", unguarded()).await);
    for expected in [false, false, false, true, true, false] {
        assert_eq!(asked(&app, "lazy", Move::calls([grep()])).await, expected);
    }
    app.op("reset_plan_gates", json!({"source": "default"})).await;
    assert!(asked(&app, "lazy", unguarded()).await);
}

#[tokio::test]
async fn an_alias_uses_the_gate_of_the_model_that_last_served_it() {
    let app = App::new().await;
    app.set(json!({"mode": "shadow", "fill_window": 1})).await;
    let from = |model: &str| Move { model: Some(model.to_owned()), ..Move::calls([grep()]) };
    assert!(asked(&app, "fast", from("lazy")).await);
    assert!(!asked(&app, "lazy", from("lazy")).await && !asked(&app, "fast", from("keen")).await);
    assert!(asked(&app, "fast", from("keen")).await);
}
