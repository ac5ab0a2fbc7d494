//! Routes, tools, flags, and the texts that providers see.

use std::collections::BTreeMap;

use proxium_simulator::planner::example_toolbox;
use proxium_simulator::{Api, Move};
use serde_json::{Value, json};

use super::snapshots;
use crate::manual::{flags_in, help_of_each_command};
use crate::mcp::Mcp;
use crate::support::*;

/// The changelog has an upgrade step for each of these.
const REMOVED: [&str; 4] = ["export_report", "net_usd", "--complete", "PROXIUM_COMPLETE"];

fn is_announced(lost: &str) -> bool {
    lost.split(['/', '"']).any(|name| REMOVED.contains(&name.trim_start_matches("proxium_")))
}

#[test]
fn what_was_removed_is_in_the_changelog() {
    let changelog = include_str!("../../../../../CHANGELOG.md");
    assert_eq!(REMOVED.map(|name| changelog.contains(name)), REMOVED.map(|_| true));
}

/// Where `now` no longer honours `then`. Wording may change, and members and choices may be added.
fn breaks(then: &Value, now: &Value, path: &str) -> Vec<String> {
    let is_wording = |key: &str, value: &Value| {
        // No validator knows these formats. They only note what `minimum` and `maximum` demand.
        let is_of_integer =
            key == "format" && value.as_str().is_some_and(|name| name.contains("int"));
        is_of_integer
            || (["description", "summary", "title", "version", "url"].contains(&key)
                && value.is_string())
    };
    let is_input = path.contains("/inputSchema") || path.contains("/requestBody");
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => {
            let required = |object: &serde_json::Map<_, _>| {
                object.get("required").and_then(Value::as_array).cloned().unwrap_or_default()
            };
            let has_new_demand = required(now).iter().any(|name| !required(then).contains(name));
            let demands_more = (is_input && has_new_demand).then(|| format!("{path}/required"));
            // An argument may become optional.
            let is_loosened = |key: &str| is_input && key == "required";
            let members =
                then.iter().filter(|(key, value)| !is_wording(key, value) && !is_loosened(key));
            let inner = members.flat_map(|(key, value)| {
                breaks(value, now.get(key).unwrap_or(&json!("gone")), &format!("{path}/{key}"))
            });
            inner.chain(demands_more).collect()
        }
        (Value::Array(then), Value::Array(now)) => {
            let lost = then
                .iter()
                .filter(|item| !now.iter().any(|other| breaks(item, other, path).is_empty()));
            lost.map(|item| format!("{path}/{item}")).collect()
        }
        _ if then == now => Vec::new(),
        // It has gained the value `when_cold`, beside true and false.
        _ if path.ends_with("/drop_thinking/type") => Vec::new(),
        _ if path.ends_with("/maxItems") && now.as_u64() > then.as_u64() => Vec::new(),
        // It never was idempotent.
        _ if path.ends_with("create_own_key/annotations/idempotentHint") => Vec::new(),
        // It is the lowest role.
        _ if path.ends_with("/x-least-role") && now == "member" => Vec::new(),
        _ => vec![path.to_owned()],
    }
}

#[test]
fn a_lost_field_or_a_new_demand_is_a_break_and_an_addition_is_not() {
    let then =
        json!({"inputSchema": {"description": "a", "properties": {"mode": {"enum": ["on"]}}}});
    let changed = |schema: Value| breaks(&then, &json!({"inputSchema": schema}), "");
    assert!(
        changed(json!({"properties": {"mode": {"enum": ["off", "on"]}, "more": {}}})).is_empty()
    );
    assert_eq!(
        changed(json!({"properties": {}, "required": ["more"]})),
        ["/inputSchema/properties/mode", "/inputSchema/required"]
    );
}

#[tokio::test]
async fn rest_routes_and_mcp_tools_keep_their_arguments_and_fields() {
    let app = App::new().await;
    let mut openapi: Value = client()
        .get(format!("{}/api/v1/openapi.json", app.url))
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap();
    openapi["servers"].take();
    let eager = EagerClient::with(&app.mock.provider, &served(&example_toolbox()).await).await;
    let mut tools =
        Mcp::connect(&app.url, &app.token).await.unwrap().0.list_all_tools().await.unwrap();
    tools.extend(eager.session.list_all_tools().await.unwrap());
    let tools: BTreeMap<_, _> = tools.iter().map(|tool| (&tool.name, tool)).collect();
    for (name, now) in [("openapi.json", openapi), ("mcp-tools.json", json!(tools))] {
        for then in snapshots(name, &now) {
            let mut lost = breaks(&then, &now, name);
            lost.retain(|path| !is_announced(path));
            assert_eq!(lost, [""; 0]);
        }
    }
}

#[test]
fn commands_keep_their_flags_and_variables() {
    let help = help_of_each_command();
    let lines: BTreeMap<_, Vec<_>> =
        help.iter().map(|(command, text)| (command, text.lines().collect())).collect();
    for then in snapshots("help.json", &json!(lines)) {
        for (command, lines) in then.as_object().unwrap() {
            let released =
                lines.as_array().unwrap().iter().flat_map(|line| flags_in(line.as_str().unwrap()));
            let lost: Vec<_> = released
                .filter(|flag| !flags_in(&help[command]).contains(flag) && !is_announced(flag))
                .collect();
            assert!(lost.is_empty(), "{command} has lost {lost:?}");
        }
    }
}

/// Prompt caches and signed thinking cover these texts. To change one, add a wording for new conversations.
#[tokio::test]
async fn the_instruction_the_schemas_and_the_pruning_texts_are_as_released() {
    let (app, mut sent) = (App::pruning().await, BTreeMap::new());
    for (wide, api) in [false, true].into_iter().flat_map(|wide| Api::ALL.map(|api| (wide, api))) {
        app.set(json!({"mode": "shadow", "wide": wide, "keep_plans": wide})).await;
        app.step(&mut app.agent(api), Move::says("Done.")).await;
        let body = &app.mock.last().body;
        let system = if api == Api::Chat {
            &body["messages"][0]
        } else {
            body.get("system").unwrap_or(&body["instructions"])
        };
        sent.insert(
            format!("{api:?}, wide: {wide}"),
            json!({"system": system, "tool": body["tools"][0].to_string()}),
        );
    }
    let mut agent = app.with_big_output(Api::Chat).await;
    let id = app.newest_id(&agent).await;
    sent.insert(
        "inventory".to_owned(),
        json!(app.mock.last().history().last().unwrap().to_string().replace(&id, "ID")),
    );
    app.mark(&mut agent, "PRUNE: ID").await;
    sent.insert("placeholder".to_owned(), json!(app.go_on(&mut agent).await[0]));
    assert_eq!(snapshots("provider-texts.json", &json!(sent)).last(), Some(json!(sent)));
}
