//! Settings that change under a running conversation. The provider checks every signature.

use proxium_simulator::{Agent, Api, Move, Raw};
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
