//! What the agent is sent. The engine's own tests cover chunkings and odd streams.

use std::time::Duration;

use proxium_simulator::{Api, Call, End, Move, Raw};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn the_agent_sees_neither_the_plan_nor_an_echo_of_the_injection() {
    let app = App::in_mode("shadow").await;
    for (api, stream) in Api::ALL.into_iter().flat_map(|api| [(api, true), (api, false)]) {
        let mut agent = app.agent(api);
        agent.stream = stream;
        let answer = Move {
            text: "Looking.".into(),
            ..Move::calls([grep().planning(json!([reading("a.rs")])), read("b.rs")])
        };
        let heard = app.step(&mut agent, answer).await;
        assert!(
            !heard.raw.contains("proxium_next") && !heard.raw.contains("Planning ahead"),
            "{}",
            heard.raw
        );
        assert_eq!(
            (heard.text.as_str(), &heard.calls[0].args, &heard.calls[1].args),
            ("Looking.", &grep().args, &read("b.rs").args)
        );
        if api == Api::Responses {
            let last = heard.events.last().unwrap();
            let response = last.get("response").unwrap_or(last);
            assert_eq!(
                (&response["tools"], &response["instructions"]),
                (&agent.body()["tools"], &agent.body()["instructions"])
            );
        }
    }
}

#[tokio::test]
async fn a_tool_that_owns_the_argument_keeps_it() {
    let app = App::in_mode("shadow").await;
    for api in Api::ALL {
        let mut agent = app.agent(api);
        agent.offer("owner", &["proxium_next"]);
        let call = Call::new("owner", json!({"proxium_next": "mine"}));
        assert_eq!(app.step(&mut agent, call.clone()).await.calls[0].args, call.args);
    }
}

#[tokio::test]
async fn a_plan_is_cut_even_when_the_mode_has_just_gone_off() {
    let app = App::new().await;
    for (api, mode) in Api::ALL.into_iter().zip(["off", "inherit", "off"]) {
        app.set(json!({"mode": "shadow"})).await;
        let running = app.planned(api).await;
        app.set(json!({"mode": mode})).await;
        for mut agent in [running, app.agent(api)] {
            assert_eq!(
                app.step(&mut agent, grep().planning(json!([reading("a.rs")]))).await.calls[0].args,
                grep().args
            );
            assert!(!app.mock.last().is_instructed());
        }
    }
}

#[tokio::test]
async fn a_malformed_plan_costs_only_the_saving() {
    let app = App::skipping().await;
    for plan in [
        json!(null),
        json!(7),
        json!("[{"),
        json!([null]),
        json!({"tool": 1}),
        json!([{"tool": "read\u{0}", "guard": {"min_lines": 0}}]),
    ] {
        let mut agent = app.planned_with(Api::Messages, plan, "a.rs\u{0}").await;
        let heard = agent.ask().await.unwrap();
        assert_eq!((heard.text.as_str(), heard.was_skipped()), ("Done.", false));
    }
    assert_has!(app.report().await, {"requests": 14, "errors": 0, "samples": 1, "dropped_events": 0});
}

#[tokio::test]
async fn a_held_call_is_kept_alive_as_each_format_allows() {
    let app = App::in_mode("shadow").await;
    let ping = "event: ping\ndata: {\"type\":\"ping\"}\n\n";
    let started = [
        (
            Api::Messages,
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "a", "name": "read"}}),
            ping,
        ),
        (
            Api::Chat,
            json!({"choices": [{"index": 0, "delta": {"tool_calls": [{"id": "a", "function": {"name": "read", "arguments": "{"}}]}}]}),
            ": ping\n\n",
        ),
        (
            Api::Responses,
            json!({"type": "response.output_item.added", "item": {"type": "function_call", "name": "read"}}),
            "event: keepalive\ndata: {\"type\":\"keepalive\"}\n\n",
        ),
    ];
    let mut waiting = Vec::new();
    for (api, event, expected) in started {
        app.mock.will(Raw { end: End::Hang, ..Raw::events([format!("data: {event}\n\n")]) });
        let agent = app.agent(api);
        waiting.push((agent.post(api.path()).json(&agent.body()).send().await.unwrap(), expected));
    }
    for (mut response, expected) in waiting {
        assert_eq!(
            tokio::time::timeout(Duration::from_secs(60), response.chunk())
                .await
                .unwrap()
                .unwrap()
                .unwrap(),
            expected
        );
    }
}

#[tokio::test]
async fn a_providers_comments_do_not_stand_in_for_pings() {
    let app = App::in_mode("shadow").await;
    let added = format!(
        "data: {}\n\n",
        json!({"type": "response.output_item.added", "item": {"type": "function_call"}})
    );
    let mut stream = Raw::events([added]);
    stream
        .chunks
        .extend(std::iter::repeat_n((Duration::from_millis(200), ": working\n\n".into()), 30));
    assert!(
        app.step(&mut app.agent(Api::Responses), stream).await.raw.contains("event: keepalive")
    );
}

#[tokio::test]
async fn a_compacted_window_comes_back_without_the_instruction() {
    let app = App::in_mode("shadow").await;
    for content in [json!("Own"), json!([{"type": "input_text", "text": "Own"}])] {
        let own = json!({"role": "developer", "content": content});
        let body = merged(
            app.agent(Api::Responses).body(),
            json!({"instructions": null, "stream": false, "input": [own]}),
        );
        let compact = || app.agent(Api::Responses).post("/v1/responses/compact").json(&body).send();
        compact().await.unwrap();
        assert!(app.mock.last().is_instructed());
        app.mock.will(Raw::json(200, json!({"output": app.mock.last().history()})));
        assert_eq!(
            compact().await.unwrap().json::<serde_json::Value>().await.unwrap(),
            json!({"output": [own]})
        );
    }
}
