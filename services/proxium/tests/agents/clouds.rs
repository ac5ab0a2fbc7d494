//! Clouds, as stand-ins on loopback: the vendors' own SDKs say what each must get.

use std::collections::BTreeMap;
use std::sync::Arc;

use proxium_simulator::{Call, Move, Provider, Seen};
use serde_json::{Value, json};

use crate::support::*;
use crate::workplace::Workplace;
use crate::{LAST_WORDS, has_tools, reader};

async fn python(task: Value) -> String {
    let here = env!("CARGO_MANIFEST_DIR");
    let mut command =
        tokio::process::Command::new(format!("{here}/../../target/clouds/bin/python"));
    command
        .arg(format!("{here}/tests/agents/cloud_sdks.py"))
        .arg(task.to_string())
        .env_clear()
        .env("AWS_EC2_METADATA_DISABLED", "true");
    let output = command
        .output()
        .await
        .unwrap_or_else(|error| panic!("the SDKs: {error}; `make test-agents` installs them"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A request, without what names the client, the moment or the connection.
fn essence(seen: &Arc<Seen>) -> Value {
    let own = [
        "user-agent",
        "x-stainless-",
        "content-length",
        "accept-encoding",
        "connection",
        "x-amz-date",
    ];
    let headers = seen
        .headers
        .iter()
        .filter(|(name, _)| !own.iter().any(|start| name.as_str().starts_with(start)));
    let headers: BTreeMap<_, _> = headers
        .map(|(name, value)| {
            (name.as_str(), value.to_str().unwrap().split(", SignedHeaders").next())
        })
        .collect();
    // Azure's SDK insists on a version, which its v1 API does without.
    let query = seen.uri.query().filter(|query| *query != "api-version=v1");
    json!({"path": seen.uri.path(), "query": query, "headers": headers, "body": seen.body})
}

/// The claims of a service account's assertion, without its times.
fn assertion(seen: &Seen) -> Value {
    let form: BTreeMap<_, _> = url::form_urlencoded::parse(&seen.raw).collect();
    let claims = jsonwebtoken::dangerous::insecure_decode::<Value>(&*form["assertion"]).unwrap();
    json!([form["grant_type"], claims.header.kid, claims.claims["iss"], claims.claims["scope"]])
}

#[tokio::test]
async fn each_cloud_gets_what_its_vendors_sdk_sends() {
    for kind in ["bedrock", "bedrock-key", "vertex", "foundry", "azure"] {
        let app = App::new().await;
        let answer =
            |seen: &Seen| granted_token(seen).map_or(Move::says("Hello.").into(), Into::into);
        let provider = Provider::recording(answer).await.unwrap();
        let settings = merged(
            json!({"base_url": provider.base_url(), "model_map": {"asked": "own-name@1"}}),
            cloud(kind, &provider),
        );
        app.add_provider("mock", &provider, settings.clone()).await;

        python(json!({"kind": kind, "settings": settings, "model": "own-name@1"})).await;
        let count = provider.seen().len();
        let gateway = json!({"base_url": format!("{}/v1", app.url), "api_key": app.key});
        python(json!({"kind": if kind == "azure" { "openai" } else { "anthropic" }, "settings": gateway, "model": "asked"})).await;

        let seen = provider.seen();
        assert!(count >= 2 && seen.len() == 2 * count, "{kind}");
        for (of_sdk, of_proxium) in seen.iter().zip(&seen[count..]) {
            if of_sdk.uri.path() == "/token" {
                assert_eq!(assertion(of_proxium), assertion(of_sdk));
                continue;
            }
            assert_eq!(essence(of_proxium), essence(of_sdk), "{kind}");
            if kind == "bedrock" {
                check_signature(of_proxium, &provider, &settings).await;
            }
        }
    }
}

async fn check_signature(seen: &Seen, provider: &Provider, settings: &Value) {
    let authorization = seen.headers["authorization"].to_str().unwrap();
    let (names, signature) =
        authorization.split_once("SignedHeaders=").unwrap().1.split_once(", Signature=").unwrap();
    let headers: BTreeMap<_, _> =
        names.split(';').map(|name| (name, seen.headers[name].to_str().unwrap())).collect();
    assert!(
        ["host", "x-amz-date", "x-amz-security-token"]
            .iter()
            .all(|name| headers.contains_key(name))
    );
    let url = format!("{}{}", root_of(provider), seen.uri);
    let body = std::str::from_utf8(&seen.raw).unwrap();
    assert_eq!(
        python(json!({"settings": settings, "url": url, "headers": headers, "body": body}))
            .await
            .trim(),
        signature
    );
}

#[tokio::test]
async fn claude_code_skips_a_read_through_bedrock_and_vertex() {
    for kind in ["bedrock", "vertex"] {
        let (app, place) = (App::new().await, Workplace::new());
        let repository = place.repository();
        let provider = reader(&app, move |file| {
            Call::new("Read", json!({"file_path": repository.join(file)}))
        })
        .await;
        let settings = merged(cloud(kind, &provider), json!({"passthrough": false}));
        app.add_provider("mock", &provider, settings.clone()).await;
        let output = place
            .run(&app, &provider, "Claude Code", "-p 'Follow the trail.' --allowedTools Read")
            .await;
        assert!(output.contains(LAST_WORDS), "{output}");
        let calls: Vec<_> = provider.seen().into_iter().filter(|seen| has_tools(seen)).collect();
        assert_eq!(
            calls.iter().map(|seen| seen.results().len()).collect::<Vec<_>>(),
            [0, 1, 3],
            "{kind}"
        );
        assert_has!(app.report().await, {"skips": 1, "errors": 0, "unpriced_requests": 0});
        if kind == "bedrock" {
            assert!(calls.iter().all(|seen| {
                seen.headers["authorization"].to_str().unwrap().starts_with("AWS4-HMAC-SHA256")
            }));
        }
    }
}

/// The files are given as the person's own here, since a test must not write under `/etc`.
#[tokio::test]
async fn the_managed_settings_send_each_agent_through_the_gateway() {
    let (app, place) = (App::new().await, Workplace::new());
    app.set_mock(json!({"api_key": "stored"})).await;
    let [claude, codex] =
        proxium_control::managed_settings(&app.url.parse().unwrap(), &Default::default());
    place.write(".claude/settings.json", &claude.command);
    let own = std::fs::read_to_string(place.home().join(".codex/config.toml")).unwrap();
    place.write(".codex/config.toml", &format!("{own}{}", codex.command));
    for (line, source) in
        [("claude -p Hi", "claude-code"), ("codex exec --skip-git-repo-check Hi", "codex")]
    {
        let line = format!(
            "-u ANTHROPIC_API_KEY -u OPENAI_API_KEY NO_PROXY=127.0.0.1 PROXIUM_KEY={} {line}",
            app.key
        );
        assert!(place.shell(&app.mock.provider, &line).await.contains("Done."));
        assert_has!(app.last_request().await, {"source": source, "status": 200});
    }
}
