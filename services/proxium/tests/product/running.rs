//! Settings that change under a running conversation. The provider checks every signature.

use proxium_simulator::{Agent, Api, Bill, Move, Raw};
use serde_json::json;

use crate::support::*;

/// Takes a step, and says whether the model was asked for plans.
async fn instructed(app: &App, agent: &mut Agent, answer: Move) -> bool {
    let heard = app.step(agent, answer).await;
    assert_eq!(heard.status, 200, "{}", heard.raw);
    assert!(!heard.was_skipped() && !heard.raw.contains("proxium_next"));
    agent.give(&vec!["a.rs"; heard.calls.len()]);
    app.report().await;
    app.mock.last().is_instructed()
}

fn plain() -> Move {
    Move::calls([grep()])
}

#[tokio::test]
async fn a_bound_conversation_survives_off_on_and_a_fill_gate_closing() {
    let app = App::skipping().await;
    let mut agent = app.agent(Api::Messages);
    let planning = || thinking([grep().planning(json!([reading("a.rs")]))]);
    assert!(instructed(&app, &mut agent, planning()).await);

    app.set(json!({"mode": "off"})).await;
    assert!(
        instructed(&app, &mut agent, planning()).await
            && instructed(&app, &mut agent, thinking([read("a.rs")])).await
    );
    assert_has!(app.report().await, {"samples": 1, "skips": 0});

    app.set(json!({"mode": "shadow", "fill_window": 1, "min_fill_bp": 10_000})).await;
    assert!(instructed(&app, &mut agent, thinking([grep()])).await);
    assert_has!(app.report().await["banks"], [{"instructed": false}]);
    assert!(instructed(&app, &mut agent, Move { thinks: true, ..Move::says("Done.") }).await);
    agent.history.pop();
    agent.say("One more thing.");
    assert!(instructed(&app, &mut agent, thinking([grep()])).await);
    app.mock.assert_grew(6);
    assert_has!(app.report().await, {"repairs": {}, "errors": 0});
}

#[tokio::test]
async fn a_bound_conversation_that_began_with_no_injection_is_left_alone() {
    let app = App::new().await;
    let mut agent = app.agent(Api::Messages);
    assert!(!instructed(&app, &mut agent, thinking([grep()])).await);
    app.set(json!({"mode": "skip"})).await;
    assert!(!instructed(&app, &mut agent, thinking([grep()])).await);
    // One that Proxium has never seen.
    agent.headers.push(("x-proxium-source", "new".into()));
    assert!(!instructed(&app, &mut agent, thinking([grep()])).await);
    app.mock.assert_grew(3);
}

#[tokio::test]
async fn a_conversation_that_is_not_bound_follows_the_mode_at_once() {
    let app = App::new().await;
    for (api, model) in
        [(Api::Messages, "claude-opus-4-8"), (Api::Chat, "claude-opus-5-6"), (Api::Responses, "simulated")]
    {
        let mut agent = app.agent(api);
        agent.model = model.to_owned();
        for (mode, expected) in [("off", false), ("shadow", true), ("off", false), ("skip", true)] {
            app.set(json!({"mode": mode})).await;
            assert_eq!(instructed(&app, &mut agent, thinking([grep()])).await, expected, "{api:?} {mode}");
        }
    }
}

#[tokio::test]
async fn a_fill_gate_changes_only_conversations_with_no_warm_cache() {
    let app = App::new().await;
    app.set(json!({"mode": "shadow", "fill_window": 2})).await;
    let uncached = || Move { bill: Some(Bill { input: 100, ..Bill::default() }), ..plain() };
    let [mut warm, mut cold, mut late] = [(); 3].map(|()| app.agent(Api::Chat));
    assert!(instructed(&app, &mut warm, plain()).await && instructed(&app, &mut cold, uncached()).await);
    assert!(instructed(&app, &mut warm, plain()).await);
    assert!(!instructed(&app, &mut cold, uncached()).await && !instructed(&app, &mut late, plain()).await);

    app.op("reset_plan_gates", json!({"source": "*"})).await;
    assert!(!instructed(&app, &mut late, plain()).await);
    assert!(instructed(&app, &mut cold, uncached()).await);
}

#[tokio::test]
async fn a_plan_that_signed_thinking_follows_is_put_back_on_every_later_request() {
    let app = App::in_mode("shadow").await;
    let pod = app.deployment().pod();
    for stream in [true, false] {
        let mut agent = app.agent(Api::Messages);
        agent.stream = stream;
        let plan = json!([reading("x.rs")]);
        instructed(
            &app,
            &mut agent,
            thinking([grep().planning(plan.clone()), read("b.rs").planning(plan.clone())]),
        )
        .await;
        for url in [app.url.clone(), pod.get("url"), app.url.clone()] {
            agent.url = url;
            instructed(&app, &mut agent, thinking([grep()])).await;
            let answer = &app.mock.last().body["messages"][1]["content"];
            assert_eq!(
                (&answer[1]["input"]["proxium_next"], &answer[3]["input"]),
                (&plan, &read("b.rs").args)
            );
        }
        app.mock.assert_grew(4);
    }
    assert_has!(app.report().await, {"repairs": {}});
}

#[tokio::test]
async fn a_rejected_signature_is_retried_without_the_earlier_thinking_which_then_stays_out() {
    let app = App::in_mode("shadow").await;
    let mut agent = app.agent(Api::Messages);
    instructed(&app, &mut agent, thinking([grep()])).await;
    agent.system = "The agent changed its own prompt.".into();
    for kept in [0, 1, 2] {
        instructed(&app, &mut agent, thinking([grep()])).await;
        assert_eq!(app.mock.last().body.to_string().matches("\"signature\"").count(), kept);
    }
    app.mock.assert_grew(3);
    assert_has!(app.report().await, {"repairs": {"signature": 1}, "errors": 0});
}

#[tokio::test]
async fn a_signature_error_that_proxium_had_no_hand_in_passes_through() {
    let app = App::new().await;
    let mut agent = app.agent(Api::Messages);
    instructed(&app, &mut agent, thinking([grep()])).await;
    assert_eq!(app.step(&mut agent, Raw::error(400, "Invalid `signature`")).await.status, 400);
    assert_eq!(app.mock.calls(), 2);
}

#[tokio::test]
async fn a_conversation_whose_first_answer_was_cut_after_its_thinking_keeps_its_injection() {
    let app = App::in_mode("shadow").await;
    let mut agent = app.agent(Api::Messages);
    // The signature is made up, so the provider refuses it. What matters is that it is not refused for a lost injection.
    let start = json!({"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": "", "signature": "cut"}});
    app.step(
        &mut agent,
        Raw::events(
            [start, json!({"type": "content_block_stop", "index": 0})]
                .map(|event| format!("data: {event}\n\n")),
        ),
    )
    .await;
    agent.say("Go on.");
    agent.send().await.unwrap();
    assert!(app.mock.provider.seen()[1].is_instructed());
}

#[tokio::test]
async fn a_provider_that_holds_the_history_is_not_given_the_instruction_twice() {
    let app = App::in_mode("shadow").await;
    let mut agent = app.agent(Api::Responses);
    agent.extra.insert("instructions".into(), json!(null));
    agent.history.insert(0, json!({"role": "developer", "content": "Own"}));
    assert!(instructed(&app, &mut agent, plain()).await);
    agent.history.drain(..3);
    agent.extra.insert("previous_response_id".into(), json!("resp_1"));
    assert!(!instructed(&app, &mut agent, plain()).await && app.mock.last().contains("proxium_next"));
}
