//! Traces, metrics and logs.

use nix::sys::signal::Signal;
use proxium_simulator::{Api, Provider, Raw};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn a_call_shows_in_a_trace_the_metrics_and_the_log_with_no_prompt_result_or_secret() {
    let collector = Provider::collecting().await.unwrap();
    let endpoint = collector.base_url().replace("/v1", "");
    let mut fleet = Fleet::new(1, &["--otlp-endpoint", &endpoint, "--log-format", "json"]);
    let app = fleet.app().await;
    app.set_mock(json!({"api_key": "private-key", "profile": "kimi"})).await;
    app.set(json!({"mode": "shadow"})).await;
    fleet.settle().await;

    let mut agent = fleet.agent(&app, Api::Messages);
    agent.say("private-prompt");
    // The ids spell words, so that they can be found in the protobuf.
    agent
        .headers
        .push(("traceparent", "00-7468652d63616c6c6572732d74726163-6974732d7370616e-01".into()));
    let id = app.step(&mut agent, grep().planning(json!([reading("private-path")]))).await.headers
        ["x-proxium-request-id"]
        .clone();
    agent.give(&["private-result"]);
    app.step(&mut agent, Raw::error(500, "private-error")).await;

    let pod = &mut fleet.pods[0];
    for outcome in ["answered", "failed"] {
        assert_eq!(
            pod.metric(&format!("requests_total{{endpoint=\"/messages\",outcome=\"{outcome}\"}}"))
                .await,
            1.0
        );
    }
    assert!(pod.metric("tokens_total{kind=\"output\"}").await > 0.0);
    assert_eq!(
        app.client.get(format!("{}/metrics", pod.get("url"))).send().await.unwrap().status(),
        404
    );
    let metrics = pod.metrics().await;
    pod.signal(Signal::SIGTERM);
    eventually("it has stopped", async || pod.exited().is_some()).await;

    let received = collector.seen();
    assert!(received.iter().all(|export| export.uri.path() == "/v1/traces"
        && export.headers["content-type"] == "application/x-protobuf"));
    let traces: String =
        received.iter().map(|export| String::from_utf8_lossy(&export.raw)).collect();
    for expected in [
        "the-callers-trac",
        "its-span",
        "chat simulated",
        "gen_ai.request.model",
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.cache_write.input_tokens",
        "moonshot_ai",
        "error.type",
        id.to_str().unwrap(),
    ] {
        assert!(traces.contains(expected), "{expected}");
    }
    let lines: Vec<Value> =
        pod.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["id"] == id.to_str().unwrap() && line["status"] == 200));
    let everything = [traces, metrics, pod.log()].concat();
    assert!(!everything.contains("private-") && !everything.contains(&app.key));
}

#[tokio::test]
async fn a_trace_has_the_operators_service_name_azure_openais_name_and_a_span_for_a_ping() {
    let collector = Provider::collecting().await.unwrap();
    let app = App::new().await.keeping_warm().await;
    app.set_mock(merged(cloud("azure", &app.mock.provider), json!({"cache_lifetime_seconds": 2})))
        .await;
    let mut command = app.deployment().command(&[
        "gateway",
        "--allow-private-upstreams",
        "--otlp-endpoint",
        &root_of(&collector),
    ]);
    let mut pod = Process::start(command.env("OTEL_SERVICE_NAME", "the-operators-name"));
    let mut agent = app.agent(Api::Responses);
    agent.url = pod.get("url");
    agent.system = "Be careful. ".repeat(2000);
    app.go_on(&mut agent).await;
    app.go_on(&mut agent).await;
    eventually("a ping is logged", async || app.last_request().await["ping"] == true).await;
    let ping = app.last_request().await["id"].take();
    pod.signal(Signal::SIGTERM);
    eventually("it has stopped", async || pod.exited().is_some()).await;
    let traces: String = collector
        .seen()
        .iter()
        .map(|export| String::from_utf8_lossy(&export.raw).into_owned())
        .collect();
    for expected in ["the-operators-name", "azure.ai.openai", ping.as_str().unwrap()] {
        assert!(traces.contains(expected), "{expected}");
    }
}
