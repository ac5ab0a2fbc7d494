//! What the provider is sent.

use proxium_simulator::Api;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn counting_tokens_and_compacting_get_the_injection_and_never_skip() {
    let app = App::skipping().await;
    let agent = app.planned(Api::Messages).await;
    let before = app.report().await;
    let counted: Value = agent
        .post("/v1/messages/count_tokens")
        .json(&agent.body())
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap();
    assert!(counted["input_tokens"].as_u64() > Some(0) && app.mock.last().is_instructed());
    assert_eq!(app.report().await, before);
    assert!(agent.send().await.unwrap().was_skipped());

    let agent = app.planned(Api::Responses).await;
    let compacted = agent.post("/v1/responses/compact").json(&agent.body()).send().await.unwrap();
    assert!(!compacted.headers().contains_key("x-proxium-skipped"));
    assert_eq!(app.mock.last().uri.path(), "/v1/responses/compact");
    app.mock.assert_grew(2);
}

#[tokio::test]
async fn an_apps_own_row_wins_over_the_star_row_and_no_row_is_off() {
    let app = App::new().await;
    let instructed = async |source: &str| {
        let mut agent = app.agent(Api::Chat);
        agent.headers.push(("x-proxium-source", source.to_owned()));
        agent.send().await.unwrap();
        app.mock.last().is_instructed()
    };
    assert!(!instructed("a").await);
    app.set(json!({"mode": "shadow", "min_samples": 7})).await;
    app.set(json!({"source": " A ", "mode": "OFF"})).await;
    assert_eq!((instructed("a").await, instructed("b").await), (false, true));
    assert_has!(app.report().await["settings"], [{"source": "*", "mode": "shadow"}, {"source": "a", "mode": "off", "min_samples": 7}]);
    app.set(json!({"source": "a", "mode": "inherit"})).await;
    assert!(instructed("A").await);
}
