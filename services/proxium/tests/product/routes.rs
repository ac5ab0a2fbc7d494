//! Routes, tiers and fallback.

use proxium_simulator::{Agent, Api, End, Raw};
use serde_json::json;

use crate::support::*;

/// The tier `smart` goes to the app's own mock, then to the one returned.
async fn routed(app: &App) -> Mock {
    let backup = Mock::new().await;
    app.set_mock(json!({"passthrough": true})).await;
    app.add_provider(
        "backup",
        &backup.provider,
        json!({"passthrough": true, "api_key": "stored", "formats": ["chat"]}),
    )
    .await;
    app.op("set_route", json!({"name": "Smart", "targets": [{"provider": "mock", "model": "first"}, {"provider": "Backup", "model": "second"}]})).await;
    backup
}

fn asking_for_smart(app: &App, api: Api) -> Agent {
    let mut agent = app.agent(api);
    agent.model = "smart".into();
    agent.headers =
        vec![("x-proxium-key", app.key.clone()), ("authorization", "Bearer own".into())];
    agent
}

#[tokio::test]
async fn a_route_falls_back_on_a_429_a_5xx_or_a_broken_connection_without_the_agents_credential() {
    let app = App::new().await;
    let backup = routed(&app).await;
    for failure in [
        Raw::error(429, "busy"),
        Raw::error(503, "down"),
        Raw { end: End::Cut, ..Raw::json(200, "") },
        Raw { end: End::Cut, ..Raw::events([""; 0]) },
    ] {
        assert_eq!(app.step(&mut asking_for_smart(&app, Api::Chat), failure).await.text, "Done.");
        for (seen, model, credential) in
            [(app.mock.last(), "first", "Bearer own"), (backup.last(), "second", "Bearer stored")]
        {
            assert!(seen.body["model"] == model && seen.headers["authorization"] == credential);
        }
        assert_has!(app.last_request().await, {"provider": "backup", "model": "second", "status": 200});
    }
}

#[tokio::test]
async fn a_route_does_not_fall_back_on_a_400_after_the_first_output_or_into_another_format() {
    let app = App::new().await;
    let backup = routed(&app).await;
    assert_eq!(
        app.step(&mut asking_for_smart(&app, Api::Chat), Raw::error(400, "no")).await.status,
        400
    );
    assert!(
        app.step(
            &mut asking_for_smart(&app, Api::Chat),
            Raw {
                end: End::Cut,
                ..Raw::events([r#"data: {"choices":[{"delta":{"content":"Hello"}}]}"#, "\n\n"])
            }
        )
        .await
        .was_cut
    );
    assert_eq!(
        app.step(&mut asking_for_smart(&app, Api::Messages), Raw::error(503, "down")).await.status,
        503
    );
    assert_eq!(backup.calls(), 0);
    assert_eq!(app.try_op("delete_provider", json!({"name": "backup"})).await.0, 400);
}

#[tokio::test]
async fn a_conversation_stays_with_the_target_that_holds_its_cache() {
    let app = App::new().await;
    let backup = routed(&app).await;
    let mut agent = asking_for_smart(&app, Api::Chat);
    backup.will(grep());
    app.step(&mut agent, Raw::error(529, "overloaded")).await;
    agent.give(&["x"]);
    app.report().await;
    let pod = app.deployment().pod();
    for url in [pod.get("url"), app.url.clone()] {
        agent.url = url;
        agent.ask().await.unwrap();
        agent.say("Go on.");
    }
    assert!(app.mock.calls() == 1 && backup.last().headers["authorization"] == "Bearer stored");
    backup.assert_grew(3);
    asking_for_smart(&app, Api::Chat).send().await.unwrap();
    assert_eq!(app.mock.calls(), 2);
}

#[tokio::test]
async fn a_fallbacks_refusal_does_not_hide_an_error_that_the_agent_would_retry() {
    for (first, second, expected) in
        [(503, 400, 503), (529, 401, 529), (429, 404, 429), (529, 500, 500)]
    {
        let app = App::new().await;
        let backup = routed(&app).await;
        backup.will(Raw::error(second, "The encrypted content could not be verified."));
        let heard =
            app.step(&mut asking_for_smart(&app, Api::Chat), Raw::error(first, "away")).await;
        assert_eq!(heard.status, expected);
        let provider = if expected == first { "mock" } else { "backup" };
        assert_has!(app.last_request().await, {"provider": provider, "status": expected});
    }
    let app = App::new().await;
    let backup = routed(&app).await;
    let keyless = json!({"passthrough": true, "api_key": "", "profile": "openai"});
    app.add_provider("backup", &backup.provider, keyless).await;
    assert_eq!(
        app.step(&mut asking_for_smart(&app, Api::Chat), Raw::error(529, "overloaded"))
            .await
            .status,
        529
    );
}

#[tokio::test]
async fn a_failing_target_shows_in_the_log_and_on_the_providers_page() {
    let app = App::new().await;
    let _backup = routed(&app).await;
    let mut busy = Raw::error(429, "busy");
    busy.headers.push(("retry-after", "600".to_owned()));
    app.step(&mut asking_for_smart(&app, Api::Chat), busy).await;

    assert_has!(app.op("list_requests", json!({"outcome": "failed"})).await,
        {"total": 1, "requests": [{"provider": "mock", "status": 429, "fell_back": true, "error": {"message": "busy"}}]});
    assert_has!(app.op("read_spend", json!({})).await["total"], {"requests": 1});
    let providers = app.op("list_providers", json!({})).await["providers"].take();
    assert_has!(providers, [{"name": "backup", "health": {"recent_failures": 0, "passed_over_until": null}}, {"health": {"recent_failures": 1}}]);
    assert!(providers[1]["health"]["passed_over_until"].is_string());

    let browser = Browser::signed_in(&app).await;
    browser.visit("/providers").await;
    browser.sees("table", "passed over until").await;
    browser.press("1 failure").await;
    browser.sees("#list", "tried again").await;
}

#[tokio::test]
async fn a_target_takes_a_weight_as_a_field_or_in_its_text() {
    let app = App::new().await;
    let route = |targets| json!({"name": "spread", "targets": targets});
    let set = app
        .op(
            "set_route",
            route(json!(["mock/org/a weight=3", {"provider": "mock", "model": "b", "weight": 1}])),
        )
        .await;
    assert_has!(set["targets"], [{"model": "org/a", "weight": 3}, {"model": "b", "weight": 1}]);
    assert_eq!(app.try_op("set_route", route(json!(["mock/a weight=0"]))).await.0, 400);
}

#[tokio::test]
async fn a_route_from_anthropic_to_a_cloud_warns_that_signed_thinking_is_lost() {
    let app = App::new().await;
    app.set_mock(json!({"profile": "anthropic"})).await;
    app.add_provider("bedrock", &app.mock.provider, cloud("bedrock", &app.mock.provider)).await;
    for (model, warns) in [("claude-opus-5-6", true), ("claude-sonnet-4-5", false)] {
        let route =
            json!({"name": "r", "targets": [format!("mock/{model}"), format!("bedrock/{model}")]});
        let warnings = app.op("set_route", route).await["warnings"].to_string();
        assert_eq!(warnings.contains("unless the two accounts are linked"), warns);
    }
}

#[tokio::test]
async fn codexs_image_routes_are_passed_on_and_logged() {
    let app = App::new().await;
    for path in ["/v1/images/generations", "/v1/images/edits"] {
        app.mock.will(Raw::json(200, json!({"data": []})));
        let answer =
            app.agent(Api::Responses).post(path).json(&json!({"model": "m"})).send().await.unwrap();
        assert_eq!(
            (answer.text().await.unwrap(), app.mock.last().uri.path()),
            (r#"{"data":[]}"#.to_owned(), path)
        );
    }
    assert_has!(app.report().await, {"requests": 2, "unpriced_requests": 2});
}
