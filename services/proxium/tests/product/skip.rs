//! Skips, and the folds that keep them from stranding a conversation.

use std::collections::HashSet;

use proxium_simulator::{Api, Raw};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn a_skip_is_a_whole_reply_in_the_requests_format_and_calls_no_model() {
    let app = App::skipping().await;
    let mut ids = HashSet::new();
    for (api, stream) in Api::ALL.into_iter().flat_map(|api| [(api, true), (api, false)]) {
        let mut agent = app.planned(api).await;
        agent.stream = stream;
        let before = app.mock.calls();
        let heard = agent.ask().await.unwrap();
        assert!(heard.was_skipped() && heard.headers.contains_key("x-proxium-request-id"));
        assert_eq!(
            heard.headers["content-type"],
            if stream { "text/event-stream" } else { "application/json" }
        );
        assert_eq!(
            (heard.calls.len(), heard.calls[0].name.as_str(), &heard.calls[0].args),
            (1, "read", &read("a.rs").args)
        );
        assert!(ids.insert(heard.calls[0].id.clone()) && app.mock.calls() == before);
        assert_has!(app.last_request().await, {"skipped": true, "status": 200, "input_tokens": 0, "cached_input_tokens": 0, "usd": 0});

        agent.give(&["text"]);
        assert_eq!(agent.ask().await.unwrap().text, "Done.");
        assert!(
            app.mock.last().contains(&heard.calls[0].id) && !app.mock.last().contains("fc_Pxm")
        );
        app.mock.assert_grew(2);
    }
    assert_has!(app.report().await, {"skips": 6, "decided_skips": 6, "regrets": 0});
}

#[tokio::test]
async fn a_fold_keeps_a_whole_chain_its_images_and_what_the_user_added() {
    let app = App::skipping().await;
    app.set_mock(json!({"profile": "deepseek"})).await;
    let mut agent = app.planned_with(Api::Messages, chain(2), "a.rs").await;
    for _ in 0..2 {
        assert!(agent.ask().await.unwrap().was_skipped());
        agent.give(&["a.rs again"]);
    }
    let (image, words) = (
        json!({"type": "image", "source": {"data": "AAAA"}}),
        json!({"type": "text", "text": "Also this."}),
    );
    let last = &mut agent.history.last_mut().unwrap()["content"];
    last[0]["content"] = json!([image]);
    last.as_array_mut().unwrap().push(words.clone());
    assert_eq!(agent.ask().await.unwrap().status, 200);
    let parts = json!([{"text": "a.rs"}, {"type": "text"}, {"text": "a.rs again"}, {"type": "text"}, image]);
    assert_has!(app.mock.last().body["messages"], [{"role": "user"}, {"role": "assistant"}, {"content": [{"content": parts}, words]}]);
}

#[tokio::test]
async fn a_skips_id_in_place_of_its_history_is_refused_so_that_the_client_sends_that() {
    let app = App::skipping().await;
    let mut agent = app.planned(Api::Responses).await;
    agent.stream = false;
    let skip: Value = serde_json::from_str(&agent.ask().await.unwrap().raw).unwrap();
    agent.give(&["text"]);
    let (calls, result) = (app.mock.calls(), agent.history.last().unwrap().clone());
    for (extra, code) in [
        (
            json!({"previous_response_id": skip["id"], "input": [result]}),
            "previous_response_not_found",
        ),
        (
            json!({"input": [{"type": "item_reference", "id": skip["output"][0]["id"]}, result]}),
            "item_not_found",
        ),
    ] {
        agent.extra = extra.as_object().unwrap().clone();
        let heard = agent.send().await.unwrap();
        assert!(
            heard.status == 400 && heard.raw.contains(code) && app.mock.calls() == calls,
            "{}",
            heard.raw
        );
    }
    agent.extra.clear();
    assert_eq!(agent.send().await.unwrap().status, 200);
}

#[tokio::test]
async fn an_answer_that_was_stopped_early_gives_no_plan() {
    let app = App::skipping().await;
    for (api, reason, skips) in [
        (Api::Messages, "tool_use", true),
        (Api::Messages, "server_timeout", false),
        (Api::Messages, "schema_enforcement_failed", false),
        (Api::Messages, "a_reason_of_the_future", false),
        (Api::Chat, "STOP", true),
        (Api::Chat, "insufficient_system_resource", false),
        (Api::Responses, "completed", true),
        (Api::Responses, "cancelled", false),
    ] {
        let (id, args) = (
            format!("call_{}x", uuid::Uuid::new_v4().simple()),
            grep().planning(json!([reading("a.rs")])).args,
        );
        let function = json!({"type": "function_call", "call_id": id, "name": "grep", "arguments": args.to_string()});
        let message = json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]});
        let answer = match api {
            Api::Messages => {
                json!({"type": "message", "content": [{"type": "tool_use", "id": id, "name": "grep", "input": args}], "stop_reason": reason})
            }
            Api::Chat => {
                json!({"choices": [{"index": 0, "message": message, "finish_reason": reason}]})
            }
            Api::Responses => json!({"output": [function], "status": reason}),
        };
        let mut agent = app.agent(api);
        agent.stream = false;
        app.step(&mut agent, Raw::json(200, answer)).await;
        agent.give(&["a.rs"]);
        assert_eq!(agent.ask().await.unwrap().was_skipped(), skips, "{reason}");
    }
}
