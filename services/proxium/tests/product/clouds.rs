//! Clouds as providers. The tests with the real agents compare what is sent with the vendors' SDKs.

use proxium_simulator::{Api, Bill, Move, Provider, Raw};
use serde_json::json;

use crate::support::*;

async fn answering(
    answer: impl Fn() -> proxium_simulator::Script + Send + Sync + 'static,
) -> Provider {
    Provider::recording(move |seen| granted_token(seen).map_or_else(&answer, Into::into))
        .await
        .unwrap()
}

#[tokio::test]
async fn a_route_falls_back_from_anthropic_to_a_cloud_which_has_its_own_name_and_price() {
    let million = || {
        Move { bill: Some(Bill { input: 1_000_000, ..Bill::default() }), ..Move::says("Done.") }
            .into()
    };
    let mut costs = Vec::new();
    for (kind, name) in [
        ("foundry", "own-deployment"),
        ("bedrock", "us.anthropic.claude-haiku-4-5-20251001-v1:0"),
        ("vertex", "claude-haiku-4-5@20251001"),
    ] {
        let (app, provider) = (App::new().await, answering(million).await);
        app.add_provider(
            "cloud",
            &provider,
            merged(cloud(kind, &provider), json!({"model_map": {"Claude-Haiku-4-5": name}})),
        )
        .await;
        app.op(
            "set_route",
            json!({"name": "fast", "targets": ["mock/claude-haiku-4-5", "cloud/claude-haiku-4-5"]}),
        )
        .await;
        let mut agent = app.agent(Api::Messages);
        agent.model = "fast".to_owned();
        assert_eq!(app.step(&mut agent, Raw::error(529, "Overloaded")).await.status, 200);
        let sent = provider.seen().pop().unwrap();
        assert!(sent.body["model"] == name || sent.uri.path().contains(name), "{kind}");
        let request = app.last_request().await;
        assert_eq!(request["provider"], "cloud");
        costs.push(request["usd"].as_f64().unwrap());
    }
    assert_eq!(costs, [1.0, 1.1, 1.1], "a region costs a tenth more");
}

#[tokio::test]
async fn a_model_that_is_mapped_to_another_has_the_others_price() {
    let app = App::new().await;
    for (sent, usd) in [("claude-haiku-4-5", json!(1.0)), ("own-open-model", json!(null))] {
        app.set_mock(json!({"model_map": {"claude-opus-4-5": sent}})).await;
        let mut agent = app.agent(Api::Messages);
        agent.model = "claude-opus-4-5".to_owned();
        let bill = Some(Bill { input: 1_000_000, ..Bill::default() });
        app.step(&mut agent, Move { bill, ..Move::says("Done.") }).await;
        assert_eq!(app.last_request().await["usd"], usd, "{sent}");
    }
}

#[tokio::test]
async fn an_agents_own_login_does_not_follow_its_provider_to_a_cloud() {
    let app = App::new().await;
    app.set_mock(json!({"passthrough": true})).await;
    let moved = merged(cloud("bedrock", &app.mock.provider), json!({"name": "mock"}));
    assert_has!(app.op("set_provider", moved).await, {"passthrough": false});
}

#[tokio::test]
async fn a_clouds_own_error_reaches_the_agent_in_its_format_with_no_credential_in_it() {
    for (kind, api, body) in [
        ("bedrock", Api::Messages, json!({"message": "No access with session-made-up"})),
        (
            "vertex",
            Api::Messages,
            json!([{"error": {"code": 403, "message": "No access", "status": "PERMISSION_DENIED"}}]),
        ),
        (
            "foundry",
            Api::Messages,
            json!({"error": {"code": "403", "message": "No access with cloud-key"}}),
        ),
        ("azure", Api::Chat, json!({"statusCode": 403, "message": "No access"})),
        (
            "azure",
            Api::Chat,
            json!({"error": {"type": "auth", "message": "No access with cloud-key"}}),
        ),
    ] {
        let (app, provider) =
            (App::new().await, answering(move || Raw::json(403, body.clone()).into()).await);
        app.add_provider("mock", &provider, cloud(kind, &provider)).await;
        let heard = app.agent(api).send().await.unwrap();
        let error = serde_json::from_str::<serde_json::Value>(&heard.raw).unwrap()["error"].take();
        assert!(heard.status == 403 && error["type"].is_string(), "{kind}: {}", heard.raw);
        assert!(error["message"].as_str().unwrap().starts_with("No access"), "{kind}: {error}");
        assert!(
            !heard.raw.contains("made-up") && !heard.raw.contains("cloud-key"),
            "{kind}: {error}"
        );
    }
}

#[tokio::test]
async fn a_tenant_never_gets_the_pods_own_cloud_identity() {
    let app = App::new().await;
    let own = [
        ("AWS_ACCESS_KEY_ID", "AKIDOFTHEPOD"),
        ("AWS_SECRET_ACCESS_KEY", "x"),
        ("AWS_BEARER_TOKEN_BEDROCK", "x"),
        ("AWS_REGION", "us-east-1"),
    ];
    app.set_mock(json!({"profile": "bedrock", "formats": ["messages"], "region": "us-east-1"}))
        .await;
    let pod = Process::start(
        app.deployment().command(&["gateway", "--allow-private-upstreams"]).envs(own),
    );
    let mut agent = app.agent(Api::Messages);
    agent.url = pod.get("url");
    assert_eq!((agent.send().await.unwrap().status, app.mock.calls()), (401, 0));

    // Such a file would have the pod read a token from its own disk.
    let external = json!({"type": "external_account", "credential_source": {"file": "/token"}, "token_url": app.url});
    let vertex = merged(
        cloud("vertex", &app.mock.provider),
        json!({"name": "v", "base_url": app.mock.provider.base_url()}),
    );
    let (status, answer) = app
        .try_op("set_provider", merged(vertex, json!({"service_account": external.to_string()})))
        .await;
    assert!(status == 400 && answer.to_string().contains("key file"), "{answer}");
}

#[tokio::test]
async fn issuers_token_endpoints_and_webhooks_follow_the_address_rules() {
    let app = App::new().await;
    let control = Process::start(&mut app.deployment().command(&["control"]));
    let strict = App::at(control.get("url"), app.key.clone(), app.token.clone()).await;
    let private = app.mock.provider.base_url();
    let vertex = json!({"name": "v", "base_url": "https://vertex.example/v1"});
    for (operation, arguments) in [
        (
            "set_sso",
            json!({"issuer": private, "client_id": "c", "anyone": true, "client_secret": "s"}),
        ),
        ("set_alerts", json!({"url": private})),
        ("set_provider", merged(cloud("vertex", &app.mock.provider), vertex)),
    ] {
        let (status, answer) = strict.try_op(operation, arguments).await;
        assert!(
            status == 400 && answer.to_string().contains("--allow-private-upstreams"),
            "{answer}"
        );
    }
    // What a laxer process has stored is checked again when it is used.
    app.op(
        "set_sso",
        json!({"issuer": private, "client_id": "c", "anyone": true, "client_secret": "s"}),
    )
    .await;
    let page = Session::signed_out(&strict.url).get(&format!("/sso/{}", app.organisation)).await;
    assert_eq!((page.status, app.mock.calls()), (403, 0));
}

#[tokio::test]
async fn a_key_file_as_editors_save_it_works_and_one_token_serves_many_calls() {
    let (app, provider) = (App::new().await, answering(|| Move::says("Done.").into()).await);
    let saved = format!("\u{feff}{:#}\n", service_account(&provider)).replace('\n', "\r\n");
    app.add_provider(
        "mock",
        &provider,
        merged(cloud("vertex", &provider), json!({"service_account": saved})),
    )
    .await;
    for model in ["m", "../../../../other"] {
        let mut agent = app.agent(Api::Messages);
        agent.model = model.to_owned();
        assert_eq!(agent.send().await.unwrap().status, 200);
    }
    let paths: Vec<String> =
        provider.seen().iter().map(|seen| seen.uri.path().to_owned()).collect();
    assert!(
        paths.len() == 3 && paths[0] == "/token" && paths[2].contains("/models/..%2F..%2F"),
        "{paths:?}"
    );
    assert!(!app.op("list_providers", json!({})).await.to_string().contains("PRIVATE KEY"));
}

#[tokio::test]
async fn a_beta_and_its_fields_stay_or_go_together_on_both_routes() {
    let app = App::new().await;
    app.set_mock(cloud("bedrock", &app.mock.provider)).await;
    let betas = "compact-2026-09-04,mid-conversation-system-clear-at-2026-08-21,server-side-fallback-2026-07-01,\
                 task-budgets-2026-03-13,fast-mode-2026-02-01,effort-2025-11-24";
    let body = json!({"model": "m", "compaction": {}, "fallbacks": [], "speed": "fast",
        "output_config": {"effort": "low", "task_budget": {}}, "messages": [{"role": "user", "content": "Hi.", "clear_at": "x"}]});
    for path in ["/v1/messages", "/v1/messages/count_tokens"] {
        app.agent(Api::Messages)
            .post(path)
            .header("anthropic-beta", betas)
            .json(&body)
            .send()
            .await
            .unwrap();
        let seen = app.mock.last();
        assert_eq!(seen.headers["anthropic-beta"], "effort-2025-11-24");
        assert_eq!(
            seen.body,
            json!({"model": "m", "output_config": {"effort": "low"}, "messages": [{"role": "user", "content": "Hi."}]})
        );
    }
}
