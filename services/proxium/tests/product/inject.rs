//! What the provider is sent.

use proxium_simulator::{Api, Raw};
use serde_json::{Value, json};

use crate::support::*;

const HEADING: &str = "# Planning ahead";

async fn sent(app: &App, api: Api, body: Value) -> Value {
    assert_eq!(app.agent(api).post(api.path()).json(&body).send().await.unwrap().status(), 200);
    app.mock.last().body.clone()
}

fn schema() -> Value {
    json!({"type": "object", "properties": {"z": {"type": "string"}}, "required": ["z"], "additionalProperties": false})
}

fn last_property(schema: &Value) -> &str {
    schema["properties"].as_object().unwrap().keys().next_back().unwrap()
}

fn follows(text: &Value, own: &str) -> bool {
    text.as_str().unwrap().starts_with(&format!("{own}{HEADING}"))
}

#[tokio::test]
async fn each_tool_gains_a_last_optional_array_within_its_budget() {
    let app = App::in_mode("shadow").await;
    for (api, pointer) in [
        (Api::Messages, "/input_schema"),
        (Api::Chat, "/function/parameters"),
        (Api::Responses, "/parameters"),
    ] {
        let agent = app.agent(api);
        agent.send().await.unwrap();
        for (own, injected) in agent.body()["tools"]
            .as_array()
            .unwrap()
            .iter()
            .zip(app.mock.last().body["tools"].as_array().unwrap())
        {
            let schema = injected.pointer(pointer).unwrap();
            assert_eq!(last_property(schema), "proxium_next");
            assert_has!(schema, {"properties": {"proxium_next": {"type": "array"}}, "required": own.pointer(pointer).unwrap()["required"]});
            assert!(injected.to_string().len() - own.to_string().len() <= 120);
        }
    }
}

#[tokio::test]
async fn the_instruction_follows_the_system_prompt_in_each_format() {
    let app = App::in_mode("shadow").await;
    let user = json!({"role": "user", "content": "Hi"});
    let own = json!({"type": "text", "text": "Own", "cache_control": {"type": "ephemeral", "ttl": "1h"}});
    for (system, before) in [
        (json!([own]), json!([own])),
        (json!("Own"), json!([{"type": "text", "text": "Own"}])),
        (Value::Null, json!([])),
    ] {
        let body =
            json!({"system": system, "tools": [{"name": "t", "input_schema": schema()}], "messages": [user]});
        let mut blocks = sent(&app, Api::Messages, body).await["system"].take();
        assert!(follows(&blocks.as_array_mut().unwrap().pop().unwrap()["text"], ""));
        assert_eq!(blocks, before);
    }

    let chat = |messages: Value| json!({"tools": [{"type": "function", "function": {"name": "t"}}], "messages": messages});
    let systems =
        json!([{"role": "system", "content": "Own"}, {"role": "system", "content": "Second"}, user]);
    let body = sent(&app, Api::Chat, chat(systems)).await;
    assert!(
        follows(&body["messages"][0]["content"], "Own\n\n") && body["messages"][1]["content"] == "Second"
    );
    assert_eq!(last_property(&body["tools"][0]["function"]["parameters"]), "proxium_next");
    assert_has!(sent(&app, Api::Chat, chat(json!([user]))).await["messages"], [{"role": "system"}, user]);

    let developer = json!({"role": "developer", "content": [{"type": "input_text", "text": "Own"}]});
    let responses = |more: Value| {
        merged(
            json!({"tools": [{"type": "function", "name": "t", "parameters": schema()}], "input": [developer, user]}),
            more,
        )
    };
    let body = sent(&app, Api::Responses, responses(json!({"instructions": "Own"}))).await;
    assert!(follows(&body["instructions"], "Own\n\n") && body["input"][0] == developer);
    assert!(follows(
        &sent(&app, Api::Responses, responses(json!({}))).await["input"][0]["content"][1]["text"],
        ""
    ));
    assert!(follows(
        &sent(&app, Api::Responses, responses(json!({"input": "Hi"}))).await["instructions"],
        ""
    ));
}

#[tokio::test]
async fn strict_tools_get_a_required_nullable_string_and_gemini_an_optional_one() {
    let app = App::in_mode("shadow").await;
    let strict = json!({"properties": {"proxium_next": {"type": ["string", "null"]}}, "required": ["z", "proxium_next"]});
    let chat = json!({"tools": [{"type": "function", "function": {"name": "t", "strict": true, "parameters": schema()}}], "messages": []});
    assert_has!(sent(&app, Api::Chat, chat.clone()).await["tools"][0]["function"], {"strict": true, "parameters": strict});
    let tool = sent(
        &app,
        Api::Responses,
        json!({"tools": [{"type": "function", "name": "t", "parameters": schema()}]}),
    )
    .await["tools"][0]
        .take();
    assert_has!(tool, {"parameters": strict});
    assert!(tool.get("strict").is_none());

    app.set_mock(json!({"profile": "gemini"})).await;
    let schema = sent(&app, Api::Chat, chat).await["tools"][0]["function"]["parameters"].take();
    assert_has!(schema, {"properties": {"proxium_next": {"type": "string"}}, "required": ["z"]});
}

#[tokio::test]
async fn tools_that_cannot_carry_a_plan_are_left_alone_and_get_no_instruction() {
    let app = App::in_mode("shadow").await;
    let owning = json!({"type": "object", "properties": {"proxium_next": {"type": "integer"}}});
    let function = json!({"type": "function", "name": "run", "parameters": schema()});
    for (api, tools) in [
        (
            Api::Messages,
            json!([
                {"type": "web_search_20250305", "name": "web_search"},
                {"name": "strict", "strict": true, "input_schema": schema()},
                {"name": "from_code", "allowed_callers": ["code_execution_20250825"], "input_schema": schema()},
                {"name": "owner", "input_schema": owning},
            ]),
        ),
        (Api::Chat, json!([{"type": "custom", "custom": {"name": "patch"}}])),
        (Api::Chat, json!([])),
        (
            Api::Responses,
            json!([
                {"type": "web_search"}, {"type": "custom", "name": "exec"},
                {"type": "namespace", "name": "collaboration", "tools": [function]}, {"type": "namespace", "name": "web", "tools": [function]},
            ]),
        ),
    ] {
        let body = json!({"tools": tools, "messages": [{"role": "user", "content": "Hi"}]});
        assert_eq!(sent(&app, api, body.clone()).await, body);
    }
}

#[tokio::test]
async fn tools_in_namespaces_items_and_additions_are_injected_too() {
    let app = App::in_mode("shadow").await;
    let namespace = json!({"type": "namespace", "name": "n", "tools": [{"type": "function", "name": "t", "strict": false, "parameters": schema()}]});
    let input = json!([{"type": "additional_tools", "tools": [namespace]}, {"type": "tool_search_output", "tools": [namespace]}]);
    let body = sent(&app, Api::Responses, json!({"tools": [namespace], "input": input})).await;
    for holder in [&body, &body["input"][0], &body["input"][1]] {
        assert_eq!(last_property(&holder["tools"][0]["tools"][0]["parameters"]), "proxium_next");
    }
    let addition = json!({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": {"name": "t", "input_schema": {"type": "object"}}}});
    let body =
        sent(&app, Api::Messages, json!({"messages": [{"role": "system", "content": [addition]}]})).await;
    assert_eq!(
        last_property(&body["messages"][0]["content"][0]["tool"]["definition"]["input_schema"]),
        "proxium_next"
    );
}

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
async fn a_rejected_schema_is_retried_once_without_and_that_conversation_is_left_alone() {
    let app = App::in_mode("shadow").await;
    let mut agent = app.agent(Api::Responses);
    app.mock.will(Raw::error(400, "Invalid schema for function 'read'"));
    assert_eq!(app.step(&mut agent, grep()).await.calls.len(), 1);
    agent.give(&["x"]);
    app.step(&mut agent, grep()).await;
    app.agent(Api::Responses).send().await.unwrap();
    assert_eq!(
        app.mock.provider.seen().iter().map(|seen| seen.is_instructed()).collect::<Vec<_>>(),
        [true, false, false, true]
    );
    assert_has!(app.report().await, {"repairs": {"schema": 1}});

    (0..2).for_each(|_| app.mock.will(Raw::error(400, "Invalid schema of your own")));
    assert_eq!((app.agent(Api::Chat).send().await.unwrap().status, app.mock.calls()), (400, 6));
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
