//! What the provider is sent.

use proxium_simulator::{Api, Raw};
use serde_json::{Value, json};

use crate::harness::*;

const HEADING: &str = "# Planning ahead";

fn sent(app: &App, api: Api, body: Value) -> Value {
    assert_eq!(app.agent(api).send_body(body.to_string()).status, 200);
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

#[test]
fn each_tool_gains_a_last_optional_array_within_its_budget() {
    let app = App::in_mode("shadow");
    for (api, pointer) in [
        (Api::Messages, "/input_schema"),
        (Api::Chat, "/function/parameters"),
        (Api::Responses, "/parameters"),
    ] {
        let agent = app.agent(api);
        agent.send();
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

#[test]
fn the_instruction_follows_the_system_prompt_in_each_format() {
    let app = App::in_mode("shadow");
    let user = json!({"role": "user", "content": "Hi"});
    let own =
        json!({"type": "text", "text": "Own", "cache_control": {"type": "ephemeral", "ttl": "1h"}});
    for (system, before) in [
        (json!([own]), json!([own])),
        (json!("Own"), json!([{"type": "text", "text": "Own"}])),
        (Value::Null, json!([])),
    ] {
        let body = json!({"system": system, "tools": [{"name": "t", "input_schema": schema()}], "messages": [user]});
        let mut blocks = sent(&app, Api::Messages, body)["system"].take();
        assert!(follows(&blocks.as_array_mut().unwrap().pop().unwrap()["text"], ""));
        assert_eq!(blocks, before);
    }

    let chat = |messages: Value| json!({"tools": [{"type": "function", "function": {"name": "t"}}], "messages": messages});
    let systems = json!([{"role": "system", "content": "Own"}, {"role": "system", "content": "Second"}, user]);
    let body = sent(&app, Api::Chat, chat(systems));
    assert!(
        follows(&body["messages"][0]["content"], "Own\n\n")
            && body["messages"][1]["content"] == "Second"
    );
    assert_eq!(last_property(&body["tools"][0]["function"]["parameters"]), "proxium_next");
    assert_has!(sent(&app, Api::Chat, chat(json!([user])))["messages"], [{"role": "system"}, user]);

    let developer =
        json!({"role": "developer", "content": [{"type": "input_text", "text": "Own"}]});
    let responses = |more: Value| {
        merged(
            json!({"tools": [{"type": "function", "name": "t", "parameters": schema()}], "input": [developer, user]}),
            more,
        )
    };
    let body = sent(&app, Api::Responses, responses(json!({"instructions": "Own"})));
    assert!(follows(&body["instructions"], "Own\n\n") && body["input"][0] == developer);
    assert!(follows(
        &sent(&app, Api::Responses, responses(json!({})))["input"][0]["content"][1]["text"],
        ""
    ));
    assert!(follows(
        &sent(&app, Api::Responses, responses(json!({"input": "Hi"})))["instructions"],
        ""
    ));
}

#[test]
fn strict_tools_get_a_required_nullable_string_and_gemini_an_optional_one() {
    let app = App::in_mode("shadow");
    let strict = json!({"properties": {"proxium_next": {"type": ["string", "null"]}}, "required": ["z", "proxium_next"]});
    let chat = json!({"tools": [{"type": "function", "function": {"name": "t", "strict": true, "parameters": schema()}}], "messages": []});
    assert_has!(sent(&app, Api::Chat, chat.clone())["tools"][0]["function"], {"strict": true, "parameters": strict});
    let tool = sent(
        &app,
        Api::Responses,
        json!({"tools": [{"type": "function", "name": "t", "parameters": schema()}]}),
    )["tools"][0]
        .take();
    assert_has!(tool, {"parameters": strict});
    assert!(tool.get("strict").is_none());

    app.set_profile("gemini");
    let schema = sent(&app, Api::Chat, chat)["tools"][0]["function"]["parameters"].take();
    assert_has!(schema, {"properties": {"proxium_next": {"type": "string"}}, "required": ["z"]});
}

#[test]
fn tools_that_cannot_carry_a_plan_are_left_alone_and_get_no_instruction() {
    let app = App::in_mode("shadow");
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
        assert_eq!(sent(&app, api, body.clone()), body);
    }
}

#[test]
fn tools_in_namespaces_items_and_additions_are_injected_too() {
    let app = App::in_mode("shadow");
    let namespace = json!({"type": "namespace", "name": "n", "tools": [{"type": "function", "name": "t", "strict": false, "parameters": schema()}]});
    let input = json!([{"type": "additional_tools", "tools": [namespace]}, {"type": "tool_search_output", "tools": [namespace]}]);
    let body = sent(&app, Api::Responses, json!({"tools": [namespace], "input": input}));
    for holder in [&body, &body["input"][0], &body["input"][1]] {
        assert_eq!(last_property(&holder["tools"][0]["tools"][0]["parameters"]), "proxium_next");
    }
    let addition = json!({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": {"name": "t", "input_schema": {"type": "object"}}}});
    let body =
        sent(&app, Api::Messages, json!({"messages": [{"role": "system", "content": [addition]}]}));
    assert_eq!(
        last_property(&body["messages"][0]["content"][0]["tool"]["definition"]["input_schema"]),
        "proxium_next"
    );
}

#[test]
fn a_rejected_schema_is_retried_once_without_and_that_conversation_is_left_alone() {
    let app = App::in_mode("shadow");
    let mut agent = app.agent(Api::Responses);
    app.mock.will(Raw::error(400, "Invalid schema for function 'read'"));
    assert_eq!(app.step(&mut agent, grep()).calls.len(), 1);
    agent.give(&["x"]);
    app.step(&mut agent, grep());
    app.agent(Api::Responses).send();
    assert_eq!(
        app.mock.provider.seen().iter().map(|seen| seen.is_instructed()).collect::<Vec<_>>(),
        [true, false, false, true]
    );
    assert_has!(app.report(), {"repairs": {"schema": 1}});

    (0..2).for_each(|_| app.mock.will(Raw::error(400, "Invalid schema of your own")));
    assert_eq!((app.agent(Api::Chat).send().status, app.mock.calls()), (400, 6));
}
