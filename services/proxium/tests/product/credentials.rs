//! Keys, apps and providers' credentials.

use proxium_simulator::{Api, Move, Provider, Raw};
use serde_json::{Value, json};

use crate::support::*;

/// The credentials that reach the provider when the agent sends these headers.
async fn upstream(app: &App, api: Api, headers: &[(&'static str, &str)]) -> Vec<String> {
    let mut agent = app.agent(api);
    agent.headers = headers.iter().map(|(name, value)| (*name, (*value).to_owned())).collect();
    assert_eq!(agent.send().await.unwrap().status, 200);
    let seen = app.mock.last();
    assert!(
        !format!("{:?}", seen.headers).contains(&app.key) && !seen.headers.contains_key("cookie")
    );
    ["authorization", "x-api-key"]
        .iter()
        .filter_map(|name| Some(format!("{name}: {}", seen.headers.get(*name)?.to_str().unwrap())))
        .collect()
}

#[tokio::test]
async fn a_stored_key_replaces_the_gateway_key_wherever_that_came() {
    let app = App::new().await;
    app.set_mock(json!({"api_key": " stored "})).await;
    let bearer = format!("bearer {}", app.key);
    for header in
        [("authorization", bearer.as_str()), ("x-api-key", &app.key), ("x-proxium-key", &app.key)]
    {
        assert_eq!(
            upstream(&app, Api::Messages, &[header, ("cookie", "a=b")]).await,
            ["x-api-key: stored"]
        );
        assert_eq!(upstream(&app, Api::Chat, &[header]).await, ["authorization: Bearer stored"]);
    }
}

#[tokio::test]
async fn the_agents_own_credential_goes_only_to_a_passthrough_provider() {
    let app = App::new().await;
    let own = [("x-proxium-key", app.key.as_str()), ("authorization", "Bearer own")];
    assert!(upstream(&app, Api::Messages, &own).await.is_empty());
    app.set_mock(json!({"passthrough": true, "api_key": "stored"})).await;
    assert_eq!(upstream(&app, Api::Messages, &own).await, ["authorization: Bearer own"]);
    assert_eq!(
        upstream(&app, Api::Messages, &[own[0], ("x-api-key", &app.key)]).await,
        ["x-api-key: stored"]
    );
    assert_eq!(
        upstream(&app, Api::Messages, &[own[1], ("x-api-key", &app.key)]).await,
        ["x-api-key: stored"]
    );

    app.set_mock(json!({"api_key": "", "profile": "anthropic"})).await;
    let heard = app.agent(Api::Messages).send().await.unwrap();
    assert!(heard.status == 401 && heard.raw.contains("has no stored key"));
}

#[tokio::test]
async fn a_stored_key_stays_until_the_address_changes() {
    let app = App::new().await;
    let key = [("x-api-key", app.key.as_str())];
    app.set_mock(json!({"api_key": "stored"})).await;
    app.set_mock(json!({"base_url": format!(" {}/ ", app.mock.provider.base_url())})).await;
    assert_eq!(upstream(&app, Api::Chat, &key).await.len(), 1);
    app.set_mock(json!({"base_url": format!("{}/moved", app.mock.provider.base_url())})).await;
    assert!(upstream(&app, Api::Chat, &key).await.is_empty());
}

#[tokio::test]
async fn the_app_is_the_keys_own_else_the_headers_else_the_agents() {
    let app = App::new().await;
    let pinned = app.op("create_key", json!({"name": "ci", "source": "CI"})).await["key"]
        .as_str()
        .unwrap()
        .to_owned();
    for (key, source, agent, expected) in [
        (&pinned, "named", "opencode/1", "ci"),
        (&app.key, "Named", "opencode/1", "named"),
        (&app.key, "", "claude-cli/2.1 (external, sdk-cli)", "claude-code"),
        (&app.key, "", "codex_exec/0.177", "codex"),
        (&app.key, "", "opencode/1", "opencode"),
        (&app.key, "", "curl/8", "default"),
    ] {
        upstream(
            &app,
            Api::Chat,
            &[("x-api-key", key), ("x-proxium-source", source), ("user-agent", agent)],
        )
        .await;
        assert_eq!(app.last_request().await["source"], expected);
    }
}

#[tokio::test]
async fn the_latest_provider_that_speaks_the_format_and_lists_the_model_is_chosen() {
    let (app, newer) = (App::new().await, Mock::new().await);
    app.add_provider(
        "newer",
        &newer.provider,
        json!({"formats": ["chat"], "models": ["Vendor/*"]}),
    )
    .await;
    for (api, model, provider) in [
        (Api::Chat, "vendor/a", "newer"),
        (Api::Chat, "other", "mock"),
        (Api::Responses, "vendor/a", "mock"),
    ] {
        let mut agent = app.agent(api);
        agent.model = model.to_owned();
        agent.send().await.unwrap();
        assert_eq!(app.last_request().await["provider"], provider);
    }
}

#[tokio::test]
async fn the_model_list_is_the_providers_with_the_projects_routes() {
    let app = App::new().await;
    app.op("set_route", json!({"name": "fast", "targets": [{"provider": "mock", "model": "m"}]}))
        .await;
    app.mock.will(Raw::json(200, json!({"object": "list", "data": [{"id": "m"}]})));
    let url = format!("{}/v1/models", app.url);
    let list: Value =
        app.client.get(&url).bearer_auth(&app.key).send().await.unwrap().json().await.unwrap();
    assert_has!(list["data"], [{"id": "m"}, {"id": "fast"}]);
    assert_eq!(app.client.get(&url).send().await.unwrap().status(), 401);
}

#[tokio::test]
async fn a_new_project_passes_through_to_anthropic_and_openai() {
    let app = App::new().await;
    app.op("create_project", json!({"name": "New"})).await;
    assert_has!(app.op("list_providers", json!({"project": "new"})).await["providers"], [
        {"name": "anthropic", "formats": ["messages"], "passthrough": true, "profile": "anthropic", "has_api_key": false},
        {"name": "openai", "formats": ["chat", "responses"], "passthrough": true, "profile": "openai"},
    ]);
}

#[tokio::test]
async fn a_generic_messages_server_that_takes_only_bearer_gets_the_stored_key_so() {
    let app = App::new().await;
    let provider = Provider::recording(|seen| match seen.headers.get("authorization") {
        Some(key) if key == "Bearer stored" && !seen.headers.contains_key("x-api-key") => {
            Move::says("In.").into()
        }
        _ => Raw::error(401, "Unauthorized").into(),
    });
    let (provider, agent) = (provider.await.unwrap(), app.agent(Api::Messages));
    app.add_provider("mock", &provider, json!({"api_key": "wrong"})).await;
    assert_eq!(agent.send().await.unwrap().status, 401);
    app.add_provider("mock", &provider, json!({"api_key": "stored"})).await;
    assert_eq!((agent.send().await.unwrap().status, provider.seen().len()), (200, 4));
    // A reload of the project, which can come at any moment, makes the pod find that out again.
    eventually("one try is enough", async || {
        let before = provider.seen().len();
        assert_eq!(agent.send().await.unwrap().status, 200);
        provider.seen().len() == before + 1
    })
    .await;
}

#[tokio::test]
async fn pass_through_goes_off_when_the_host_changes_unless_it_is_set_again() {
    let (app, relay) = (App::new().await, Mock::new().await);
    app.op("create_project", json!({"name": "new"})).await;
    let key = app.op("create_key", json!({"project": "new", "name": "k"})).await["key"].take();
    let mut agent = app.agent(Api::Messages);
    agent.headers =
        vec![("x-proxium-key", key.as_str().unwrap().into()), ("x-api-key", "own".into())];
    for (changes, passes) in [
        (json!({}), false),
        (json!({"passthrough": true}), true),
        (json!({"base_url": relay.provider.base_url() + "/beta"}), true),
    ] {
        app.add_provider("anthropic", &relay.provider, merged(json!({"project": "new"}), changes))
            .await;
        agent.send().await.unwrap();
        assert_eq!(relay.last().headers.contains_key("x-api-key"), passes);
    }
}

#[tokio::test]
async fn a_provider_keeps_its_place_when_it_gets_a_new_key() {
    let (app, vllm) = (App::new().await, Mock::new().await);
    app.add_provider("vllm", &vllm.provider, json!({"models": ["qwen*"]})).await;
    app.set_mock(json!({"api_key": "rotated"})).await;
    let mut agent = app.agent(Api::Chat);
    agent.model = "qwen3-coder".to_owned();
    agent.send().await.unwrap();
    assert_eq!((vllm.calls(), app.mock.calls()), (1, 0));
}

#[tokio::test]
async fn the_callers_account_and_secrets_go_only_where_their_own_credential_does() {
    let (app, fallback) = (App::new().await, Mock::new().await);
    app.set_mock(json!({"passthrough": true, "api_key": "stored"})).await;
    app.add_provider("fallback", &fallback.provider, json!({"passthrough": true})).await;
    let targets = ["mock", "fallback"].map(|name| json!({"provider": name, "model": "m"}));
    app.op("set_route", json!({"name": "simulated", "targets": targets})).await;
    let private = ["openai-organization", "openai-project", "chatgpt-account-id", "helicone-auth"];
    let mut agent = app.agent(Api::Responses);
    agent.headers = vec![("x-proxium-key", app.key.clone()), ("session-id", "1".into())];
    agent.headers.extend(private.map(|name| (name, "mine".to_owned())));
    agent.headers.push(("cf-access-jwt-assertion", "for-proxium".into()));
    let send = async |agent: &proxium_simulator::Agent| {
        let answer =
            agent.post("/v1/responses?beta=true&key=mine").json(&agent.body()).send().await;
        assert!(answer.unwrap().text().await.unwrap().contains("Done."));
    };
    let private_parts = |mock: &Mock| {
        let seen = mock.last();
        assert!(
            seen.headers.contains_key("session-id")
                && !seen.headers.contains_key("cf-access-jwt-assertion")
        );
        let headers = private.iter().filter(|name| seen.headers.contains_key(**name)).count();
        (headers, seen.uri.query().unwrap().to_owned())
    };

    send(&agent).await;
    assert_eq!(private_parts(&app.mock), (0, "beta=true".to_owned()));
    agent.headers.push(("authorization", "Bearer own".into()));
    app.mock.will(Raw::error(503, "Overloaded"));
    send(&agent).await;
    assert_eq!(private_parts(&app.mock), (4, "beta=true&key=mine".to_owned()));
    assert_eq!(private_parts(&fallback), (0, "beta=true".to_owned()));
}

#[tokio::test]
async fn a_credential_for_a_relay_does_not_pass_through_to_another_host() {
    let app = App::new().await;
    app.set_mock(json!({"passthrough": true})).await;
    for (replaced, passed) in
        [("https://relay.example", 0), (&app.mock.provider.base_url(), 1), ("", 1)]
    {
        let headers = [
            ("x-proxium-key", &*app.key),
            ("x-api-key", "own"),
            ("x-proxium-replaced-url", replaced),
        ];
        assert_eq!(upstream(&app, Api::Messages, &headers).await.len(), passed, "{replaced}");
    }
}
