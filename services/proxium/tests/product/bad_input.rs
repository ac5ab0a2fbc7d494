//! Proxium's own refusals.

use proxium_simulator::{Api, Raw};
use serde_json::{Value, json};

use crate::support::*;

async fn assert_refused(api: Api, request: reqwest::RequestBuilder, status: u16, cause: &str) {
    let response = request.send().await.unwrap();
    assert_eq!(response.status(), status, "{cause}");
    let body: Value = response.json().await.unwrap();
    assert_eq!(body["type"] == "error", api == Api::Messages);
    assert!(
        body["error"]["type"].is_string()
            && body["error"]["message"].as_str().unwrap().contains(cause),
        "{body}"
    );
}

#[tokio::test]
async fn a_bad_request_gets_an_error_in_its_own_format_that_names_the_cause() {
    let app = App::in_mode("shadow").await;
    for api in Api::ALL {
        let post = || app.agent(api).post(api.path());
        let url = format!("{}{}", app.url, api.path());
        assert_refused(api, post().body("{\"model\":"), 400, "invalid JSON").await;
        assert_refused(api, post().body("[]"), 400, "must be an object").await;
        assert_refused(
            api,
            post().body(format!("{{\"a\":{}{}}}", "[".repeat(128), "]".repeat(128))),
            400,
            "128 levels",
        )
        .await;
        assert_refused(api, post().body(vec![b' '; 32 * 1024 * 1024 + 1]), 413, "32 MB").await;
        assert_refused(
            api,
            post().header("content-encoding", "gzip").body("{}"),
            400,
            "cannot read",
        )
        .await;
        assert_refused(
            api,
            post().header("content-encoding", "br").body("{}"),
            415,
            "gzip or zstd",
        )
        .await;
        assert_refused(
            api,
            post().header("x-proxium-source", "a".repeat(65)).body("{}"),
            400,
            "1 to 64",
        )
        .await;
        assert_refused(
            api,
            app.client.post(&url).body(vec![b' '; 4_000_000]),
            401,
            "no gateway key",
        )
        .await;
        assert_refused(
            api,
            app.client.post(&url).bearer_auth(&app.token).body("{}"),
            401,
            "unknown or revoked",
        )
        .await;
        assert_refused(
            api,
            app.client.get(&url).header("upgrade", "websocket").header("connection", "upgrade"),
            426,
            "WebSockets",
        )
        .await;
    }
    assert_eq!(app.mock.calls(), 0);
}

#[tokio::test]
async fn a_body_of_exactly_32_mb_goes_through() {
    let app = App::new().await;
    let body = format!("{{}}{}", " ".repeat(32 * 1024 * 1024 - 2));
    assert_eq!(
        app.agent(Api::Chat).post(Api::Chat.path()).body(body).send().await.unwrap().status(),
        200
    );
}

#[tokio::test]
async fn json_of_any_shape_reaches_the_provider() {
    let app = App::in_mode("skip").await;
    let odd = [
        json!(null),
        json!(7),
        json!("x"),
        json!([null, 7, {}, [], {"role": 7, "content": 7}]),
        json!({"a": {}}),
    ];
    for (api, value) in Api::ALL.into_iter().flat_map(|api| odd.clone().map(|value| (api, value))) {
        for key in [
            "model",
            "messages",
            "input",
            "system",
            "instructions",
            "tools",
            "tool_choice",
            "stream_options",
        ] {
            let mut agent = app.agent(api);
            agent.extra.insert(key.to_owned(), value.clone());
            assert_eq!(agent.send().await.unwrap().status, 200, "{key}: {value}");
        }
    }
}

#[tokio::test]
async fn a_missing_unreachable_or_redirecting_provider_is_named() {
    let app = App::new().await;
    let elsewhere = Mock::new().await;
    app.mock.will(Raw {
        status: 307,
        headers: vec![("location", elsewhere.provider.base_url())],
        ..Raw::default()
    });
    assert_refused(
        Api::Chat,
        app.agent(Api::Chat).post(Api::Chat.path()).body("{}"),
        502,
        "redirects are not followed",
    )
    .await;
    assert_eq!(elsewhere.calls(), 0);

    // Bound and not listening, so that nothing else can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    app.set_mock(
        json!({"base_url": format!("http://{}/v1", closed.local_addr().unwrap()), "models": ["known-*"]}),
    )
    .await;
    for api in Api::ALL {
        let post = |model: &str| app.agent(api).post(api.path()).json(&json!({"model": model}));
        assert_refused(api, post("known-1"), 502, "`mock` failed: Connection refused").await;
        assert_refused(api, post("other"), 404, "serves the model `other`").await;
    }
}

#[tokio::test]
async fn a_fold_does_not_multiply_the_request() {
    let app = App::new().await;
    app.set_mock(json!({"profile": "deepseek"})).await;
    let mut agent = app.agent(Api::Chat);
    for (id, results) in [("first", 1), ("call_Pxm0aaaaaaaaaaaaaaaaaaaa", 500)] {
        agent.history.push(json!({"role": "assistant", "tool_calls": [{"id": id, "function": {"name": "read", "arguments": "x".repeat(50_000)}}]}));
        agent
            .history
            .extend(vec![json!({"role": "tool", "tool_call_id": id, "content": "x"}); results]);
    }
    agent.send().await.unwrap();
    assert!(app.mock.last().raw.len() < 2 * agent.body().to_string().len());
}
